#pragma once

#include "support/process.hpp"

namespace keyrail::test {

/// `before` is shell text that precedes the command: variables, or `cd FOLDER &&`.
inline Outcome keyrail(const std::string& arguments, const std::string& before = "") {
  return run_shell(before + " '" KEYRAIL_COMMAND "' " + arguments);
}

}  // namespace keyrail::test

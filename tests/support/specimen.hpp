#pragma once

#include "support/scratch_folder.hpp"

namespace keyrail::test {

/// Installs a fresh copy of specimen.c's plugin under `name`, and returns its path.
inline std::string add_specimen(const ScratchFolder& folder, const std::string& name,
                                const std::string& subfolder = "") {
  return folder.write(subfolder + "libkeyrail_" + name + ".so",
                      read_file(KEYRAIL_TEST_PLUGINS "/libkeyrail_specimen.so"));
}

}  // namespace keyrail::test

// The C++ that a manifest stands for.
#pragma once

#include <string_view>

#include "stubs/manifest.hpp"

namespace keyrail::cli {

/// How every generated header begins.
inline constexpr std::string_view kGeneratedMark = "// Written by `keyrail stubs`.";

/// A static member that the backend must define.
struct Function {
  std::string_view role;  ///< "kernel", "shape rule" or "derivative"
  std::string_view returns;
  std::string name;
  std::string parameters;
};

std::vector<Function> functions_of(const ListedOperator& op);
std::string header_text(const Manifest& manifest);

}  // namespace keyrail::cli

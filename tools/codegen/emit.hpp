#pragma once

#include <map>
#include <string>
#include <vector>

#include "entry.hpp"

namespace keyrail::codegen {

/// The generated text by path, from the root of the build tree. Each emitter appends its part.
using Files = std::map<std::string, std::string>;

inline std::string ops_source(const Entry& entry) {
  return "ops/generated/" + entry.family + ".cpp";
}

/// The typed functions and methods.
void emit_api(const std::vector<Entry>& entries, Files& files);

/// The Operator objects, with their shape rules and decompositions.
void emit_operators(const std::vector<Entry>& entries, Files& files);

/// What each backward node saves, and its formulas.
void emit_derivatives(const std::vector<Entry>& entries, Files& files);

/// What tests need to know of each declared operator, as YAML in a C++ string.
void emit_samples(const std::vector<Entry>& entries, Files& files);

/// docs/operator-reference.md
std::string reference_page(const std::vector<Entry>& entries);

}  // namespace keyrail::codegen

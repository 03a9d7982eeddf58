// Reading and writing bits of C++.
#pragma once

#include <string>
#include <vector>

#include "entry.hpp"

namespace keyrail::codegen {

/// A name in a formula that is no member of something else.
struct Word {
  std::string text;
  bool is_called;    ///< `name(`
  bool needs_value;  ///< false for `name.sizes()`, `shape_of(name)` and their like
};

std::vector<Word> words_of(const std::string& formula);
bool mentions(const std::string& formula, const std::string& name);
bool needs_value(const std::string& formula, const std::string& name);

/// A formula that is just a function's name stands for a call with the operator's parameters.
bool is_function_name(const Entry& entry, const std::string& formula);

/// A formula is an expression, or a block of statements that `return`.
std::string as_expression(const std::string& formula);

/// "add_Tensor" for "add.Tensor".
std::string identifier(std::string full_name);

std::string join_text(const std::vector<std::string>& parts);

/// Sends a compiler's complaints about what follows to the table.
std::string line_directive(const Entry& entry);

/// "Tensor", "std::optional<DType>"
std::string value_type(const Parameter& parameter);

/// "const Tensor& self"
std::string declaration(const Parameter& parameter);
std::string return_type(const Schema& schema);
std::string parameter_names(const Schema& schema);

/// "const auto& self = unbox<Tensor>(`source`);"
std::string unboxing(const Parameter& parameter, const std::string& source);

}  // namespace keyrail::codegen

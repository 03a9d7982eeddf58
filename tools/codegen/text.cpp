#include "text.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <keyrail/core/check.hpp>

namespace keyrail::codegen {
namespace {

using Type = Parameter::Type;

bool is_word_character(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

bool reads_metadata(std::string_view before, std::string_view after) {
  constexpr std::string_view kMembers[] = {".sizes(", ".size(",  ".strides(", ".dim(",
                                           ".numel(", ".dtype(", ".device("};
  return before.ends_with("shape_of(") ||
         std::ranges::any_of(kMembers, [&](auto member) { return after.starts_with(member); });
}

}  // namespace

std::vector<Word> words_of(const std::string& formula) {
  std::vector<Word> words;
  for (auto end = formula.begin();;) {
    const auto begin = std::find_if(end, formula.end(), is_word_character);
    if (begin == formula.end()) return words;
    end = std::find_if_not(begin, formula.end(), is_word_character);
    const std::string_view before(formula.begin(), begin);
    const std::string_view after(end, formula.end());
    if (before.ends_with('.') || before.ends_with('"')) continue;
    words.push_back({{begin, end}, after.starts_with('('), !reads_metadata(before, after)});
  }
}

bool mentions(const std::string& formula, const std::string& name) {
  return std::ranges::any_of(
      words_of(formula), [&](const Word& word) { return word.text == name && !word.is_called; });
}

bool needs_value(const std::string& formula, const std::string& name) {
  return std::ranges::any_of(words_of(formula), [&](const Word& word) {
    return word.text == name && !word.is_called && word.needs_value;
  });
}

bool is_function_name(const Entry& entry, const std::string& formula) {
  return !formula.empty() && std::ranges::all_of(formula, is_word_character) &&
         !entry.find(formula);
}

std::string as_expression(const std::string& formula) {
  return formula.ends_with(";\n") ? "[&] {\n" + formula + "}()" : formula;
}

std::string identifier(std::string full_name) {
  std::ranges::replace(full_name, '.', '_');
  return full_name;
}

std::string join_text(const std::vector<std::string>& parts) {
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string line_directive(const Entry& entry) {
  return fmt::format("\n#line {} \"{}\"\n", entry.line, entry.file);
}

std::string value_type(const Parameter& parameter) {
  constexpr const char* kTypes[] = {"Tensor",  "TensorList", "Scalar",     "int64_t",
                                    "IntList", "double",     "bool",       "std::string_view",
                                    "DType",   "Device",     "Generator*", "Span<double>"};
  const std::string type = kTypes[static_cast<int>(parameter.type)];
  const bool has_own_none = parameter.type == Type::kTensor || parameter.type == Type::kInts ||
                            parameter.type == Type::kGenerator || parameter.type == Type::kFloats;
  return parameter.optional && !has_own_none ? "std::optional<" + type + ">" : type;
}

std::string declaration(const Parameter& parameter) {
  const std::string type =
      parameter.type == Type::kTensor ? "const Tensor&" : value_type(parameter);
  return type + " " + parameter.name;
}

std::string return_type(const Schema& schema) {
  const std::vector<Parameter>& returns = schema.returns;
  if (returns.empty()) return "void";
  if (returns[0].type == Type::kTensors) return "Tensors";
  if (returns.size() == 1) return returns[0].written ? "const Tensor&" : "Tensor";
  return "std::tuple<" + join_text(std::vector<std::string>(returns.size(), "Tensor")) + ">";
}

std::string parameter_names(const Schema& schema) {
  std::vector<std::string> names;
  names.reserve(schema.parameters.size());
  for (const Parameter& parameter : schema.parameters) names.push_back(parameter.name);
  return join_text(names);
}

std::string unboxing(const Parameter& parameter, const std::string& source) {
  return fmt::format("  const auto& {} = unbox<{}>({});\n", parameter.name, value_type(parameter),
                     source);
}

}  // namespace keyrail::codegen

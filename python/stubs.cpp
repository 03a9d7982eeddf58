#include "stubs.hpp"

#include <fmt/ranges.h>

namespace keyrail::python {
namespace {

using Type = Parameter::Type;

std::string annotation(const Parameter& parameter) {
  constexpr std::string_view kTypes[] = {"Tensor",
                                         "Sequence[Tensor]",
                                         "float",
                                         "int",
                                         "int | Sequence[int]",
                                         "float",
                                         "bool",
                                         "str",
                                         "DType",
                                         "Device | str",
                                         "Generator",
                                         "Sequence[float]"};
  std::string type(kTypes[static_cast<int>(parameter.type)]);
  if (parameter.has_gaps) type = "Sequence[Tensor | None]";
  if (parameter.type == Type::kTensor && !parameter.written && !parameter.aliased)
    type += " | float";
  return parameter.optional ? type + " | None" : type;
}

std::string return_annotation(const Schema& schema) {
  const std::vector<Parameter>& returns = schema.returns;
  if (returns.empty()) return "None";
  if (returns[0].type == Type::kTensors) return "tuple[Tensor, ...]";
  if (returns.size() == 1) return "Tensor";
  if (!returns[0].name.empty()) return "typing.Any";  // a named tuple
  return fmt::format("tuple[{}]",
                     fmt::join(std::vector<std::string>(returns.size(), "Tensor"), ", "));
}

std::string parameter_list(const Schema& schema, bool is_method, bool spreads) {
  std::vector<std::string> parts;
  bool is_past_positional = false;
  bool makes_tensors = false;
  for (const Parameter& parameter : schema.parameters) {
    if (is_method && parts.empty()) {
      parts.emplace_back("self");
    } else if (spreads && parameter.type == Type::kInts && !parameter.keyword_only) {
      parts.push_back("*" + parameter.name + ": int");
      is_past_positional = true;
    } else {
      if (parameter.keyword_only && !std::exchange(is_past_positional, true))
        parts.emplace_back("*");
      parts.push_back(fmt::format("{}: {}{}", python_name(parameter), annotation(parameter),
                                  parameter.default_value ? " = ..." : ""));
    }
    makes_tensors |= parameter.type == Type::kDevice && parameter.keyword_only;
  }
  if (makes_tensors) parts.emplace_back("requires_grad: bool = ...");
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace

std::string stub_text(std::string_view name, Span<Overload> overloads, bool is_method) {
  std::vector<std::string> lines;
  for (const Overload& overload : overloads) {
    const Schema& schema = overload.schema();
    for (const bool spreads : {false, true}) {
      if (spreads && !is_variadic(schema)) continue;
      lines.push_back(fmt::format("def {}({}) -> {}: ...", name,
                                  parameter_list(schema, is_method, spreads),
                                  return_annotation(schema)));
    }
  }
  std::string text;
  for (const std::string& line : lines)
    text += (lines.size() > 1 ? "@typing.overload\n" : "") + line + "\n";
  return text;
}

}  // namespace keyrail::python

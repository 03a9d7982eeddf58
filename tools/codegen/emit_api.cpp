#include <algorithm>
#include <keyrail/core/check.hpp>

#include "emit.hpp"
#include "text.hpp"

namespace keyrail::codegen {
namespace {

using Form = Entry::Form;
using Parameters = std::vector<Parameter>;

struct DefaultText {
  std::string operator()(std::monostate /*none*/) const { return "{}"; }
  std::string operator()(const std::string& text) const { return '"' + text + '"'; }
  std::string operator()(double number) const { return fmt::format("{:#}", number); }
  std::string operator()(auto number) const { return fmt::format("{}", number); }
  std::string operator()(const std::vector<int64_t>& list) const {
    const std::string text = to_string(list);
    return '{' + text.substr(1, text.size() - 2) + '}';
  }
};

std::string function_name(const Entry& entry) {
  if (entry.form == Form::kOut) return entry.schema.name + "_out";
  return entry.form == Form::kForeach ? entry.schema.name.substr(1) : entry.schema.name;
}

/// In C++ the `out` tensors come first, so that defaults can stay last.
Parameters cpp_parameters(const Entry& entry) {
  Parameters parameters = entry.schema.parameters;
  if (entry.form == Form::kOut) std::ranges::stable_partition(parameters, &Parameter::written);
  return parameters;
}

/// Drops the first default if an earlier overload already takes just the parameters before it.
void keep_unambiguous(const std::string& name, Parameters& parameters, Names& shortest_calls) {
  const auto first_default = std::ranges::find_if(
      parameters, [](const Parameter& parameter) { return parameter.default_value.has_value(); });
  std::string call = name;
  for (auto each = parameters.begin(); each != first_default; ++each)
    call += " " + value_type(*each);
  if (!shortest_calls.insert(call).second && first_default != parameters.end())
    first_default->default_value.reset();
}

std::string parameter_list(const Parameters& parameters, bool with_defaults) {
  std::vector<std::string> parts(parameters.size());
  for (std::size_t i = parameters.size(); i-- > 0;) {
    const auto& fallback = parameters[i].default_value;
    with_defaults = with_defaults && fallback.has_value();
    parts[i] = declaration(parameters[i]);
    if (with_defaults) parts[i] += " = " + std::visit(DefaultText(), *fallback);
  }
  return join_text(parts);
}

std::string function_body(const Schema& schema) {
  const std::string arguments =
      fmt::format("op::{}, {{{}}}", identifier(schema.full_name()), parameter_names(schema));
  if (schema.returns.empty() || !schema.returns[0].written) {
    return fmt::format("return call_typed<{}>({});", return_type(schema), arguments);
  }
  Schema written = schema;
  std::erase_if(written.parameters, [](const Parameter& parameter) { return !parameter.written; });
  return fmt::format(
      fmt::runtime(schema.returns.size() == 1 ? "call_typed<void>({}); return {};"
                                              : "call_typed<void>({}); return {{{}}};"),
      arguments, parameter_names(written));
}

bool is_method(const Entry& entry) {
  const Parameters& parameters = entry.schema.parameters;
  return entry.form != Form::kOut && !entry.schema.name.starts_with('_') && !parameters.empty() &&
         parameters[0].name == "self" && parameters[0].type == Parameter::Type::kTensor;
}

}  // namespace

void emit_api(const std::vector<Entry>& entries, Files& files) {
  std::string& functions = files["ops/include/keyrail/ops/functions.hpp"];
  std::string& methods = files["ops/include/keyrail/ops/methods.inc"];
  functions += "#pragma once\n\n#include <keyrail/ops/tensor.hpp>\n\nnamespace keyrail {\n\n";
  Names shortest_calls;
  for (const Entry& entry : entries) {
    if (entry.form == Form::kGradient || entry.by_name_only) continue;
    const std::string name = function_name(entry);
    const std::string returns = return_type(entry.schema);
    Parameters parameters = cpp_parameters(entry);
    keep_unambiguous(name, parameters, shortest_calls);
    std::string& source = files[ops_source(entry)];
    functions += fmt::format("{} {}({});\n", returns, name, parameter_list(parameters, true));
    source += fmt::format("{} keyrail::{}({}) {{ {} }}\n", returns, name,
                          parameter_list(parameters, false), function_body(entry.schema));
    if (!is_method(entry)) continue;
    parameters.erase(parameters.begin());
    methods += fmt::format("{} {}({}) const;\n", returns == "Tensors" ? "List" : returns, name,
                           parameter_list(parameters, true));
    source += fmt::format("{} Tensor::{}({}) const {{ return keyrail::{}(*this{}); }}\n", returns,
                          name, parameter_list(parameters, false), name,
                          parameter_names(entry.schema).substr(std::string_view("self").size()));
  }
  functions += "\n}  // namespace keyrail\n";
}

}  // namespace keyrail::codegen

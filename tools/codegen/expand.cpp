#include <algorithm>
#include <keyrail/core/check.hpp>

#include "entry.hpp"
#include "text.hpp"

namespace keyrail::codegen {
namespace {

using Form = Entry::Form;
using Type = Parameter::Type;

Parameter make_parameter(std::string name, Type type) {
  Parameter parameter;
  parameter.name = std::move(name);
  parameter.type = type;
  return parameter;
}

Entry derive(const Entry& origin, Form form) {
  Entry entry = origin;
  entry.form = form;
  entry.origin = origin.schema.full_name();
  return entry;
}

Entry scalar_form(Entry entry, const std::string& full_name, const std::string& parameter) {
  entry.schema.overload = full_name.substr(entry.schema.name.size() + 1);
  entry.schema.parameters[entry.position_of(parameter)].type = Type::kScalar;
  entry.wrapping = {parameter};
  std::erase_if(entry.derivative,
                [&](const Formula& formula) { return formula.inputs[0] == parameter; });
  entry.out_overload.clear();
  if (entry.position_of(parameter) == 0) entry.variants = {"out"};
  return entry;
}

Entry in_place_form(const Entry& origin) {
  Entry entry = derive(origin, Form::kInPlace);
  entry.schema.name += '_';
  entry.schema.parameters[0].written = entry.schema.returns[0].written = true;
  return entry;
}

Entry out_form(const Entry& origin) {
  Entry entry = derive(origin, Form::kOut);
  Schema& schema = entry.schema;
  schema.overload += schema.overload.empty() ? "out" : "_out";
  if (!origin.out_overload.empty()) schema.overload = origin.out_overload;
  for (Parameter& result : schema.returns) {
    result.written = true;
    Parameter& out = schema.parameters.emplace_back(result);
    out.keyword_only = true;
    if (out.name.empty()) out.name = "out";
  }
  return entry;
}

Entry foreach_form(const Entry& origin) {
  Entry entry = derive(origin, Form::kForeach);
  Schema& schema = entry.schema;
  schema.name = "_foreach_" + schema.name;
  if (schema.overload.starts_with("Tensor")) schema.overload.replace(0, 6, "List");
  for (Parameter& parameter : schema.parameters) {
    if (parameter.type == Type::kTensor) parameter.type = Type::kTensors;
  }
  schema.returns = {make_parameter("", Type::kTensors)};
  if (schema.written_mask() != 0) schema.returns.clear();
  return entry;
}

/// An elementwise derivative as one kernel, which also sums over what was broadcast.
Entry gradient_form(const Entry& origin, const Formula& formula) {
  Entry entry = derive(origin, Form::kGradient);
  entry.definition = formula.text;
  entry.composite = entry.promote = entry.accepts = "";
  entry.crosses_devices = false;
  entry.derivative.clear();
  Schema& schema = entry.schema;
  schema = {"_gradient_of_" + identifier(origin.schema.full_name()),
            formula.inputs[0],
            {},
            {make_parameter("", Type::kTensor)}};
  for (const Parameter& parameter : origin.schema.parameters) {
    if (!mentions(formula.text, parameter.name)) continue;
    schema.parameters.push_back(make_parameter(parameter.name, parameter.type));
    schema.parameters.back().optional = parameter.optional;
  }
  if (mentions(formula.text, "result"))
    schema.parameters.push_back(make_parameter("result", Type::kTensor));
  schema.parameters.push_back(make_parameter("grad", Type::kTensor));
  schema.parameters.push_back(make_parameter("input_sizes", Type::kInts));
  return entry;
}

void add_with_forms(Entry entry, std::vector<Entry>& all) {
  if (entry.kind == Entry::Kind::kMap && entry.fuse_derivative) {
    for (Formula& formula : entry.derivative) {
      if (formula.text == "grad") continue;
      all.push_back(gradient_form(entry, formula));
      formula.fused_operator = identifier(all.back().schema.full_name());
    }
  }
  all.push_back(entry);
  const auto has = [&](const char* variant) { return entry.variants.contains(variant); };
  if (has("in_place")) all.push_back(in_place_form(entry));
  if (has("out")) all.push_back(out_form(entry));
  if (has("foreach")) all.push_back(foreach_form(entry));
  if (has("foreach") && has("in_place")) all.push_back(foreach_form(in_place_form(entry)));
}

}  // namespace

std::vector<Entry> expand(const std::vector<Entry>& declared) {
  std::vector<Entry> all;
  for (const Entry& entry : declared) {
    add_with_forms(entry, all);
    for (const auto& [name, parameter] : entry.with_scalar) {
      add_with_forms(scalar_form(entry, name, parameter), all);
    }
  }
  std::map<std::string, const Entry*> seen;
  for (const Entry& entry : all) {
    const auto [first, is_new] = seen.emplace(identifier(entry.schema.full_name()), &entry);
    if (!is_new) {
      refuse(entry,
             fmt::format("already declared at {}:{}", first->second->file, first->second->line));
    }
  }
  return all;
}

}  // namespace keyrail::codegen

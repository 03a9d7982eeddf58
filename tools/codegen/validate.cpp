#include <algorithm>
#include <keyrail/core/check.hpp>

#include "entry.hpp"
#include "text.hpp"

namespace keyrail::codegen {
namespace {

using Kind = Entry::Kind;
using Type = Parameter::Type;

void check_choice(std::string_view key, const std::string& value, const Names& choices) {
  check(value.empty() || choices.contains(value), "'{}' is '{}', but must be one of: {}", key,
        value, join_text({choices.begin(), choices.end()}));
}

void check_parameter(const Entry& entry, std::string_view key, const std::string& name,
                     Span<Type> types) {
  const Parameter* parameter = entry.find(name);
  check(parameter != nullptr, "'{}' names '{}', which is no parameter", key, name);
  check(std::ranges::contains(types, parameter->type), "'{}' cannot name '{}', which is {}", key,
        name, type_name(*parameter));
}

void check_definition(const Entry& entry) {
  check(!entry.definition.empty() || !entry.composite.empty() || entry.is_library,
        "needs one of 'view', 'map', 'reduce', 'lower', 'library' and 'composite'");
  check(entry.provider.empty() || entry.is_library, "only 'library' takes 'provider'");
  check_choice("autocast", entry.autocast, {"narrow", "wide"});
  check(entry.definition.empty() || entry.composite.empty() || entry.crosses_devices ||
            entry.kind == Kind::kLower,
        "'composite' is a second definition");
  check(!entry.crosses_devices || !entry.composite.empty(), "'crosses_devices' needs 'composite'");
  check(entry.shape.empty() || entry.kind == Kind::kComposite, "only a composite takes 'shape'");
  check(entry.empty_dim_reduces || (entry.kind == Kind::kReduce && entry.find("dim")),
        "only a 'reduce' over 'dim' takes 'empty_dim_reduces'");

  const Schema& schema = entry.schema;
  const bool aliases = !schema.parameters.empty() && schema.parameters[0].aliased;
  check(entry.kind != Kind::kView || aliases, "a view's first parameter must be Tensor(a)");
  check(!aliases || entry.kind == Kind::kView ||
            (entry.kind == Kind::kComposite && !entry.has_derivative),
        "only a view, or a composite without a derivative, may return an alias");
  check(schema.name.ends_with('_') == ((schema.written_mask() & 1) != 0),
        "a name ends in '_' exactly if the first parameter is Tensor(a!)");
  if (entry.kind != Kind::kView && (entry.kind != Kind::kComposite || !entry.shape.empty())) {
    for (const Parameter& parameter : schema.parameters) {
      check(parameter.type != Type::kTensors && parameter.type != Type::kGenerator,
            "a shape rule cannot take '{}', which is {}", parameter.name, type_name(parameter));
    }
  }
}

void check_rule(const Entry& entry) {
  const bool has_rule = !(entry.promote + entry.accepts + entry.result).empty() ||
                        !entry.coefficients.empty() || !entry.unconverted.empty();
  check(entry.is_formula() || !has_rule, "only 'map' and 'reduce' take a promotion rule");
  check_choice("promote", entry.promote, {"common", "floating", "numeric", "accumulate", "first"});
  check_choice("accepts", entry.accepts, {"all", "numeric", "floating", "inexact", "integral"});
  check_choice("result", entry.result, {"bool", "int64"});
  check(entry.promote != "floating" || entry.accepts != "integral",
        "promotes to floating, yet accepts only integers");
  for (const auto& name : entry.coefficients)
    check_parameter(entry, "coefficients", name, {Type::kScalar});
  for (const auto& name : entry.selects_code)
    check_parameter(entry, "selects_code", name, {Type::kScalar});
  check(entry.is_formula() || entry.zero_dim.empty(), "only 'map' and 'reduce' take 'zero_dim'");
  for (const auto& name : entry.terms)
    check_parameter(entry, "terms", name, {Type::kTensor, Type::kTensors});
  for (const auto& name : entry.factors) check_parameter(entry, "factors", name, {Type::kTensor});
  for (const auto& name : entry.zero_dim) check_parameter(entry, "zero_dim", name, {Type::kTensor});
  for (const auto& name : entry.unconverted) {
    check_parameter(entry, "unconverted", name, {Type::kScalar, Type::kTensor});
    check(!entry.coefficients.contains(name), "'{}' is both a coefficient and unconverted", name);
  }
}

void check_derivative(const Entry& entry) {
  check(entry.has_derivative || entry.kind == Kind::kComposite,
        "needs a 'derivative', or 'derivative: none'");
  check(entry.derivative.empty() || (entry.result.empty() && entry.accepts != "integral"),
        "has a derivative, yet no floating result");
  Names seen;
  for (const Formula& formula : entry.derivative) {
    for (const std::string& input : formula.inputs) {
      check_parameter(entry, "derivative", input, {Type::kTensor, Type::kTensors});
      check(seen.insert(input).second, "'{}' has two derivatives", input);
      check(entry.find(input)->type == Type::kTensor || entry.derivative.size() == 1,
            "a list must be the only input with a derivative");
    }
    check(mentions(formula.text, "grad") || mentions(formula.text, "grads"),
          "the derivative \"{}\" does not use 'grad'", formula.text);
  }
}

void check_variants(const Entry& entry) {
  const Schema& schema = entry.schema;
  for (const std::string& variant : entry.variants) {
    check_choice("variants", variant, {"in_place", "out", "foreach"});
    check(schema.written_mask() == 0 && entry.kind != Kind::kView,
          "a view or an operator that writes has no '{}' variant", variant);
    check(!schema.returns.empty() && schema.returns[0].type == Type::kTensor,
          "the '{}' variant needs a tensor as the result", variant);
    check(variant == "out" || (schema.returns.size() == 1 && !schema.parameters.empty() &&
                               schema.parameters[0].type == Type::kTensor),
          "the '{}' variant needs a tensor as the first parameter, and one result", variant);
  }
  for (const auto& [name, parameter] : entry.with_scalar) {
    check(entry.kind == Kind::kMap, "only 'map' takes 'with_scalar'");
    check_parameter(entry, "with_scalar", parameter, {Type::kTensor});
    check(name.starts_with(schema.name + "."), "'{}' is no overload of this operator", name);
  }
}

}  // namespace

void validate(const Entry& entry) {
  check_definition(entry);
  check_rule(entry);
  check_derivative(entry);
  check_variants(entry);
}

}  // namespace keyrail::codegen

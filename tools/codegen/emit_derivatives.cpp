#include <algorithm>
#include <keyrail/core/check.hpp>

#include "emit.hpp"
#include "text.hpp"

namespace keyrail::codegen {
namespace {

using Type = Parameter::Type;

std::string result_name(const Parameter& result) {
  return result.name.empty() ? "result" : result.name;
}

/// The initializer of a Derivative::Input: what must be saved if that input needs a gradient.
std::string input_description(const Entry& entry, const Formula& formula,
                              const std::string& input) {
  const auto by_value = [&](const Parameter& p) { return needs_value(formula.text, p.name); };
  const auto at_all = [&](const Parameter& p) { return mentions(formula.text, p.name); };
  std::uint32_t results = 0;
  for (std::size_t i = 0; i < entry.schema.returns.size(); ++i) {
    if (mentions(formula.text, result_name(entry.schema.returns[i]))) results |= 1U << i;
  }
  return fmt::format("{{{}, {}, {}, {}}}", entry.position_of(input), entry.schema.mask(at_all),
                     entry.schema.mask(by_value), results);
}

std::string formula_source(const Entry& entry, const Formula& formula, std::size_t first_input) {
  std::string text;
  std::vector<std::string> used;
  for (const Parameter& parameter : entry.schema.parameters) {
    if (!mentions(formula.text, parameter.name)) continue;
    const int position = entry.position_of(parameter.name);
    used.push_back(parameter.name);
    if (parameter.type == Type::kTensor || parameter.type == Type::kTensors) {
      text += fmt::format("  const auto {} = backward.tensor{}({});\n", parameter.name,
                          parameter.type == Type::kTensors ? "s" : "", position);
    } else if (parameter.type == Type::kScalar && !parameter.optional) {
      text += fmt::format("  const Scalar {} = backward.scalar({});\n", parameter.name, position);
    } else {
      text += unboxing(parameter, fmt::format("backward.arg({})", position));
    }
  }
  for (std::size_t i = 0; i < entry.schema.returns.size(); ++i) {
    const std::string name = result_name(entry.schema.returns[i]);
    if (!mentions(formula.text, name)) continue;
    used.push_back(name);
    text += fmt::format("  const Tensor {} = backward.result({});\n", name, i);
  }
  text += mentions(formula.text, "grads") ? "  const TensorList grads = backward.grads();\n"
                                          : "  const Tensor& grad = backward.grads()[0];\n";
  std::string value = as_expression(formula.text);
  if (!formula.fused_operator.empty()) {
    used.push_back(fmt::format("grad, backward.input_sizes({})", first_input));
    value = fmt::format("backward.is_recorded() ? Tensor({}) : call_typed<Tensor>(op::{}, {{{}}})",
                        value, formula.fused_operator, join_text(used));
  }
  std::string condition = fmt::format("backward.needs({}, {})", first_input, formula.inputs.size());
  if (entry.find(formula.inputs[0])->type == Type::kTensors) condition = "true";
  return fmt::format("  if ({}) {{\n{}  backward.give({}, {});\n  }}\n", condition, text,
                     first_input, value);
}

std::string derivative_source(const Entry& entry) {
  const std::string name = identifier(entry.schema.full_name());
  if (entry.derivative.empty())
    return fmt::format("static constexpr Derivative derivative_{};\n", name);
  std::string body;
  std::vector<std::string> inputs;
  bool uses_all_results = false;
  for (const Formula& formula : entry.derivative) {
    body += formula_source(entry, formula, inputs.size());
    for (const std::string& input : formula.inputs)
      inputs.push_back(input_description(entry, formula, input));
    uses_all_results = uses_all_results || mentions(formula.text, "grads");
  }
  return line_directive(entry) + fmt::format(
                                     "static void backward_{0}(Backward& backward) {{\n{1}}}\n"
                                     "static constexpr Derivative::Input inputs_{0}[] = {{{2}}};\n"
                                     "static constexpr Derivative derivative_{0}{{{{inputs_{0}, "
                                     "{3}}}, backward_{0}, {4}, true, {8}, {5}, {6}, {7}}};\n",
                                     name, body, join_text(inputs), inputs.size(), uses_all_results,
                                     entry.kind == Entry::Kind::kMap, entry.mask_of(entry.terms),
                                     entry.mask_of(entry.factors), entry.is_holomorphic);
}

}  // namespace

void emit_derivatives(const std::vector<Entry>& entries, Files& files) {
  std::map<std::string, std::string> registrations;
  for (const Entry& entry : entries) {
    const std::string path = "autograd/generated/" + entry.family + ".cpp";
    if (!files.contains(path)) {
      files[path] =
          "#include <keyrail/ops/operators.hpp>\n\n#include \"formulas/formulas.hpp\"\n\n"
          "namespace keyrail::autograd {\n";
    }
    std::string& registration = registrations[path];
    if (!entry.has_derivative || entry.form == Entry::Form::kOut ||
        entry.form == Entry::Form::kForeach)
      continue;
    const std::string name = identifier(entry.schema.full_name());
    const bool is_in_place = entry.form == Entry::Form::kInPlace;
    if (!is_in_place) files[path] += derivative_source(entry);
    registration += fmt::format("  op::{}.set_derivative(&derivative_{});\n", name,
                                is_in_place ? identifier(entry.origin) : name);
  }
  for (const auto& [path, registration] : registrations) {
    files[path] += "[[gnu::constructor]] static void register_derivatives() {\n" + registration +
                   "}\n}  // namespace keyrail::autograd\n";
  }
}

}  // namespace keyrail::codegen

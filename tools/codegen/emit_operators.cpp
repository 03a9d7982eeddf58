#include <algorithm>
#include <keyrail/core/check.hpp>

#include "emit.hpp"
#include "text.hpp"

namespace keyrail::codegen {
namespace {

using Form = Entry::Form;
using Kind = Entry::Kind;
using Type = Parameter::Type;

bool is_element(const Parameter& parameter) {
  return parameter.type == Type::kTensor || parameter.type == Type::kScalar;
}

std::string enumerator(std::string name, const char* fallback) {
  if (name.empty()) name = fallback;
  name[0] = static_cast<char>(std::toupper(name[0]));
  return "k" + name;
}

/// The lines that bind each parameter that `formula` uses, made by `bind(parameter, position)`.
std::string bindings(const Entry& entry, const std::string& formula, auto bind) {
  std::string text;
  for (const Parameter& parameter : entry.schema.parameters) {
    if (mentions(formula, parameter.name))
      text += bind(parameter, entry.position_of(parameter.name));
  }
  return text;
}

std::string lowering_argument(const Entry& entry, const std::string& name) {
  return fmt::format("unbox<{}>(lowering.args()[{}])", value_type(*entry.find(name)),
                     entry.position_of(name));
}

std::string formula_lowering(const Entry& entry) {
  std::string dtype = entry.find("dtype") ? lowering_argument(entry, "dtype") : "std::nullopt";
  // Otherwise the gradient may be real where the arguments are not.
  if (entry.form == Form::kGradient && entry.is_holomorphic)
    dtype = lowering_argument(entry, "grad") + ".dtype()";
  const std::string result = entry.result == "bool" ? "bool_" : entry.result;
  std::string text;
  for (const Parameter& parameter : entry.schema.parameters) {
    if (parameter.type != Type::kTensor || !entry.zero_dim.contains(parameter.name)) continue;
    text += fmt::format("  check_shape({}, \"{}\", {{}});\n",
                        lowering_argument(entry, parameter.name), parameter.name);
  }
  text += fmt::format(
      "  using namespace program;\n  Loop loop(lowering, {{Promotion::{}, Accepts::{}, {{{}}}, {}, "
      "{}, {}}}, {});\n",
      enumerator(entry.promote, "common"), enumerator(entry.accepts, "all"), result,
      entry.mask_of(entry.coefficients), entry.mask_of(entry.unconverted),
      entry.mask_of(entry.wrapping), dtype);
  if (entry.form == Form::kGradient) {
    text += fmt::format("  loop.reduce_to({});\n", lowering_argument(entry, "input_sizes"));
  } else if (entry.kind == Kind::kReduce) {
    if (!entry.empty_dim_reduces) {
      text += fmt::format(
          "  if (const Arg& dim = lowering.args()[{}]; dim.is_none() || !dim.ints().empty())\n",
          entry.position_of("dim"));
    }
    text += fmt::format("  loop.reduce_over({}, {});\n",
                        entry.find("dim") ? lowering_argument(entry, "dim") : "{}",
                        entry.find("keepdim") ? lowering_argument(entry, "keepdim") : "false");
  }
  text += bindings(entry, entry.definition, [](const Parameter& parameter, int position) {
    if (!is_element(parameter))
      return unboxing(parameter, fmt::format("lowering.args()[{}]", position));
    return fmt::format("  const auto {} = loop.{}value({});\n", parameter.name,
                       parameter.optional ? "optional_" : "", position);
  });
  const std::string value = as_expression(entry.definition);
  return text + "  loop.store(" +
         (entry.form == Form::kGradient ? "loop.sum(" + value + ")" : value) + ");\n";
}

/// A shape rule gets places instead of tensors, and cannot read a scalar's value.
std::string rule_declaration(const Parameter& parameter) {
  if (parameter.type == Type::kScalar) return "ScalarPlace " + parameter.name;
  return parameter.type == Type::kTensor ? "const Place& " + parameter.name
                                         : declaration(parameter);
}

/// Declares, in `prototypes`, a function that the table only names; returns the call of it.
std::string resolve(const Entry& entry, const std::string& formula, bool is_rule,
                    const std::string& returns, std::string& prototypes) {
  if (!is_function_name(entry, formula)) return formula;
  std::vector<std::string> parameters;
  if (is_rule) parameters.emplace_back("Lowering& lowering");
  for (const Parameter& parameter : entry.schema.parameters) {
    parameters.push_back(is_rule ? rule_declaration(parameter) : declaration(parameter));
  }
  prototypes += fmt::format("{} {}({});\n", returns, formula, join_text(parameters));
  return fmt::format("{}({}{})", formula, is_rule ? "lowering, " : "",
                     parameter_names(entry.schema));
}

std::string rule_lowering(const Entry& entry, std::string& prototypes) {
  const std::string rule = resolve(
      entry, entry.kind == Kind::kLower ? entry.definition : entry.shape, true, "void", prototypes);
  return bindings(entry, rule,
                  [](const Parameter& parameter, int position) {
                    if (!is_element(parameter))
                      return unboxing(parameter, fmt::format("lowering.args()[{}]", position));
                    return fmt::format("  {} = {}{}{};\n", rule_declaration(parameter),
                                       parameter.type == Type::kTensor ? "lowering.input(" : "{",
                                       position, parameter.type == Type::kTensor ? ")" : "}");
                  }) +
         "  " + rule + (rule.ends_with('\n') ? "" : ";\n");
}

std::string decomposition(const Entry& entry, std::string& prototypes) {
  if (entry.form == Form::kForeach)
    return "  run_foreach(call, op::" + identifier(entry.origin) + ");\n";
  const bool is_view = entry.kind == Kind::kView;
  const bool writes = entry.schema.written_mask() != 0;
  std::string returns = writes ? "void" : return_type(entry.schema);
  if (is_view) returns = returns == "Tensors" ? "Geometries" : "Geometry";
  const std::string formula =
      resolve(entry, is_view ? entry.definition : entry.composite, false, returns, prototypes);
  const std::string text = bindings(entry, formula, [](const Parameter& parameter, int position) {
    return unboxing(parameter, fmt::format("call.args[{}]", position));
  });
  const char* sink = is_view ? "add_view(call, " : writes ? "(void)(" : "box(call.results, ";
  return text + "  " + sink + as_expression(formula) + ");\n";
}

/// Lets other formulas call this one by its name.
std::string formula_function(const Entry& entry) {
  std::vector<std::string> parameters;
  for (const Parameter& parameter : entry.schema.parameters) {
    const char* type = parameter.optional ? "const std::optional<Value>& " : "const Value& ";
    parameters.push_back(is_element(parameter) ? type + parameter.name : declaration(parameter));
  }
  return fmt::format("inline Value {}({})", entry.schema.name, join_text(parameters));
}

std::string shared_formulas(const std::vector<Entry>& entries) {
  const auto calls_of = [](const Entry& entry) {
    Names names;
    for (const Word& word : words_of(entry.definition)) {
      if (word.is_called && entry.is_formula()) names.insert(word.text);
    }
    return names;
  };
  Names called;
  for (const Entry& entry : entries) called.merge(calls_of(entry));
  std::string declarations;
  std::string definitions;
  for (const Entry& entry : entries) {
    if (entry.kind != Kind::kMap || called.erase(entry.schema.name) == 0) continue;
    if (calls_of(entry).contains(entry.schema.name)) continue;  // it is built into the language
    declarations += formula_function(entry) + ";\n";
    definitions += fmt::format("{}{} {{ return {}; }}\n", line_directive(entry),
                               formula_function(entry), as_expression(entry.definition));
  }
  return "namespace program {\n" + declarations + definitions + "}  // namespace program\n";
}

std::string operator_source(const Entry& entry, std::string& prototypes) {
  const std::string name = identifier(entry.schema.full_name());
  const bool is_variant = entry.form == Form::kInPlace || entry.form == Form::kOut;
  const bool is_foreach = entry.form == Form::kForeach;
  std::string text = line_directive(entry);
  std::string fields;
  if (is_variant)
    fields += entry.form == Form::kOut ? ".form = Form::kOut, " : ".form = Form::kInPlace, ";
  if (entry.kind == Kind::kView) fields += ".form = Form::kView, ";
  if (entry.crosses_devices) fields += ".crosses_devices = true, ";
  if (entry.is_library && !is_variant) fields += ".is_library = true, ";
  if (!entry.autocast.empty() && entry.form == Form::kDeclared)
    fields += ".autocast = Definition::Autocast::" + enumerator(entry.autocast, "") + ", ";
  if (!entry.provider.empty()) fields += ".provider = \"" + entry.provider + "\", ";
  fields +=
      fmt::format(".written = {}, .scalars = {}, .selects_code = {}, ", entry.schema.written_mask(),
                  entry.schema.scalar_mask(), entry.mask_of(entry.selects_code));
  if (is_variant) fields += ".functional = &op::" + identifier(entry.origin) + ", ";
  if (!is_foreach && (entry.is_formula() || entry.kind == Kind::kLower || !entry.shape.empty())) {
    fields += ".lower = generated_lower_" + (is_variant ? identifier(entry.origin) : name) + ", ";
    if (!is_variant) {
      text += fmt::format(
          "[[gnu::cold]] static void generated_lower_{}(Lowering& lowering) {{\n{}}}\n", name,
          entry.is_formula() ? formula_lowering(entry) : rule_lowering(entry, prototypes));
    }
  }
  if (!is_variant && (is_foreach || entry.kind == Kind::kView || !entry.composite.empty())) {
    fields += ".decompose = generated_decompose_" + name;
    text += fmt::format("static void generated_decompose_{}(const Call& call) {{\n{}}}\n", name,
                        decomposition(entry, prototypes));
  }
  return text +
         fmt::format("constinit Operator op::{}({{.name = \"{}\", .schema = \"{}\", {}}});\n", name,
                     entry.schema.full_name(), to_string(entry.schema), fields);
}

}  // namespace

void emit_operators(const std::vector<Entry>& entries, Files& files) {
  std::string declarations;
  std::string addresses;
  std::string prototypes;
  for (const Entry& entry : entries) {
    const std::string name = identifier(entry.schema.full_name());
    declarations += "extern Operator " + name + ";\n";
    addresses += "    &op::" + name + ",\n";
    std::string& source = files[ops_source(entry)];
    if (source.empty()) {
      source =
          "#include <keyrail/ops/operators.hpp>\n\n#include \"generated/formulas.hpp\"\n\n"
          "using namespace keyrail;\nusing Form = Definition::Form;\n";
    }
    source += operator_source(entry, prototypes);
  }
  files["ops/include/keyrail/ops/operators.hpp"] =
      "#pragma once\n\n#include <keyrail/dispatcher/operator.hpp>\n\nnamespace keyrail::op {\n" +
      declarations + "}  // namespace keyrail::op\n";
  files["ops/generated/definitions.hpp"] =
      "#pragma once\n\n#include \"definitions/support.hpp\"\n\nnamespace keyrail {\n" + prototypes +
      "}  // namespace keyrail\n";
  files["ops/generated/formulas.hpp"] =
      "#pragma once\n\n#include <keyrail/ops/formula_terms.hpp>\n\n#include "
      "\"generated/definitions.hpp\"\n"
      "#include \"program/complex.hpp\"\n#include \"program/functions.hpp\"\n#include "
      "\"program/loop.hpp\"\n\nnamespace keyrail {\n" +
      shared_formulas(entries) + "}  // namespace keyrail\n";
  files["ops/generated/registration.cpp"] =
      "#include <keyrail/dispatcher/registry.hpp>\n#include <keyrail/ops/operators.hpp>\n\n"
      "using namespace keyrail;\nstatic const Operator* const kOperators[] = {\n" +
      addresses +
      "};\n[[gnu::constructor]] static void register_operators() {\n"
      "  set_builtin_operators({kOperators, std::size(kOperators)});\n}\n";
}

}  // namespace keyrail::codegen

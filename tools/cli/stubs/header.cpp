#include "stubs/header.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <keyrail/core/check.hpp>
#include <set>

namespace keyrail::cli {
namespace {

using Type = Parameter::Type;

constexpr std::string_view kHeader = R"({mark} Edit the manifest instead.
#pragma once

#include <keyrail/sdk/stubs.hpp>

namespace {cpp_namespace} {{

namespace sdk = ::keyrail::sdk;

// Hidden, so that a function without a definition fails the link rather than the loading.
struct [[gnu::visibility("hidden")]] {class_name} {{
  static constexpr const char* kBackendName = "{backend}";
{declarations}
  static std::span<const sdk::Operator> operators() {{
    static constexpr std::array<sdk::Operator, {count}> kOperators = {{{operators}
    }};
    return kOperators;
  }}

  static std::vector<sdk::Extension> extensions() {{
    return {{{extensions}
    }};
  }}
}};

}}  // namespace {cpp_namespace}
)";

std::string identifier(const Schema& schema) {
  std::string name = schema.full_name();
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name;
}

std::string_view plain_type(Type type) {
  switch (type) {
    case Type::kTensor: return "sdk::Tensor";
    case Type::kScalar: return "sdk::Scalar";
    case Type::kInt: return "std::int64_t";
    case Type::kInts: return "sdk::Integers";
    case Type::kFloat: return "double";
    case Type::kBool: return "bool";
    case Type::kString: return "std::string_view";
    case Type::kDType: return "kr_dtype";
    default: fail("a kernel cannot take this type");
  }
}

std::string kernel_parameters(const Schema& schema) {
  std::string text = "sdk::Device& device";
  std::set<std::string> names = {"device"};
  const auto add = [&](std::string_view type, std::string name) {
    while (!names.insert(name).second) name += '_';
    text += fmt::format(", {} {}", type, name);
  };
  for (const Parameter& each : schema.parameters) {
    // A tensor says for itself whether it is present.
    const bool is_wrapped = each.optional && each.type != Type::kTensor;
    const std::string type(plain_type(each.type));
    add(is_wrapped ? "std::optional<" + type + ">" : type, each.name);
  }
  for (int index = 0; const Parameter& each : schema.returns) {
    const std::string unnamed =
        schema.returns.size() == 1 ? "result" : fmt::format("result{}", index++);
    add("sdk::Output", each.name.empty() ? unnamed : each.name);
  }
  return text;
}

std::string extension_entry(const ListedOperator& op) {
  const std::string name = identifier(op.schema);
  std::vector<std::string> saved;
  if (op.has_derivative) {
    for (const std::string& tensor : op.saved) saved.push_back('"' + tensor + '"');
  }
  return fmt::format("\n        {{{:?}, {}, {{{}}}, {}}},",
                     op.is_new ? to_string(op.schema) : op.schema.full_name(),
                     op.is_new ? name + "_shape" : "nullptr", fmt::join(saved, ", "),
                     op.has_derivative ? name + "_derivative" : "nullptr");
}

}  // namespace

std::vector<Function> functions_of(const ListedOperator& op) {
  const std::string name = identifier(op.schema);
  std::vector<Function> functions = {
      {"kernel", "sdk::KernelPtr", name, kernel_parameters(op.schema)}};
  if (op.is_new) functions.push_back({"shape rule", "void", name + "_shape", "sdk::Shapes shapes"});
  if (op.has_derivative)
    functions.push_back({"derivative", "void", name + "_derivative", "sdk::Backward backward"});
  return functions;
}

std::string header_text(const Manifest& manifest) {
  std::string declarations;
  std::string operators;
  std::string extensions;
  std::set<std::string> members = {manifest.class_name, "operators", "extensions"};
  for (const ListedOperator& op : manifest.operators) {
    declarations += fmt::format("\n  /// {}\n", to_string(op.schema));
    for (const Function& each : functions_of(op)) {
      check(members.insert(each.name).second,
            "{}: the {} of '{}' needs the name '{}', which is taken", op.place, each.role,
            op.schema.full_name(), each.name);
      declarations +=
          fmt::format("  static {} {}({});\n", each.returns, each.name, each.parameters);
    }
    operators += fmt::format("\n        sdk::Operator{{\"{}\", sdk::typed<{}>}},",
                             op.schema.full_name(), identifier(op.schema));
    if (op.is_new || op.has_derivative) extensions += extension_entry(op);
  }
  using namespace fmt::literals;
  return fmt::format(kHeader, "mark"_a = kGeneratedMark, "backend"_a = manifest.backend,
                     "cpp_namespace"_a = manifest.cpp_namespace,
                     "class_name"_a = manifest.class_name, "declarations"_a = declarations,
                     "count"_a = manifest.operators.size(), "operators"_a = operators,
                     "extensions"_a = extensions);
}

}  // namespace keyrail::cli

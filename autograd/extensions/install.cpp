// Turns a plugin's extensions into operators and derivatives.
#include <algorithm>
#include <keyrail/autograd/derivative.hpp>
#include <keyrail/core/check.hpp>
#include <keyrail/dispatcher/lowering.hpp>
#include <keyrail/dispatcher/registry.hpp>
#include <keyrail/dispatcher/schema.hpp>
#include <keyrail/plugins/extension_host.hpp>
#include <keyrail/plugins/plugin_device.hpp>

#include "extensions/abi_values.hpp"

namespace keyrail::autograd {
namespace {

using Type = Parameter::Type;

void run_shape_rule(const kr_extension& extension, Lowering& lowering) {
  std::vector<kr_value> arguments;
  for (const Arg& arg : lowering.args()) arguments.push_back(to_abi(arg));
  std::vector<kr_shape> shapes(lowering.op().schema().returns.size(), {-1, 0, {}});
  const kr_status status = extension.shape(extension.context, arguments.data(), shapes.data());
  if (status.code != KR_OK) raise(status);
  for (const kr_shape& shape : shapes) {
    check<Error>(shape.dtype >= 0 && shape.dtype < KR_DTYPE_COUNT && shape.rank >= 0 &&
                     shape.rank <= KR_MAX_RANK,
                 "its shape rule left a result without a valid dtype or rank");
    lowering.add_output(IntList(shape.sizes, shape.rank), static_cast<DType>(shape.dtype));
  }
}

class PluginDerivative : public Derivative {
 public:
  PluginDerivative(const kr_extension& extension, const Schema& schema)
      : extension_(extension), schema_(schema) {
    const auto is_tensor = [](const Parameter& parameter) {
      return parameter.type == Type::kTensor;
    };
    Input all{0, ~schema.mask(is_tensor) & schema.mask([](auto&) { return true; }), 0, 0};
    for (const char* const* name = extension.saved; name != nullptr && *name != nullptr; ++name)
      save(*name, all);
    for_each_bit(schema.mask(is_tensor), [&](int position) {
      all.position = position;
      inputs_.push_back(all);
    });
    inputs = inputs_;
    has_all_results = true;
    backward = [](Backward& step) {
      static_cast<const PluginDerivative&>(step.derivative()).run(step);
    };
  }

 private:
  void save(std::string_view name, Input& input) const {
    const std::uint32_t argument =
        schema_.mask([&](const Parameter& p) { return p.name == name && p.type == Type::kTensor; });
    const auto result = std::ranges::find_if(schema_.returns, [&](const Parameter& p) {
      return (p.name.empty() ? "result" : p.name) == name;
    });
    check(argument != 0 || result != schema_.returns.end(), "{} has no tensor '{}' to save",
          schema_.full_name(), name);
    input.arguments |= argument;
    input.values |= argument;
    if (argument == 0) input.results |= 1U << (result - schema_.returns.begin());
  }

  void run(Backward& step) const {
    const std::size_t count = schema_.parameters.size();
    std::vector<Tensor> held;
    std::vector<kr_value> arguments;
    for (int i = 0; i < static_cast<int>(count); ++i) {
      const bool is_tensor = schema_.parameters[i].type == Type::kTensor;
      arguments.push_back(to_abi(is_tensor ? Arg(held.emplace_back(step.tensor(i))) : step.arg(i)));
    }
    std::vector<kr_tensor*> results;
    std::vector<kr_tensor*> grads;
    for (const Tensor& grad : step.grads()) {
      results.push_back(to_abi(held.emplace_back(step.result(static_cast<int>(grads.size())))));
      grads.push_back(to_abi(grad));
    }
    std::vector<std::uint8_t> needed(count);
    for (int i = 0; i < std::ssize(inputs_); ++i)
      needed[inputs_[i].position] = step.needs(i) ? 1 : 0;
    std::vector<kr_tensor*> given(count);
    const kr_backward call{sizeof call,  arguments.data(), results.data(),
                           grads.data(), needed.data(),    given.data()};
    const kr_status status = extension_.backward(extension_.context, &call);
    std::vector<Tensor> input_grads(count);
    std::ranges::transform(given, input_grads.begin(), adopt);
    if (status.code != KR_OK) raise(status);
    for (int i = 0; i < std::ssize(inputs_); ++i)
      step.give(i, std::move(input_grads[inputs_[i].position]));
  }

  kr_extension extension_;
  Schema schema_;
  std::vector<Input> inputs_;
};

bool is_new(std::string_view op) { return op.contains('('); }

Schema schema_of(const char* op) {
  check(op != nullptr, "an extension names no operator");
  return is_new(op) ? parse_schema(op) : find_operator(op).schema();
}

/// An extension that has been found sound.
struct Checked {
  explicit Checked(const kr_extension& given)
      : extension(full_sized(given)), schema(schema_of(extension.op)) {
    const std::string name = schema.full_name();
    const auto is_plain = [](const Parameter& p) {
      return !p.written && !p.aliased && p.type != Type::kTensors && p.type < Type::kDevice;
    };
    check(std::ranges::all_of(schema.parameters, is_plain) &&
              std::ranges::all_of(schema.returns, is_plain),
          "{} cannot be extended: it writes, is a view, or has a list of tensors, a device or a "
          "generator",
          name);
    check(is_new(extension.op) == (extension.shape != nullptr),
          "{}: a shape rule belongs with a new schema, and only there", name);
    for (const Operator* op : all_operators()) {
      if (op->name() == name) existing = op;
    }
    // Two backends may offer the same new operator; the first one's shape rule serves both.
    check(existing == nullptr || to_string(existing->schema()) == to_string(schema),
          "{} is already defined with another schema", name);
    if (extension.backward != nullptr)
      derivative = std::make_unique<PluginDerivative>(extension, schema);
  }

  kr_extension extension;
  Schema schema;
  const Operator* existing = nullptr;
  std::unique_ptr<PluginDerivative> derivative;
};

void install(int backend_id, const kr_extension* const* extensions) {
  std::vector<Checked> all;
  for (; *extensions != nullptr; ++extensions) {
    const std::string name = all.emplace_back(**extensions).schema.full_name();
    check(std::ranges::count(all, name,
                             [](const Checked& each) { return each.schema.full_name(); }) == 1,
          "{} is extended twice", name);
  }
  for (Checked& each : all) {
    const auto shape_rule = [extension = each.extension](Lowering& lowering) {
      run_shape_rule(extension, lowering);
    };
    const Operator& op = each.existing != nullptr
                             ? *each.existing
                             : define_operator(each.extension.op, nullptr, shape_rule);
    if (each.derivative)
      add_backend_derivative(op, static_cast<Key>(backend_id), *each.derivative.release());
  }
}

[[gnu::constructor]] void attach_to_plugin_host() {
  extension_host = {add_tensor_functions, install};
}

}  // namespace
}  // namespace keyrail::autograd

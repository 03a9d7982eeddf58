// What a backend does with each operator, found by running the table's samples on it.
#include <fmt/ranges.h>

#include <iostream>
#include <keyrail/autograd/derivative.hpp>
#include <keyrail/core/check.hpp>
#include <keyrail/dispatcher/registry.hpp>
#include <keyrail/dispatcher/schema.hpp>
#include <keyrail/dispatcher/tracing.hpp>
#include <keyrail/plugins/plugin_device.hpp>
#include <keyrail/plugins/settings.hpp>

#include "commands.hpp"
#include "conform.hpp"
#include "samples/differentiation.hpp"
#include "samples/survey.hpp"
#include "samples/table.hpp"

namespace keyrail::cli {
namespace {

using namespace conform;

Device open_backend(const std::string& backend) {
  set_fallback(Fallback::kAllow);
  return backend.empty() ? default_device() : open_target(backend);
}

/// In float32, or in int64 for an operator that takes no floats.
std::vector<Sample> typical_samples(const Row& row, Device device) {
  Random random(1);
  std::vector<Sample> samples = samples_of(row, float32, Breadth::kPlain, random);
  try {
    if (!samples.empty()) call(*row.op, samples[0], place(samples[0], device), device);
    return samples;
  } catch (const TypeError&) {
    return samples_of(row, int64, Breadth::kPlain, random);
  }
}

std::string describe_autograd(const Operator& op, Device device) {
  const autograd::Derivative* derivative = autograd::derivative_for(op, backend_key(device));
  if (op.definition().form == Definition::Form::kOut) return "refuses arguments that require grad";
  if (derivative == nullptr) return "records the operators that it decomposes into";
  if (!derivative->backend.empty()) return "records one node, with the backend's own derivative";
  std::vector<std::string> inputs;
  for (const auto& input : derivative->inputs)
    inputs.push_back(op.schema().parameters[input.position].name);
  if (inputs.empty()) return "has no gradient";
  return fmt::format("records one node, with gradients for {}", fmt::join(inputs, ", "));
}

std::string describe_backend(const Operator& op, Device device) {
  const Definition& definition = op.definition();
  if (definition.form == Definition::Form::kView) return "not involved: this is a view";
  const std::string_view name = definition.functional ? definition.functional->name() : op.name();
  const char* native =
      PluginDevice::of(device).has_operator(name) ? "its native kernel, else " : "";
  if (definition.provider != nullptr)
    return fmt::format("the {} plugin's kernel", definition.provider);
  if (definition.is_library) return fmt::format("{}the CPU's kernel", native);
  if (definition.decompose != nullptr && !definition.crosses_devices)
    return fmt::format("{}a decomposition", native);
  if (definition.lower != nullptr) return fmt::format("{}a primitive, else the CPU", native);
  return definition.functional != nullptr ? fmt::format("{}, then a copy", name) : "no kernel";
}

void show_table(const Operator& op, Device device) {
  const auto show = [&](Key key, std::string_view label, const std::string& usual) {
    fmt::print("  {:12}{}\n", label,
               op.handler(key) != nullptr ? "a handler registered for this operator" : usual);
  };
  for (const Key key :
       {Key::kMode, Key::kAutocast, Key::kTransform, Key::kAutograd, Key::kBatch, Key::kCapture}) {
    std::string usual = key_fallback(key) != nullptr ? "the key's fallback" : "passes by";
    if (key == Key::kMode) usual = "the innermost mode, if there is one";
    show(key, to_string(key), key == Key::kAutograd ? describe_autograd(op, device) : usual);
  }
  show(backend_key(device), device.backend(), describe_backend(op, device));
}

}  // namespace

int list_operators(const std::string& backend) {
  const Device device = open_backend(backend);
  const Survey survey(device);
  for (const Row& row : table()) {
    for (const Sample& sample : typical_samples(row, device)) {
      call(*row.op, sample, place(sample, device), device);
      if (!differentiable_tensors(sample).empty())
        gradients_of(sample, device, 0);  // reaches the backward kernels
    }
  }
  std::map<std::string_view, const Survey::Finding*> declared;
  for (const Row& row : table()) {
    const auto found = survey.findings().find(row.op->name());
    if (found != survey.findings().end()) declared[found->first] = &found->second;
  }
  std::map<Support, int> counts;
  for (const auto& [name, finding] : declared) {
    const std::string kernels = fmt::format("  {}", fmt::join(finding->kernels, ", "));
    const bool shows_kernels =
        finding->support == Support::kDecomposed && !finding->kernels.empty();
    fmt::print("{:36}{}{}\n", name, to_string(finding->support), shows_kernels ? kernels : "");
    ++counts[finding->support];
  }
  fmt::print("{}: {} native, {} decomposed, {} fallback, {} view\n", device,
             counts[Support::kNative], counts[Support::kDecomposed], counts[Support::kFallback],
             counts[Support::kView]);
  return 0;
}

int explain_operator(const std::string& name, const std::string& backend) {
  const Device device = open_backend(backend);
  // A name without its overload stands for all of them.
  std::vector<const Operator*> operators;
  for (const Row& row : table()) {
    if (row.op->schema().name == name) operators.push_back(row.op);
  }
  if (operators.empty()) operators.push_back(&find_operator(name));
  for (const Operator* op : operators) {
    fmt::print("{}{}\n\nby key, from the first:\n", op == operators.front() ? "" : "\n",
               op->definition().schema);
    show_table(*op, device);
    for (const Row& row : table()) {
      const std::vector<Sample> samples =
          row.op == op ? typical_samples(row, device) : std::vector<Sample>();
      if (samples.empty()) continue;
      const std::vector<Tensor> tensors = place(samples[0], device);
      fmt::print("\nthe route of a sample call:\n");
      const Trace trace(std::cout);
      call(*op, samples[0], tensors, device);
    }
  }
  return 0;
}

}  // namespace keyrail::cli

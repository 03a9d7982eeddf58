// The batch key: runs a call for every example of its tensors.
#include <keyrail/core/check.hpp>
#include <keyrail/dispatcher/detours.hpp>
#include <keyrail/ops/ops.hpp>
#include <keyrail/plugins/settings.hpp>

#include "batching/rules.hpp"

namespace keyrail::autograd {
namespace {

/// The device that some tensors are not on, if there is such.
std::optional<Device> leading_device_if_mixed(const Call& call) {
  std::optional<Device> leading;
  bool is_mixed = false;
  for (const Arg& arg : call.args) {
    if (!arg.is_tensor()) continue;
    const Device device = arg.tensor().device();
    is_mixed = is_mixed || device != leading.value_or(device);
    if (!leading || *leading == cpu_device()) leading = device;
  }
  return is_mixed ? leading : std::nullopt;
}

void run_across_devices(const Call& call, Span<Axis> axes, Device device) {
  if (!call.op.definition().crosses_devices) {
    for (const Arg& arg : call.args) {
      check(!arg.is_tensor() || arg.tensor().device() == device || arg.tensor().dim() == 0,
            "the tensors must be on one device, but some are on {} and some not", device);
    }
    return run_on_copies({call.op, call.args, call.results, call.keys | Key::kBatch}, 0, device);
  }
  const ExcludeKey untracked(Key::kAutograd);
  const TensorHandle& target = call.args[0].tensor();
  const Tensor source = Tensor(call.args[1].tensor()).expand(target.sizes());
  examples_of(target.impl(), axes).copy_(examples_of(source.impl(), axes));
}

class Batcher final : public Handler {
 public:
  void handle(const Call& call) const override {
    const Definition& definition = call.op.definition();
    Axes axes;
    for (const Arg& arg : call.args) {
      for (const TensorHandle& tensor : arg.tensors()) {
        if (tensor.defined()) add_axes(axes, axes_of(tensor.impl()));
      }
    }
    if (seed_position(call.op) >= 0) {
      for (const Axis& axis : active_axes()) {
        if (!axis.shares_draws) add_axes(axes, {&axis, 1});
      }
    }
    if (axes.empty() || definition.form == Definition::Form::kView) return call.redispatch();
    if (definition.lower == nullptr && definition.decompose != nullptr)
      return run_decomposition(call);

    for_each_bit(definition.written, [&](int i) {
      for (const TensorHandle& target : call.args[i].tensors()) spread_over(target.impl(), axes);
    });
    if (const std::optional<Device> device = leading_device_if_mixed(call))
      return run_across_devices(call, axes, *device);
    if (definition.is_library && definition.provider == nullptr)
      return run_library_on_batch(call, axes);
    if (try_larger_batch(call, axes)) return;

    if (definition.lower != nullptr && try_wider_primitive(call, axes)) return;
    if (definition.decompose != nullptr) return run_decomposition(call);
    if (definition.functional != nullptr) return run_functional_form(call, call.args);
    loop_over(call, axes);
  }
};

[[gnu::constructor]] void install_batcher() { exchange_key_fallback(Key::kBatch, new Batcher()); }

}  // namespace
}  // namespace keyrail::autograd

#include <keyrail/autograd/autograd.hpp>
#include <keyrail/capture/capture.hpp>
#include <keyrail/core/check.hpp>
#include <keyrail/optim/optimizer.hpp>
#include <keyrail/plugins/settings.hpp>
#include <unordered_set>

namespace keyrail::optim {
namespace {

std::string key(std::size_t index, std::string_view name) {
  return fmt::format("{}.{}", index, name);
}

}  // namespace

Optimizer::Optimizer(std::string_view name, const std::vector<Tensor>& parameters,
                     double learning_rate, std::vector<std::string> buffer_names)
    : name_(name), buffer_names_(std::move(buffer_names)) {
  set_learning_rate(learning_rate);
  check(!parameters.empty(), "{}: there are no parameters", name);
  std::unordered_set<const TensorImpl*> seen;
  for (const Tensor& parameter : parameters) {
    const std::size_t index = slots_.size();
    check(parameter.defined() && parameter.is_inexact() && parameter.is_leaf(),
          "{}: parameter {} is not a floating or complex leaf tensor", name, index);
    check(seen.insert(&parameter.impl()).second, "{}: parameter {} is listed twice", name, index);
    slots_.push_back({parameter, {}, 0});
  }
}

Optimizer::~Optimizer() = default;

void Optimizer::check_option(std::string_view option, double value, double limit) const {
  check(value >= 0 && value < limit, "{}: {} is {}, which is outside [0, {})", name_, option, value,
        limit);
}

void Optimizer::set_learning_rate(double learning_rate) {
  check_option("lr", learning_rate);
  learning_rate_ = learning_rate;
}

void Optimizer::set_momentum(double /*momentum*/) { fail("{}: has no momentum to set", name_); }

/// Buffers appear on first use, and follow a parameter that was moved or converted.
void Optimizer::prepare_buffers(Slot& slot) const {
  const Tensor& parameter = slot.parameter;
  while (slot.buffers.size() < buffer_names_.size()) {
    const NoCaptureGuard at_once;  // or a failed first step would leave them spoiled for good
    slot.buffers.push_back(zeros_like(parameter));
  }
  for (Tensor& buffer : slot.buffers) {
    if (buffer.device() != parameter.device() || buffer.dtype() != parameter.dtype()) {
      buffer = empty_like(parameter).copy_(buffer);
    }
  }
}

void Optimizer::step() {
  const NoGradGuard no_grad;
  for (Slot& slot : slots_) {
    const Tensor grad = slot.parameter.grad();
    if (!grad.defined()) continue;
    prepare_buffers(slot);
    ++slot.step;
    if (grad.is_complex()) {
      Slot parts{view_as_real(slot.parameter), {}, slot.step};
      for (const Tensor& buffer : slot.buffers) parts.buffers.push_back(view_as_real(buffer));
      update(parts, view_as_real(grad));
    } else {
      update(slot, grad);
    }
  }
}

void Optimizer::zero_grad() {
  for (const Slot& slot : slots_) slot.parameter.set_grad(Tensor());
}

StateDict Optimizer::state_dict() const {
  StateDict state{{"lr", full({}, learning_rate_, float64, cpu_device())}};
  for (std::size_t index = 0; index < slots_.size(); ++index) {
    const Slot& slot = slots_[index];
    state[key(index, "step")] = full({}, slot.step, int64, cpu_device());
    for (std::size_t i = 0; i < buffer_names_.size(); ++i) {
      // An unused buffer shows as zeros that take no memory, so the keys never depend on history.
      const Tensor& like = slot.parameter;
      state[key(index, buffer_names_[i])] =
          i < slot.buffers.size() ? slot.buffers[i]
                                  : zeros({}, like.dtype(), cpu_device()).expand(like.sizes());
    }
  }
  return state;
}

void Optimizer::load_state_dict(const StateDict& state) {
  check_same_structure(state_dict(), state);
  const NoGradGuard no_grad;
  std::vector<Slot> loaded;
  for (const Slot& old : slots_) {
    const std::size_t index = loaded.size();
    Slot slot{old.parameter, {}, state.at(key(index, "step")).item<int64_t>()};
    check_option(key(index, "step"), static_cast<double>(slot.step), 0x1p62);
    for (const std::string& name : buffer_names_) {
      slot.buffers.push_back(empty_like(slot.parameter).copy_(state.at(key(index, name))));
    }
    loaded.push_back(std::move(slot));
  }
  set_learning_rate(state.at("lr").item<double>());
  slots_ = std::move(loaded);
}

}  // namespace keyrail::optim

#include <algorithm>
#include <keyrail/autograd/autograd.hpp>
#include <keyrail/autograd/checkpoint.hpp>
#include <keyrail/autograd/node.hpp>
#include <keyrail/autograd/substitution.hpp>
#include <keyrail/core/check.hpp>
#include <keyrail/ops/autocast.hpp>
#include <mutex>

#include "batching/axes.hpp"
#include "forward/tangents.hpp"

namespace keyrail::autograd {
namespace {

/// One call of a checkpointed function. The nodes that it recorded keep it alive.
class Region : public std::enable_shared_from_this<Region> {
 public:
  Region(std::function<Tensors(TensorList)> function, TensorList inputs)
      : function_(std::move(function)) {
    for (const Tensor& input : inputs) {
      inputs_.push_back(input.defined() ? SavedTensor(input.impl()) : SavedTensor());
      requires_grad_.push_back(input.defined() && input.requires_grad());
    }
  }

  Tensors run(TensorList inputs) {
    const NewEpoch epoch;
    const DrawLog random(draws_);
    std::vector<std::weak_ptr<Slot>> recomputable;
    const SavedTensorHooks hooks([&](const Tensor& tensor) -> SavedTensorHooks::Unpack {
      const auto slot = std::make_shared<Slot>();
      slots_.push_back(slot);
      *slot = keep(tensor);  // for a backward pass within the function
      // What lives on anyway costs nothing to keep. The examples of a vmap inside would be others.
      const bool has_new_axis = !std::ranges::all_of(
          axes_of(tensor.impl()), [&](const Axis& axis) { return contains(axes_, axis); });
      if (epoch.has_made(*tensor.impl().storage) && !has_new_axis) recomputable.push_back(slot);
      return [self = shared_from_this(), slot] { return self->unpack(*slot); };
    });
    Tensors results = function_(inputs);
    for (const std::weak_ptr<Slot>& each : recomputable) {
      if (const std::shared_ptr<Slot> slot = each.lock()) slot->reset();
    }
    return results;
  }

 private:
  using Slot = std::optional<SavedTensor>;

  static SavedTensor keep(const Tensor& tensor) {
    const SavedTensorHooks none(nullptr);
    return SavedTensor(tensor.impl());
  }

  static Tensor checked(SavedTensor saved, std::string_view role) {
    if (saved.fault() != SavedTensor::Fault::kNone) saved.fail(role);
    return std::move(saved).unpack();
  }

  Tensor unpack(const Slot& slot) {
    const std::lock_guard lock(mutex_);
    if (!slot) recompute();
    check<Error>(slot.has_value(), "checkpoint: the function saved less when it was called again");
    return checked(slot.value_or(SavedTensor()), "a tensor of a checkpointed function");
  }

  void recompute() {
    const GradModeGuard recorded(true);
    Tensors inputs;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      inputs.push_back(checked(inputs_[i], "an input of a checkpointed function"));
      if (requires_grad_[i]) inputs.back() = inputs.back().detach().requires_grad_();
    }
    const DrawLog random(draws_);
    const AutocastGuard precision(autocast_);
    const Substitution substitution(substitutions_);
    std::optional<BatchScope> batch;
    if (!axes_.empty() || !active_axes().empty()) batch.emplace(axes_);
    std::size_t next = 0;
    const SavedTensorHooks hooks([&](const Tensor& tensor) -> SavedTensorHooks::Unpack {
      const std::shared_ptr<Slot> slot = next < slots_.size() ? slots_[next++].lock() : nullptr;
      if (slot && !*slot) *slot = keep(tensor);
      return [tensor] { return tensor; };
    });
    function_(inputs);
  }

  std::function<Tensors(TensorList)> function_;
  std::vector<SavedTensor> inputs_;
  std::vector<bool> requires_grad_;
  std::vector<std::weak_ptr<Slot>> slots_;  ///< each ends as its node lets go
  std::recursive_mutex mutex_;

  // What else the function may have depended on.
  std::vector<Generator::State> draws_;
  std::optional<DType> autocast_ = autocast_dtype();
  Axes axes_ = active_axes();
  Substitution::Pairs substitutions_ = Substitution::current();
};

}  // namespace

Tensors checkpoint(std::function<Tensors(TensorList)> function, TensorList inputs) {
  // Tangents save tensors too, and would be gone by the second call.
  if (!is_grad_enabled() || has_levels()) return function(inputs);
  return std::make_shared<Region>(std::move(function), inputs)->run(inputs);
}

Tensor checkpoint(std::function<Tensor(const Tensor&)> function, const Tensor& input) {
  const auto on_lists = [function = std::move(function)](TensorList inputs) -> Tensors {
    return {function(inputs[0])};
  };
  return checkpoint(std::function<Tensors(TensorList)>(on_lists), TensorList(&input, 1))[0];
}

}  // namespace keyrail::autograd

// Functions that a backward pass calls on its way. A hook may throw, which ends the pass.
#pragma once

#include <functional>
#include <keyrail/ops/tensor.hpp>
#include <memory>

namespace keyrail::autograd {

/// Dropping it leaves the hook in place.
class HookHandle {
 public:
  explicit HookHandle(std::function<void()> remove = {}) : remove_(std::move(remove)) {}

  void remove() const {
    if (remove_) remove_();
  }

 private:
  std::function<void()> remove_;
};

/// Calls `hook` with the gradient of the value that `tensor` has now. A defined result replaces it.
HookHandle register_hook(const Tensor& tensor, std::function<Tensor(const Tensor&)> hook);

/// Calls `hook` with a leaf's `grad()`, whenever a pass has added to that.
HookHandle register_post_accumulate_hook(const Tensor& leaf,
                                         std::function<void(const Tensor&)> hook);

// These two are for the node that made `tensor`. They may replace gradients in the list that they
// get to change, and an undefined one means zero.

/// Before the node runs, with a gradient per result of its operator.
HookHandle register_node_prehook(const Tensor& tensor,
                                 std::function<void(Tensors& output_grads)> hook);

/// After it has run, with a gradient per input too.
HookHandle register_node_hook(
    const Tensor& tensor, std::function<void(Tensors& input_grads, TensorList output_grads)> hook);

/// From within a hook: calls `action` when this thread's outermost pass ends, and tells it whether
/// that succeeded. After a failure, what it throws is dropped.
void call_after_pass(std::function<void(bool succeeded)> action);

/// Makes `backward` add to `grad()` of a tensor that is no leaf.
void retain_grad(const Tensor& tensor);

}  // namespace keyrail::autograd

// What few nodes have.
#pragma once

#include <keyrail/autograd/hooks.hpp>
#include <keyrail/autograd/node.hpp>
#include <mutex>

namespace keyrail::autograd {

/// Hooks may come and go while a pass runs, by its own hooks or on other threads.
template <class Signature>
class HookList {
 public:
  using Hook = std::function<Signature>;

  HookHandle add(Hook hook) {
    const auto entry = std::make_shared<const Hook>(std::move(hook));
    const std::lock_guard lock(shared_->mutex);
    shared_->hooks.push_back(entry);
    return HookHandle([list = std::weak_ptr(shared_), added = std::weak_ptr(entry)] {
      const std::shared_ptr<Shared> shared = list.lock();
      const std::shared_ptr<const Hook> hook = added.lock();
      if (!shared) return;
      const std::lock_guard lock(shared->mutex);
      std::erase(shared->hooks, hook);
    });
  }

  std::vector<std::shared_ptr<const Hook>> snapshot() const {
    const std::lock_guard lock(shared_->mutex);
    return shared_->hooks;
  }

 private:
  struct Shared {
    std::mutex mutex;
    std::vector<std::shared_ptr<const Hook>> hooks;
  };

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

struct Node::Extras {
  /// The gradient of a tensor that is no leaf.
  struct Retained {
    const TensorImpl* owner;
    std::uint32_t output;
    Tensor grad;
  };

  HookList<void(Tensors& grads)> on_tensors;
  HookList<void(Tensors& grads)> before;
  HookList<void(Tensors& input_grads, TensorList grads)> after;
  HookList<void(const Tensor& sum)> after_accumulation;

  std::mutex mutex;  ///< for `retained`
  std::vector<Retained> retained;

  std::function<std::string()> call_site;  ///< noted in anomaly mode
};

/// Adds to the retained gradients.
void retain_gradients(Node::Extras& extras, TensorList grads);

/// Undefined if `retain_grad` was not called, or no pass has come by.
Tensor retained_gradient(const TensorImpl& tensor);

/// Keeps a tensor's gradient retained as a write in place gives it another node.
void move_retained(const TensorImpl& tensor, const Edge& to);

}  // namespace keyrail::autograd

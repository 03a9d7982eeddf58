// Tensors that the user marks, where gradients come to rest.
#include <keyrail/autograd/autograd.hpp>
#include <keyrail/autograd/node.hpp>
#include <keyrail/autograd/pass_cache.hpp>
#include <keyrail/core/check.hpp>
#include <keyrail/ops/ops.hpp>

#include <mutex>
#include "node_extras.hpp"

namespace keyrail {
namespace {

/// Holds the gradient itself, so it needs no way back to the tensor that owns it.
class Leaf final : public autograd::Node {
 public:
  explicit Leaf(const TensorImpl& tensor)
      : owner_(&tensor), strides_(strides_like(tensor, tensor.sizes)) {
    add_output(tensor);
  }

  std::string_view name() const override { return "a leaf"; }
  bool is_leaf() const override { return true; }

  bool sign(autograd::Signature& signature) const override {
    signature.add(nullptr);
    return true;
  }

  bool can_wait() override {
    constexpr int64_t kFewElements = 4096;
    const Tensor sum = grad();
    return !sum.defined() || sum.numel() <= kFewElements;
  }

  void apply(const autograd::Step& step) override {
    const Tensor& grad = step.grads[0];
    std::unique_lock lock(mutex_);
    if (!accepts_) return;
    check<Error>(grad.impl().storage->batch() == nullptr || outputs[0].axes,
                 "its gradient differs by example of vmap; use func::grad there");
    if (grad_.defined()) {
      grad_ = step.is_recorded || grad_.requires_grad() ? grad_ + grad : grad_.add_(grad);
    } else if (can_keep(grad.impl())) {
      grad_ = grad;
    } else {
      grad_ = empty_strided(grad.sizes(), strides_, grad.dtype(), grad.device()).copy_(grad);
    }
    if (extras() == nullptr) return;
    const Tensor sum = grad_;
    lock.unlock();
    for (const auto& hook : extras()->after_accumulation.snapshot()) (*hook)(sum);
  }

  // A gradient made with create_graph leads back here; dropping it with the tensor ends that cycle.
  void forget(const TensorImpl& tensor) noexcept override {
    if (&tensor != owner_) return;
    owner_ = nullptr;
    set_accepts(false);
    set_grad({});
  }

  Tensor grad() {
    const std::lock_guard lock(mutex_);
    return grad_;
  }

  void set_grad(Tensor grad) {
    const std::lock_guard lock(mutex_);
    std::swap(grad_, grad);
  }

  void set_accepts(bool accepts) {
    const std::lock_guard lock(mutex_);
    accepts_ = accepts;
  }

 private:
  /// A gradient laid out as its parameter is lets the optimizer run over both in one flat loop.
  bool can_keep(const TensorImpl& grad) const {
    for (std::size_t d = 0; d < strides_.size(); ++d) {
      if (grad.sizes[d] != 1 && grad.strides[d] != strides_[d]) return false;
    }
    return autograd::is_disposable(grad) && grad.storage->bytes() == grad.numel * grad.element_size;
  }

  std::atomic<const TensorImpl*> owner_;
  Dims strides_;
  std::mutex mutex_;
  bool accepts_ = true;
  Tensor grad_;
};

Leaf* find_leaf(const TensorImpl& tensor) {
  if (tensor.base)
    return nullptr;  // first, since another thread may be rebuilding a view's history
  auto* node = static_cast<autograd::Node*>(tensor.history.get());
  return node != nullptr && node->is_leaf() ? static_cast<Leaf*>(node) : nullptr;
}

Leaf& make_leaf(const Tensor& tensor, std::string_view caller) {
  check(tensor.is_leaf(), "{}: the tensor is the result of an operator; detach it first", caller);
  TensorImpl& impl = tensor.impl();
  if (find_leaf(impl) == nullptr) {
    impl.base = {};  // a leaf has no past, not even as a view
    impl.is_untracked_view = false;
    impl.history = make_ref<Leaf>(impl);
  }
  return *find_leaf(impl);
}

}  // namespace

bool Tensor::requires_grad() const { return autograd::requires_grad(impl()); }

bool Tensor::is_leaf() const { return !requires_grad() || find_leaf(impl()) != nullptr; }

const Tensor& Tensor::requires_grad_(bool requires_grad) const {
  if (requires_grad == this->requires_grad()) return *this;
  check<TypeError>(is_inexact(), "requires_grad_: {} has no gradients", dtype());
  make_leaf(*this, "requires_grad_").set_accepts(requires_grad);
  impl().keys ^= KeySet(Key::kAutograd).bits();
  return *this;
}

Tensor Tensor::grad() const {
  Leaf* leaf = find_leaf(impl());
  return leaf != nullptr ? leaf->grad() : autograd::retained_gradient(impl());
}

void Tensor::set_grad(const Tensor& grad) const {
  if (!grad.defined() && find_leaf(impl()) == nullptr) return;
  if (grad.defined()) {
    check(grad.sizes() == sizes() && grad.dtype() == dtype() && grad.device() == device(),
          "set_grad: {}{} on {} does not match {}{} on {}", grad.dtype(), grad.sizes(),
          grad.device(), dtype(), sizes(), device());
    check(!grad.is_same(*this), "set_grad: a tensor cannot be its own gradient");
  }
  make_leaf(*this, "set_grad").set_grad(grad);
}

void Tensor::set_data(const Tensor& other) const {
  const bool required = requires_grad();
  check<TypeError>(!required || other.is_inexact(), "set_data: {} has no gradients", other.dtype());
  const Tensor source = other.detach();
  Leaf& old = make_leaf(*this, "set_data");
  Tensor grad = old.grad();
  grad = grad.defined() && grad.sizes() == source.sizes()
             ? grad.detach().to(source.device(), source.dtype())
             : Tensor();

  // Graphs recorded so far describe the old elements, so they keep the old node.
  TensorImpl& self = impl();
  const auto old_node = Ref<Leaf>::share(&old);
  old.forget(self);
  self.history = {};
  self.assign_elements(source.impl());
  requires_grad_(required);
  set_grad(grad);
  if (self.history) find_leaf(self)->take_extras(old);
}

void Tensor::backward(const Tensor& gradient, std::optional<bool> retain_graph,
                      bool create_graph) const {
  autograd::backward(TensorList(this, 1), {{gradient}, retain_graph, create_graph});
}

}  // namespace keyrail

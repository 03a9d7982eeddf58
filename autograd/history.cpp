// Ties tensors to nodes, and keeps a view and its base in step when either is written.
#include <keyrail/autograd/node.hpp>
#include <keyrail/autograd/pass_cache.hpp>
#include <keyrail/ops/functions.hpp>
#include <mutex>
#include <typeinfo>

#include "node_extras.hpp"

#include "views.hpp"

namespace keyrail::autograd {
namespace {

class ViewNode : public Node {
 public:
  explicit ViewNode(const TensorImpl& view) : view_(view), base_(*view.base) {}

  bool sign(Signature& signature) const override {
    signature.add(&typeid(*this));
    signature.add(view_);
    signature.add(base_);
    signature.add(2 * int64_t{view_.is_complex} + int64_t{base_.is_complex});
    return true;
  }

 protected:
  Window view_;
  Window base_;
};

/// Whatever chain of views made the tensor, as one step from the base.
class ViewRead final : public ViewNode {
 public:
  using ViewNode::ViewNode;

  std::string_view name() const override { return "a view"; }

  void apply(const Step& step) override {
    step.input_grads[0] = view_gradient(step.grads[0], base_, view_);
  }
};

/// The base after a write to its view. Edges: the base before, and the view after.
class ViewWrite final : public ViewNode {
 public:
  using ViewNode::ViewNode;

  std::string_view name() const override { return "a write to a view"; }

  void apply(const Step& step) override {
    const Tensor& grad = step.grads[0];
    const Tensor whole =
        empty_strided(base_.sizes, base_.strides, grad.dtype(), grad.device()).copy_(grad);
    const Tensor part = same_view(whole, base_, view_);
    if (step.wanted[1]) step.input_grads[1] = part.clone();
    if (step.wanted[0]) {
      part.zero_();
      step.input_grads[0] = whole;
    }
  }
};

bool is_stale(const TensorImpl& view) {
  return view.history_version.load(std::memory_order_acquire) != view.storage->version();
}

/// Threads that only read a view may all find it stale at once.
void rebuild_history(TensorImpl& view) {
  auto node = make_ref<ViewRead>(view);
  node->edges.push_back(edge_of(*view.base));
  node->add_output(view);
  Ref<History> history = std::move(node);  // after the swap the old one, freed outside the lock

  static constinit std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (!is_stale(view)) return;
  move_retained(view, {Ref<Node>::share(static_cast<Node*>(history.get()))});
  std::swap(view.history, history);
  view.history_output = 0;
  view.history_version.store(view.storage->version(), std::memory_order_release);
}

}  // namespace

Edge edge_of(TensorImpl& tensor) {
  if (!requires_grad(tensor)) return {};
  if (is_live_view(tensor) && is_stale(tensor)) rebuild_history(tensor);
  return {Ref<Node>::share(static_cast<Node*>(tensor.history.get())), tensor.history_output};
}

void set_history(TensorImpl& tensor, Edge edge) {
  if (tensor.history) move_retained(tensor, edge);
  tensor.history = std::move(edge.node);
  tensor.history_output = edge.output;
  tensor.history_version.store(tensor.storage->version(), std::memory_order_relaxed);
  tensor.keys |= KeySet(Key::kAutograd).bits();
}

void rewrite_history(TensorImpl& tensor, Edge edge) {
  if (!is_live_view(tensor)) return set_history(tensor, std::move(edge));
  auto node = make_ref<ViewWrite>(tensor);
  node->edges.push_back(edge_of(*tensor.base));
  node->edges.push_back(std::move(edge));
  node->add_output(*tensor.base);
  set_history(*tensor.base, {std::move(node)});
  // Its next use reads its history from the base.
  tensor.history_version.store(TensorImpl::kNoVersion, std::memory_order_relaxed);
}

}  // namespace keyrail::autograd

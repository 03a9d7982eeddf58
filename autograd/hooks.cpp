#include <algorithm>
#include <keyrail/core/check.hpp>
#include <keyrail/ops/ops.hpp>

#include "node_extras.hpp"

namespace keyrail::autograd {
namespace {

using Retained = Node::Extras::Retained;

Edge required_edge(const Tensor& tensor, std::string_view caller) {
  Edge edge = edge_of(tensor.impl());
  check(static_cast<bool>(edge.node), "{}: the tensor does not require grad", caller);
  return edge;
}

Node::Extras* extras_of(const TensorImpl& tensor) {
  return tensor.history ? static_cast<Node&>(*tensor.history).extras() : nullptr;
}

std::optional<Retained> take_retained(Node::Extras& extras, const TensorImpl& tensor) {
  const std::lock_guard lock(extras.mutex);
  const auto found = std::ranges::find(extras.retained, &tensor, &Retained::owner);
  if (found == extras.retained.end()) return std::nullopt;
  Retained taken = std::move(*found);
  extras.retained.erase(found);
  return taken;
}

void add_retained(Node& node, Retained retained) {
  Node::Extras& extras = node.make_extras();
  const std::lock_guard lock(extras.mutex);
  if (!std::ranges::contains(extras.retained, retained.owner, &Retained::owner))
    extras.retained.push_back(std::move(retained));
}

}  // namespace

// A gradient made with create_graph leads back here; dropping it with the tensor ends that cycle.
void Node::forget(const TensorImpl& tensor) noexcept {
  if (Extras* own = extras()) take_retained(*own, tensor);
}

HookHandle register_hook(const Tensor& tensor, std::function<Tensor(const Tensor&)> hook) {
  const Edge edge = required_edge(tensor, "register_hook");
  return edge.node->make_extras().on_tensors.add(
      [output = edge.output, hook = std::move(hook)](Tensors& grads) {
        Tensor replacement = grads[output].defined() ? hook(grads[output]) : Tensor();
        if (replacement.defined()) grads[output] = std::move(replacement);
      });
}

HookHandle register_post_accumulate_hook(const Tensor& leaf,
                                         std::function<void(const Tensor&)> hook) {
  const Edge edge = required_edge(leaf, "register_post_accumulate_hook");
  check(edge.node->is_leaf(), "register_post_accumulate_hook: the tensor is no leaf");
  return edge.node->make_extras().after_accumulation.add(std::move(hook));
}

HookHandle register_node_prehook(const Tensor& tensor, std::function<void(Tensors&)> hook) {
  return required_edge(tensor, "register_node_prehook")
      .node->make_extras()
      .before.add(std::move(hook));
}

HookHandle register_node_hook(const Tensor& tensor,
                              std::function<void(Tensors&, TensorList)> hook) {
  return required_edge(tensor, "register_node_hook").node->make_extras().after.add(std::move(hook));
}

void retain_grad(const Tensor& tensor) {
  const Edge edge = required_edge(tensor, "retain_grad");
  if (!edge.node->is_leaf()) add_retained(*edge.node, {&tensor.impl(), edge.output, {}});
}

void retain_gradients(Node::Extras& extras, TensorList grads) {
  std::vector<Tensor> replaced;  // freed outside the lock
  const std::lock_guard lock(extras.mutex);
  for (Retained& retained : extras.retained) {
    const Tensor& grad = grads[retained.output];
    if (!grad.defined()) continue;
    replaced.push_back(std::exchange(
        retained.grad, retained.grad.defined() ? retained.grad + grad : grad.clone()));
  }
}

Tensor retained_gradient(const TensorImpl& tensor) {
  Node::Extras* extras = extras_of(tensor);
  if (extras == nullptr) return {};
  const std::lock_guard lock(extras->mutex);
  const auto found = std::ranges::find(extras->retained, &tensor, &Retained::owner);
  return found != extras->retained.end() ? found->grad : Tensor();
}

void move_retained(const TensorImpl& tensor, const Edge& to) {
  Node::Extras* extras = extras_of(tensor);
  std::optional<Retained> retained =
      extras != nullptr ? take_retained(*extras, tensor) : std::nullopt;
  if (retained) add_retained(*to.node, {&tensor, to.output, std::move(retained->grad)});
}

}  // namespace keyrail::autograd

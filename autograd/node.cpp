#include <keyrail/autograd/autograd.hpp>
#include <keyrail/autograd/node.hpp>
#include <keyrail/core/check.hpp>

namespace keyrail::autograd {
namespace {

struct Graveyard {
  Node* first;
  bool is_being_cleared;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Graveyard graveyard{};

}  // namespace

void Node::destroy() noexcept {
  next_to_free_ = std::exchange(graveyard.first, this);
  if (std::exchange(graveyard.is_being_cleared, true)) return;
  while (graveyard.first != nullptr) {
    delete std::exchange(graveyard.first, graveyard.first->next_to_free_);
  }
  graveyard.is_being_cleared = false;
}

void register_hook(const Tensor& tensor, std::function<Tensor(const Tensor&)> hook) {
  const Edge edge = edge_of(tensor.impl());
  check(static_cast<bool>(edge.node), "register_hook: the tensor does not require grad");
  edge.node->hooks.push_back({edge.output, std::move(hook)});
}

}  // namespace keyrail::autograd

#include "node_extras.hpp"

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

Node::~Node() { delete extras(); }

Node::Extras& Node::make_extras() {
  if (extras() == nullptr) {
    Extras* none = nullptr;
    auto* made = new Extras();
    if (!extras_.compare_exchange_strong(none, made)) delete made;
  }
  return *extras();
}

Tensor Node::with_history(const Tensor& saved, Edge edge) {
  Tensor restored = saved.detach();
  restored.impl().tangents = saved.impl().tangents;
  set_history(restored.impl(), std::move(edge));
  return restored;
}

}  // namespace keyrail::autograd

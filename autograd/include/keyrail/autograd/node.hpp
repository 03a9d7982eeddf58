#pragma once

#include <functional>
#include <keyrail/autograd/saved_tensor.hpp>
#include <keyrail/core/batch.hpp>
#include <keyrail/dispatcher/keys.hpp>
#include <keyrail/ops/tensor.hpp>
#include <memory>

namespace keyrail::autograd {

class Node;
class Signature;

/// Where a tensor's gradient goes: one output of the node that made it. Null if it needs none.
struct Edge {
  Ref<Node> node;
  std::uint32_t output = 0;
};

/// One node's turn in a backward pass.
struct Step {
  TensorList grads;     ///< per output; some may be undefined, which means zero, but not all
  const bool* wanted;   ///< per edge
  Tensor* input_grads;  ///< per edge; the executor sums over broadcasts, and casts and moves
  bool is_recorded;     ///< this pass will itself be differentiated
};

/// An operation in the backward graph. It saves tensors without their history. A gradient that it
/// keeps may lead back to it, until `forget`.
class Node : public History {
 public:
  struct Output {
    Dims sizes;
    DType dtype;
    Device device;
    std::unique_ptr<const Axes> axes;  ///< null but under vmap
  };
  struct Extras;

  virtual std::string_view name() const = 0;
  virtual bool is_leaf() const { return false; }
  virtual void apply(const Step& step) = 0;
  virtual void release_saved() {}

  /// Adds all that decides which operators `apply` calls, but for the edges and outputs. False if
  /// that cannot be told.
  virtual bool sign(Signature& /*signature*/) const { return false; }

  /// For a leaf: whether its gradient costs no memory to speak of until it is applied.
  virtual bool can_wait() { return false; }

  /// Frees a chain of any length without recursion.
  void destroy() noexcept final;

  void forget(const TensorImpl& tensor) noexcept override;

  void add_output(const TensorImpl& tensor) {
    const Batch* batch = tensor.storage->batch();
    outputs.push_back({tensor.sizes, tensor.dtype, tensor.device,
                       batch != nullptr ? std::make_unique<const Axes>(batch->axes) : nullptr});
  }

  /// Null until a hook or the like needs them.
  Extras* extras() const { return extras_.load(std::memory_order_acquire); }
  Extras& make_extras();
  void take_extras(Node& other) { extras_ = other.extras_.exchange(nullptr); }

  SmallVector<Edge, 2> edges;
  SmallVector<Output, 1> outputs;

 protected:
  ~Node() override;

  /// A saved tensor, with `edge` as its history if that is not null. `role()` names it in an error.
  Tensor restore(const SavedTensor& saved, Edge edge, auto role) {
    lock_saved();
    SavedTensor copy = saved;
    unlock_saved();
    if (copy.fault() != SavedTensor::Fault::kNone) [[unlikely]]
      copy.fail(role());
    Tensor tensor = std::move(copy).unpack();
    return edge.node ? with_history(tensor, std::move(edge)) : tensor;
  }

  void let_go(SavedTensor& saved) {
    lock_saved();
    const SavedTensor freed_outside_the_lock = saved.release();
    unlock_saved();
  }

 private:
  // Passes on two threads may meet in a node.
  void lock_saved() {
    while (is_locked_.exchange(true, std::memory_order_acquire)) continue;
  }
  void unlock_saved() { is_locked_.store(false, std::memory_order_release); }
  static Tensor with_history(const Tensor& saved, Edge edge);

  std::atomic<bool> is_locked_ = false;
  std::atomic<Extras*> extras_ = nullptr;
  Node* next_to_free_ = nullptr;
};

/// In anomaly mode, notes where the program has called for the node.
void note_call_site(Node& node);

inline bool requires_grad(const TensorImpl& tensor) { return keys_of(tensor).has(Key::kAutograd); }

/// Brings a view's history up to date first, if its base has been written.
Edge edge_of(TensorImpl& tensor);

void set_history(TensorImpl& tensor, Edge edge);

/// After `edge`'s node has written `tensor` in place. A view hands the new history to its base.
void rewrite_history(TensorImpl& tensor, Edge edge);

/// Whether no one else can see the tensor's elements, so that they may be overwritten or kept.
inline bool is_disposable(const TensorImpl& tensor) {
  return tensor.is_unique() && tensor.storage->is_private() && !tensor.history;
}

}  // namespace keyrail::autograd

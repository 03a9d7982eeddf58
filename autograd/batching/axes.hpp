// Tensors that stand for many examples, and their plain forms.
#pragma once

#include <keyrail/core/batch.hpp>
#include <keyrail/dispatcher/keys.hpp>
#include <keyrail/ops/tensor.hpp>

namespace keyrail::autograd {

/// Those of the calls of vmap that this thread is in.
const Axes& active_axes();

Axis new_axis(int64_t size);

/// Tells the storages that this thread makes in a scope from older ones.
class [[nodiscard]] NewEpoch {
 public:
  NewEpoch();
  NewEpoch(const NewEpoch&) = delete;
  NewEpoch& operator=(const NewEpoch&) = delete;
  ~NewEpoch() { Storage::epoch = outer_; }

  bool has_made(const Storage& storage) const { return storage.birth() >= own_; }

 private:
  std::uint64_t own_;
  std::uint64_t outer_;
};

/// Makes `axes` the active ones, and lets operators take batched tensors.
class [[nodiscard]] BatchScope {
 public:
  explicit BatchScope(Axes axes);
  BatchScope(const BatchScope&) = delete;
  BatchScope& operator=(const BatchScope&) = delete;
  ~BatchScope();

 private:
  Axes outer_;
  NewEpoch epoch_;
  IncludeKey included_{Key::kBatch};
};

Span<Axis> axes_of(const TensorImpl& tensor);
bool contains(Span<Axis> axes, const Axis& axis);
void add_axes(Axes& axes, Span<Axis> more);

/// All examples as one plain tensor, with a leading dimension for each of `axes`.
Tensor examples_of(const TensorImpl& tensor, Span<Axis> axes);

/// The inverse, for a new tensor.
Tensor as_batch(const TensorImpl& examples, Span<Axis> axes);

/// Gives each example along `axes` its own copy of a storage that is about to be written.
void spread_over(const TensorImpl& tensor, Span<Axis> axes);

// Both share memory with `tensor`, and can be differentiated.

/// Turns dimension `dim` into the axis.
Tensor enter_batch(const Tensor& tensor, Axis axis, int64_t dim);

/// Turns the axis into dimension `dim`.
Tensor leave_batch(const Tensor& tensor, Axis axis, int64_t dim);

}  // namespace keyrail::autograd

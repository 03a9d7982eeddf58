#include "batching/axes.hpp"

#include <algorithm>
#include <keyrail/autograd/function.hpp>
#include <keyrail/core/check.hpp>
#include <keyrail/core/per_thread.hpp>
#include <keyrail/ops/ops.hpp>

namespace keyrail::autograd {
namespace {

constinit std::atomic<std::uint64_t> level_count = 0;

Axes& this_threads_axes() { return *PerThread<Axes>::get(); }

Tensor tensor_on(Ref<Storage> storage, const Geometry& geometry, const TensorImpl& like) {
  auto tensor =
      make_ref<TensorImpl>(geometry, element_count(geometry.sizes), like.dtype, like.device);
  tensor->storage = std::move(storage);
  return Tensor(std::move(tensor));
}

Dims axis_strides(const TensorImpl& examples, Span<Axis> axes) {
  Dims strides = IntList(examples.strides).first(axes.size());
  for (int64_t& stride : strides) stride *= examples.element_size;
  return strides;
}

int64_t in_elements(int64_t bytes, const TensorImpl& tensor) {
  check(bytes % tensor.element_size == 0,
        "under vmap, the examples of a complex view must be whole elements apart");
  return bytes / tensor.element_size;
}

Batch copy_of_batch(const TensorImpl& tensor) {
  const Batch* batch = tensor.storage->batch();
  return batch != nullptr ? *batch : Batch{{}, tensor.storage, {}, {}};
}

/// A tensor whose elements are `geometry` of each example.
Tensor tensor_in(Batch batch, const Geometry& geometry, const TensorImpl& like, int64_t bytes) {
  if (batch.axes.empty()) return tensor_on(std::move(batch.examples), geometry, like);
  return tensor_on(Storage::of_batch(like.device, std::move(batch), bytes), geometry, like);
}

Tensor with_axis(const TensorImpl& tensor, Axis axis, int64_t dim) {
  Batch batch = copy_of_batch(tensor);
  const std::size_t position = std::ranges::count_if(
      batch.axes, [&](const Axis& other) { return other.level < axis.level; });
  batch.axes.insert(position, axis);
  batch.strides.insert(position, tensor.strides[dim] * tensor.element_size);
  batch.is_shared = true;
  Geometry geometry = tensor;
  geometry.sizes.erase(dim);
  geometry.strides.erase(dim);
  return tensor_in(std::move(batch), geometry, tensor, tensor.storage->bytes());
}

Tensor without_axis(const TensorImpl& tensor, Axis axis, int64_t dim) {
  Batch batch = copy_of_batch(tensor);
  const std::size_t position = std::ranges::find(batch.axes, axis) - batch.axes.begin();
  Geometry geometry = tensor;
  geometry.sizes.insert(dim, axis.size);
  geometry.strides.insert(dim, in_elements(batch.strides[position], tensor));
  batch.axes.erase(position);
  batch.strides.erase(position);
  batch.is_shared = true;
  const int64_t bytes = batch.examples->bytes();
  return tensor_in(std::move(batch), geometry, tensor, bytes);
}

/// A storage that has crossed a boundary claims more than its last example has room for.
int64_t elements_per_example(const Storage& storage, int64_t element_size) {
  const int64_t claimed = storage.bytes() / element_size;
  const Batch* batch = storage.batch();
  if (batch == nullptr) return claimed;
  int64_t room = batch->examples->bytes() / element_size;
  for (std::size_t i = 0; i < batch->axes.size(); ++i) {
    if (batch->axes[i].size == 0) return claimed;
    room -= (batch->axes[i].size - 1) * batch->strides[i] / element_size;
  }
  return std::clamp<int64_t>(room, 0, claimed);
}

struct Crossing {
  Axis axis;
  int64_t dim;
  bool enters;

  Tensor apply(const Tensor& tensor) const {
    return enters ? enter_batch(tensor, axis, dim) : leave_batch(tensor, axis, dim);
  }
};

/// Both directions are linear, and each is the other's transpose.
Tensor cross(const Tensor& tensor, Crossing crossing) {
  static const auto* const function =
      new Function({.name = "vmap",
                    .forward = [](Context& context, TensorList inputs) -> Tensors {
                      const auto [axis, dim, enters] = std::any_cast<Crossing>(context.state);
                      return {(enters ? with_axis : without_axis)(inputs[0].impl(), axis, dim)};
                    },
                    .backward = [](const Context& context, TensorList grads) -> Tensors {
                      auto back = std::any_cast<Crossing>(context.state);
                      back.enters = !back.enters;
                      return {back.apply(grads[0])};
                    },
                    .tangent = [](const Context& context, TensorList tangents) -> Tensors {
                      return {std::any_cast<Crossing>(context.state).apply(tangents[0])};
                    }});
  return (*function)({tensor}, crossing)[0];
}

}  // namespace

const Axes& active_axes() { return this_threads_axes(); }

Axis new_axis(int64_t size) { return {++level_count, size}; }

NewEpoch::NewEpoch() : own_(++level_count), outer_(std::exchange(Storage::epoch, own_)) {}

BatchScope::BatchScope(Axes axes) : outer_(std::exchange(this_threads_axes(), std::move(axes))) {}
BatchScope::~BatchScope() { this_threads_axes() = std::move(outer_); }

Span<Axis> axes_of(const TensorImpl& tensor) {
  const Batch* batch = tensor.storage ? tensor.storage->batch() : nullptr;
  return batch != nullptr ? Span<Axis>(batch->axes) : Span<Axis>();
}

bool contains(Span<Axis> axes, const Axis& axis) { return std::ranges::contains(axes, axis); }

void add_axes(Axes& axes, Span<Axis> more) {
  for (const Axis& axis : more) {
    if (!contains(axes, axis)) axes.push_back(axis);
  }
  std::ranges::sort(axes, {}, &Axis::level);
}

Tensor examples_of(const TensorImpl& tensor, Span<Axis> axes) {
  const Batch* batch = tensor.storage->batch();
  const Span<Axis> own = axes_of(tensor);
  Geometry geometry{{}, {}, tensor.offset};
  for (const Axis& axis : axes) {
    const Axis* found = std::ranges::find(own, axis);
    geometry.sizes.push_back(axis.size);
    geometry.strides.push_back(
        found == own.end() ? 0 : in_elements(batch->strides[found - own.begin()], tensor));
  }
  geometry.sizes.append(tensor.sizes);
  geometry.strides.append(tensor.strides);
  Tensor examples =
      tensor_on(batch != nullptr ? batch->examples : tensor.storage, geometry, tensor);
  const int64_t room = examples.impl().storage->bytes() / tensor.element_size - tensor.offset;
  check(examples.numel() == 0 || extent_of(geometry.sizes, geometry.strides) <= room,
        "under vmap, the shape {} with strides {} leaves its storage", tensor.sizes,
        tensor.strides);
  return examples;
}

Tensor as_batch(const TensorImpl& examples, Span<Axis> axes) {
  const auto own = [&](IntList all) { return Dims(all.drop_first(axes.size())); };
  const Geometry geometry{own(examples.sizes), own(examples.strides), examples.offset};
  const int64_t extent = geometry.offset + extent_of(geometry.sizes, geometry.strides);
  return tensor_in({{}, examples.storage, axes, axis_strides(examples, axes)}, geometry, examples,
                   byte_count(extent, examples.dtype));
}

void spread_over(const TensorImpl& tensor, Span<Axis> axes) {
  Storage& storage = *tensor.storage;
  const Span<Axis> own = axes_of(tensor);
  if (own.size() == axes.size()) return;
  const Batch* batch = storage.batch();
  const bool is_shared = batch != nullptr && batch->is_shared && !batch->examples->is_private();
  for (const Axis& axis : axes) {
    check(contains(own, axis) ||
              (storage.birth() >= axis.level && !storage.is_exposed() && !is_shared),
          "under vmap, values that differ by example cannot be written to a tensor from outside");
  }
  const Geometry whole{{elements_per_example(storage, tensor.element_size)}, {1}};
  const Tensor old = examples_of(tensor_on(tensor.storage, whole, tensor).impl(), axes);
  const ExcludeKey plain[] = {ExcludeKey(Key::kTransform), ExcludeKey(Key::kAutograd),
                              ExcludeKey(Key::kBatch), ExcludeKey(Key::kMode)};
  const Tensor spread = empty(old.sizes(), old.dtype(), old.device());
  if (!storage.is_unused()) spread.copy_(old);
  storage.set_batch({{}, spread.impl().storage, axes, axis_strides(spread.impl(), axes)});
}

Tensor enter_batch(const Tensor& tensor, Axis axis, int64_t dim) {
  return cross(tensor, {axis, dim, true});
}

Tensor leave_batch(const Tensor& tensor, Axis axis, int64_t dim) {
  if (contains(axes_of(tensor.impl()), axis)) return cross(tensor, {axis, dim, false});
  Dims sizes = tensor.sizes();
  sizes.insert(dim, axis.size);
  return tensor.unsqueeze(dim).expand(sizes);
}

}  // namespace keyrail::autograd

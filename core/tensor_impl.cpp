#include <keyrail/core/check.hpp>
#include <keyrail/core/device_impl.hpp>
#include <keyrail/core/pending_work.hpp>
#include <keyrail/core/tensor_impl.hpp>
#include <tuple>

namespace keyrail {

Dims strides_like(const Geometry& model, IntList sizes) {
  return dense_strides(sizes, stride_order(model.sizes, {model.strides}));
}

Geometry geometry_of_parts(const Geometry& elements) {
  Geometry parts{join(elements.sizes, 2), elements.strides, 2 * elements.offset};
  for (int64_t& stride : parts.strides) stride *= 2;
  parts.strides.push_back(1);
  return parts;
}

TensorImpl::TensorImpl(const Geometry& geometry, int64_t numel, DType dtype, Device device)
    : Geometry(geometry),
      numel(numel),
      device(device),
      dtype(dtype),
      element_size(size_of(dtype)),
      keys(1ULL << device.impl().backend_id()) {}

Ref<TensorImpl> TensorImpl::allocate(IntList sizes, IntList strides, DType dtype, Device device) {
  auto tensor = make_ref<TensorImpl>(Geometry{sizes, strides}, element_count(sizes), dtype, device);
  const int64_t bytes = byte_count(extent_of(sizes, strides), dtype);
  const bool may_change_form = PendingWork::current != nullptr || Storage::epoch != 0;
  tensor->storage =
      may_change_form ? Storage::reserve(device, bytes) : Storage::allocate(device, bytes);
  return tensor;
}

Ref<TensorImpl> TensorImpl::alias(const Geometry& geometry, int64_t numel) const {
  auto tensor = make_ref<TensorImpl>(geometry, numel, dtype, device);
  tensor->storage = storage;
  return tensor;
}

void TensorImpl::assign_elements(const TensorImpl& other) {
  static_cast<Geometry&>(*this) = other;
  numel = other.numel;
  device = other.device;
  dtype = other.dtype;
  element_size = other.element_size;
  keys = other.keys;
  storage = other.storage;
  base = {};
}

void TensorImpl::swap(TensorImpl& other) noexcept {
  const auto fields = [](TensorImpl& x) {
    return std::tie(x.sizes, x.strides, x.offset, x.numel, x.device, x.dtype, x.element_size,
                    x.is_untracked_view, x.history_output, x.keys, x.storage, x.base, x.history,
                    x.tangents);
  };
  auto theirs = fields(other);
  fields(*this).swap(theirs);
  history_version = other.history_version.exchange(history_version);
}

void TensorImpl::destroy() noexcept {
  if (history) history->forget(*this);
  delete this;
}

int64_t byte_count(int64_t extent, DType dtype) {
  int64_t bytes = 0;
  check(!__builtin_mul_overflow(extent, size_of(dtype), &bytes),
        "{} elements of {} overflow a 64-bit byte count", extent, dtype);
  return bytes;
}

void TensorHandle::fail_undefined() { fail("the tensor is undefined"); }

int64_t TensorHandle::existing_dim(int64_t dim) const {
  check<IndexError>(!sizes().empty(), "a 0-dim tensor has no dimension {}", dim);
  return wrap_dim(dim, this->dim());
}

}  // namespace keyrail

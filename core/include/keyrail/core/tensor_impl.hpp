#pragma once

#include <keyrail/core/dims.hpp>
#include <keyrail/core/dtype.hpp>
#include <keyrail/core/storage.hpp>

namespace keyrail {

struct TensorImpl;

/// Where a tensor's elements lie in its storage, counted in elements.
struct Geometry {
  Dims sizes;
  Dims strides;
  int64_t offset = 0;
};

/// Strides without gaps for `sizes`, with the dimensions in the order that `model` has in memory.
Dims strides_like(const Geometry& model, IntList sizes);

/// Where the real and imaginary parts of complex elements lie, along a new last dimension.
Geometry geometry_of_parts(const Geometry& elements);

/// What autograd hangs on a tensor, without the core knowing its type.
class History : public Counted, public Pooled {
 public:
  virtual void destroy() noexcept = 0;

  /// Called when a tensor that points here dies.
  virtual void forget(const TensorImpl& /*tensor*/) noexcept {}

 protected:
  virtual ~History() = default;
};

/// A tensor's metadata, shared by all copies of its handle.
struct TensorImpl : Counted, Pooled, Geometry {
  /// A shape without storage. The caller vouches for `numel`.
  TensorImpl(const Geometry& geometry, int64_t numel, DType dtype, Device device);

  /// New, uninitialized elements. Refuses a shape that overflows.
  static Ref<TensorImpl> allocate(IntList sizes, IntList strides, DType dtype, Device device);

  /// Other elements of the same storage, unknown to autograd.
  Ref<TensorImpl> alias(const Geometry& geometry, int64_t numel) const;
  Ref<TensorImpl> alias() const { return alias(*this, numel); }

  /// Takes on the storage, layout, dtype, device and keys of `other`, and stops being a view.
  void assign_elements(const TensorImpl& other);

  /// Exchanges everything but the handles that point here.
  void swap(TensorImpl& other) noexcept;

  /// Where the first element is.
  kr_buffer buffer() const {
    const kr_buffer start = storage->buffer();
    return {start.handle, start.offset + offset * element_size};
  }

  void destroy() noexcept;

  int64_t numel;
  Device device;
  DType dtype;
  std::uint8_t element_size;
  bool is_untracked_view = false;  ///< made while grad was off, so its base is unknown
  std::uint32_t history_output = 0;
  std::uint64_t keys;    ///< the dispatcher gives them meaning; one is the backend's
  Ref<Storage> storage;  ///< null if the tensor is only a shape
  Ref<TensorImpl> base;  ///< for a view that autograd follows: the tensor that is no view
  Ref<History> history;
  Ref<History> tangents;  ///< in forward mode

  /// A view's history holds while its storage has this version.
  std::atomic<std::uint64_t> history_version = kNoVersion;
  static constexpr std::uint64_t kNoVersion = ~0ULL;
};

/// The bytes that `extent` elements take. Refuses an overflow.
int64_t byte_count(int64_t extent, DType dtype);

/// A tensor's metadata and identity without its operators, for the layers below them.
class TensorHandle {
 public:
  TensorHandle() = default;
  explicit TensorHandle(Ref<TensorImpl> impl) : impl_(std::move(impl)) {}

  bool defined() const { return static_cast<bool>(impl_); }
  bool is_same(const TensorHandle& other) const { return impl_.get() == other.impl_.get(); }

  IntList sizes() const { return impl().sizes; }
  IntList strides() const { return impl().strides; }
  int64_t dim() const { return static_cast<int64_t>(sizes().size()); }
  int64_t size(int64_t dim) const { return sizes()[existing_dim(dim)]; }
  int64_t stride(int64_t dim) const { return strides()[existing_dim(dim)]; }
  int64_t numel() const { return impl().numel; }
  int64_t storage_offset() const { return impl().offset; }
  int64_t element_size() const { return impl().element_size; }
  int64_t nbytes() const { return numel() * element_size(); }
  DType dtype() const { return impl().dtype; }
  Device device() const { return impl().device; }
  bool is_floating_point() const { return is_floating(dtype()); }
  bool is_complex() const { return keyrail::is_complex(dtype()); }
  bool is_inexact() const { return keyrail::is_inexact(dtype()); }
  bool is_contiguous() const { return keyrail::is_contiguous(sizes(), strides()); }

  /// Resolves a negative dimension. Unlike `wrap_dim` it refuses any of a 0-dim tensor.
  int64_t existing_dim(int64_t dim) const;

  TensorImpl& impl() const {
    if (!impl_) [[unlikely]]
      fail_undefined();
    return *impl_;
  }

 private:
  [[noreturn]] static void fail_undefined();

  Ref<TensorImpl> impl_;
};

}  // namespace keyrail

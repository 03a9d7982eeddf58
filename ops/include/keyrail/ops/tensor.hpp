#pragma once

#include <keyrail/core/error.hpp>
#include <keyrail/core/generator.hpp>
#include <keyrail/core/scalar.hpp>
#include <keyrail/core/tensor_impl.hpp>
#include <keyrail/ops/accessor.hpp>
#include <optional>
#include <string_view>
#include <tuple>
#include <vector>

namespace keyrail {

class Index;
class Tensor;
using TensorList = Span<Tensor>;

/// A handle: copies share the elements and the metadata, so `const` protects neither. One made by
/// default is undefined, and stands for an optional argument that is left out.
class Tensor : public TensorHandle {
 public:
  using List = SmallVector<Tensor, 4>;

  Tensor() = default;
  explicit Tensor(TensorHandle handle) : TensorHandle(std::move(handle)) {}
  explicit Tensor(Ref<TensorImpl> impl) : TensorHandle(std::move(impl)) {}
  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) noexcept = default;

  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & noexcept = default;

  /// Assigning to a temporary writes its elements, as in `x[0] = row`.
  const Tensor& operator=(const Tensor& source) && { return copy_(source); }
  const Tensor& operator=(Scalar value) && { return fill_(value); }

  /// The only element. An integer `T` must be able to hold it.
  Scalar item() const;
  template <class T>
  T item() const {
    const Scalar value = item();
    if constexpr (std::integral<T> && !std::same_as<T, bool>) {
      if (!value.fits<T>()) fail_item_does_not_fit(value);
    }
    return value.to<T>();
  }

  /// A copy of the elements in row-major order, converted to `T`, from any device.
  template <class T>
  std::vector<T> to_vector() const {
    using Element = std::conditional_t<std::is_same_v<T, bool>, unsigned char, T>;
    std::vector<Element> elements(numel());
    copy_to_host(elements.data(), dtype_of<T>());
    if constexpr (std::is_same_v<T, bool>) {
      return {elements.begin(), elements.end()};
    } else {
      return elements;
    }
  }

  /// The first element. `T` must match the dtype, and the device must have host memory.
  template <class T>
  T* data_ptr() const {
    return static_cast<T*>(host_pointer(dtype_of<T>(), dim()));
  }

  /// Element access as `a[i][j]`, on the terms of `data_ptr`. The tensor must outlive it.
  template <class T, int Rank>
  Accessor<T, Rank> accessor() const {
    return {static_cast<T*>(host_pointer(dtype_of<T>(), Rank)), sizes().data(), strides().data()};
  }

  Tensor operator[](int64_t index) const { return select(0, index); }

  /// `get_items` and `set_items` of <keyrail/ops/indexing.hpp>: `x.set({0, Slice{1, 3}, mask}, 0)`.
  Tensor get(Span<Index> subscripts) const;
  void set(Span<Index> subscripts, const Tensor& value) const;
  void set(Span<Index> subscripts, Scalar value) const;

  /// The same elements, without history.
  Tensor detach() const { return Tensor(impl().alias()); }

  // The autograd layer defines these.
  bool requires_grad() const;
  const Tensor& requires_grad_(bool requires_grad = true) const;
  bool is_leaf() const;

  /// What `backward` has accumulated for a leaf; undefined before that.
  Tensor grad() const;
  void set_grad(const Tensor& grad) const;

  /// Points a leaf, and every copy of its handle, at the elements of `other`.
  void set_data(const Tensor& other) const;

  /// Adds this tensor's gradient to each leaf's. `gradient` may be left out for one element.
  void backward(const Tensor& gradient = {}, std::optional<bool> retain_graph = {},
                bool create_graph = false) const;

#include <keyrail/ops/methods.inc>

 private:
  [[noreturn]] static void fail_item_does_not_fit(Scalar value);
  void* host_pointer(DType dtype, int64_t rank) const;
  void copy_to_host(void* target, DType dtype) const;
};

using Tensors = Tensor::List;

/// The `reduction` argument of the losses.
struct Reduction {
  enum : int64_t { kNone, kMean, kSum };
};

}  // namespace keyrail

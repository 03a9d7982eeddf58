#pragma once

#include <keyrail/ops/tensor.hpp>

namespace keyrail::autograd {

/// `set_data` can part a base from its views.
inline bool is_live_view(const TensorImpl& tensor) {
  return tensor.base && tensor.base->storage.get() == tensor.storage.get();
}

/// The tensor itself, if it is no view.
inline Tensor base_of(const Tensor& tensor) {
  return is_live_view(tensor.impl()) ? Tensor(tensor.impl().base) : tensor;
}

/// Which elements of a storage a tensor shows.
struct Window : Geometry {
  explicit Window(const TensorImpl& tensor)
      : Geometry(tensor), is_complex(keyrail::is_complex(tensor.dtype)) {}

  /// In real elements, where one window is complex and the other is not.
  Geometry beside(const Window& other) const {
    return is_complex && !other.is_complex ? geometry_of_parts(*this) : Geometry(*this);
  }

  bool is_complex;
};

/// The view of `whole`, which has the strides of `base`, that `view` is of `base`.
Tensor same_view(const Tensor& whole, const Window& base, const Window& view);

/// The gradient of `base` for that of its view.
Tensor view_gradient(const Tensor& grad, const Window& base, const Window& view);

}  // namespace keyrail::autograd

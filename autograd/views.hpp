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

}  // namespace keyrail::autograd

// Between the dispatcher's arguments and those of the plugin ABI.
#pragma once

#include <keyrail/sdk/plugin.h>

#include <keyrail/dispatcher/arg.hpp>
#include <keyrail/ops/tensor.hpp>

namespace keyrail::autograd {

/// Borrowed; null for an undefined tensor.
inline kr_tensor* to_abi(const TensorHandle& tensor) {
  return tensor.defined() ? reinterpret_cast<kr_tensor*>(&tensor.impl()) : nullptr;
}

/// Takes over the plugin's reference.
inline Tensor adopt(kr_tensor* tensor) {
  return Tensor(Ref<TensorImpl>::adopt(reinterpret_cast<TensorImpl*>(tensor)));
}

/// Lists of tensors, devices and generators become NONE.
kr_value to_abi(const Arg& arg);

void add_tensor_functions(kr_host& table);

}  // namespace keyrail::autograd

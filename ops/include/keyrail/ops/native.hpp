// For launching a kernel of your own on a tensor's memory.
#pragma once

#include <keyrail/ops/tensor.hpp>

namespace keyrail {

/// What the handles are is the backend's to say; with host memory, `buffer.handle` is an address.
struct NativeView {
  kr_buffer buffer;  ///< of the first element; valid as long as the tensor's storage
  void* queue;       ///< work put here runs in order with Keyrail's; null if the device has none
};

enum class Access { kRead, kWrite };

/// kWrite tells autograd that the values change.
NativeView native_view(const Tensor& tensor, Access access);

}  // namespace keyrail

// A native kernel. It is prepared once per set of shapes and types, and launched many times.
#include <algorithm>
#include <backend_stubs.hpp>

#include "reference/memory.hpp"

namespace scaffold_backend {

sdk::KernelPtr Kernels::relu(sdk::Device& /*device*/, sdk::Tensor self, sdk::Output result) {
  // Decline what the kernel does not handle, and the host takes another route. A result is dense,
  // so an input with the same strides is too.
  if (self.dtype != KR_FLOAT32 || !std::ranges::equal(self.strides, result.strides)) return nullptr;

  return sdk::make_kernel(
      [from = self.slot, to = result.slot, count = self.numel()](sdk::Launch launch) {
        const auto* x = reinterpret_cast<const float*>(reference::locate(launch.buffer(from)));
        auto* y = reinterpret_cast<float*>(reference::locate(launch.buffer(to)));
        for (std::int64_t i = 0; i < count; ++i) y[i] = x[i] < 0 ? 0 : x[i];  // keeps NaN
      });
}

}  // namespace scaffold_backend

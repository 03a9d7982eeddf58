#include <keyrail/core/check.hpp>
#include <keyrail/ops/native.hpp>
#include <keyrail/plugins/plugin_device.hpp>

namespace keyrail {

NativeView native_view(const Tensor& tensor, Access access) {
  const PluginDevice& device = PluginDevice::of(tensor.device());
  tensor.impl().storage->expose();
  NativeView view{tensor.impl().buffer(), nullptr};
  if (const auto expose = device.table().expose) {
    const kr_status status = expose(device.handle(), nullptr, &view.buffer, &view.queue);
    if (status.code != KR_OK) raise(status);
  } else {
    check<Error>(device.has_host_memory(), "native_view: {} does not expose its buffers",
                 tensor.device());
  }
  if (access == Access::kWrite) tensor.impl().storage->bump_version();
  return view;
}

}  // namespace keyrail

// The host's side of the plugin ABI.
#pragma once

#include <keyrail/sdk/plugin.h>

#include <keyrail/core/device_impl.hpp>
#include <memory>
#include <string_view>

namespace keyrail {

/// Throws the exception that stands for a failed status.
[[noreturn]] void raise(kr_status status);

inline void raise_if_failed(kr_status status) {
  if (status.code != KR_OK) [[unlikely]]
    raise(status);
}

/// A prepared kernel, or none if the backend declined.
class Kernel {
 public:
  Kernel() = default;

  explicit operator bool() const { return launch_ != nullptr; }

  void launch(const kr_buffer* buffers, const kr_scalar* scalars) const {
    if (scratch_bytes_ > 0) return launch_with_scratch(buffers, scalars);
    launch(buffers, scalars, {});
  }

  /// With the caller's own scratch memory.
  void launch(const kr_buffer* buffers, const kr_scalar* scalars, kr_buffer scratch) const {
    const kr_launch arguments{sizeof(kr_launch), buffers, scalars, scratch};
    raise_if_failed(launch_(handle_.get(), nullptr, &arguments));
  }

  std::int64_t scratch_bytes() const { return scratch_bytes_; }
  void* handle() const { return handle_.get(); }

 private:
  friend class PluginDevice;

  void launch_with_scratch(const kr_buffer* buffers, const kr_scalar* scalars) const;

  std::unique_ptr<void, void (*)(void*)> handle_{nullptr, nullptr};
  decltype(kr_backend::launch) launch_ = nullptr;
  std::int64_t scratch_bytes_ = 0;
  DeviceImpl* device_ = nullptr;
};

/// A device that a plugin has opened. Every Device is one.
class PluginDevice final : public DeviceImpl {
 public:
  PluginDevice(std::string backend, int backend_id, int index, const kr_backend& table,
               const kr_device_info& info, void* handle);

  static PluginDevice& of(Device device) { return static_cast<PluginDevice&>(device.impl()); }

  const kr_backend& table() const { return table_; }
  const kr_device_info& info() const { return info_; }

  /// What the plugin's `open_device` gave.
  void* handle() const { return handle_; }

  /// Declines, without asking the plugin, a dtype or opcode that the device has not declared.
  Kernel prepare(const kr_primitive& primitive);
  Kernel prepare(const kr_call& call);
  Kernel prepare(const kr_plan& plan);

  bool claims_dtypes_of(const kr_primitive& primitive) const;

  /// Whether the backend lists a kernel of its own for this operator.
  bool has_operator(std::string_view name) const;

  void* allocate(std::int64_t bytes) override;
  void deallocate(void* handle, std::int64_t bytes) noexcept override;
  void upload(kr_buffer target, const void* source, std::int64_t bytes) override;
  void download(void* target, kr_buffer source, std::int64_t bytes) override;
  void synchronize() override;

 private:
  Kernel adopt(kr_status status, const kr_prepared& prepared);

  kr_backend table_;  ///< a full-sized copy: what an older plugin lacks is null
  kr_device_info info_;
  void* handle_;
};

}  // namespace keyrail

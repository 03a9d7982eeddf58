#pragma once

#include <keyrail/sdk/kernel.h>

#include <cstdint>
#include <keyrail/core/device.hpp>
#include <memory>
#include <string>

namespace keyrail {

class Allocator;

/// As many backends as there are backend keys.
inline constexpr int kMaxBackends = 48;

/// What the core needs of a device. The plugin layer implements it; every function may throw.
class DeviceImpl {
 public:
  /// `backend_id` is below kMaxBackends and shared by the devices of one backend.
  DeviceImpl(std::string backend, int backend_id, int index, bool host_memory);
  virtual ~DeviceImpl();

  const std::string& backend() const { return backend_; }
  int backend_id() const { return backend_id_; }
  int index() const { return index_; }
  bool has_host_memory() const { return host_memory_; }
  Allocator& allocator() const { return *allocator_; }

  /// Throws OutOfMemoryError if the device is full.
  virtual void* allocate(std::int64_t bytes) = 0;
  virtual void deallocate(void* handle, std::int64_t bytes) noexcept = 0;
  virtual void upload(kr_buffer target, const void* source, std::int64_t bytes) = 0;
  virtual void download(void* target, kr_buffer source, std::int64_t bytes) = 0;
  virtual void synchronize() = 0;

 private:
  std::string backend_;
  int backend_id_;
  int index_;
  bool host_memory_;
  std::unique_ptr<Allocator> allocator_;
};

/// The address of a buffer on a device that has host memory.
inline char* host_address(kr_buffer buffer) {
  return static_cast<char*>(buffer.handle) + buffer.offset;
}

/// Copies between any two devices.
void copy_bytes(Device target_device, kr_buffer target, Device source_device, kr_buffer source,
                std::int64_t bytes);

}  // namespace keyrail

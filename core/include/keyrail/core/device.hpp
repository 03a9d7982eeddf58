#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace keyrail {

class DeviceImpl;

/// An open device. Cheap to copy, and valid as long as the process.
class Device {
 public:
  explicit Device(DeviceImpl& impl) : impl_(&impl) {}

  /// "cpu", "opencl:1" or "auto", in any letter case. The plugin layer defines this, and loads the
  /// plugin on first use.
  Device(std::string_view name);
  Device(const char* name) : Device(std::string_view(name)) {}
  Device(const std::string& name) : Device(std::string_view(name)) {}
  Device(std::nullptr_t) = delete;  // or `x.to(0)` would read a null name

  std::string_view backend() const;
  int index() const;

  /// Whether the host may use pointers into this device's memory.
  bool has_host_memory() const;

  /// Waits for all queued work, and throws what it raised.
  void synchronize() const;

  DeviceImpl& impl() const { return *impl_; }
  friend bool operator==(Device a, Device b) { return a.impl_ == b.impl_; }

 private:
  DeviceImpl* impl_;
};

/// "cpu" for a backend's first device, "opencl:1" for a later one.
std::string to_string(Device device);

struct MemoryStats {
  std::int64_t allocated_bytes;       ///< held by tensors now
  std::int64_t peak_allocated_bytes;  ///< counts small blocks that threads keep at hand, too
  std::int64_t reserved_bytes;        ///< held from the backend now
  std::int64_t backend_allocations;   ///< how often the backend was asked
};

MemoryStats memory_stats(Device device);
void reset_peak_memory(Device device);

/// Gives unused memory back to the backend.
void empty_cache(Device device);

}  // namespace keyrail

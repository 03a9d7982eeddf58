#include <algorithm>
#include <keyrail/core/device_impl.hpp>
#include <keyrail/core/pending_work.hpp>
#include <vector>

#include "allocator.hpp"

namespace keyrail {

DeviceImpl::DeviceImpl(std::string backend, int backend_id, int index, bool host_memory)
    : backend_(std::move(backend)),
      backend_id_(backend_id),
      index_(index),
      host_memory_(host_memory),
      allocator_(std::make_unique<Allocator>(*this)) {}

DeviceImpl::~DeviceImpl() = default;

std::string_view Device::backend() const { return impl_->backend(); }
int Device::index() const { return impl_->index(); }
bool Device::has_host_memory() const { return impl_->has_host_memory(); }

void Device::synchronize() const {
  if (PendingWork::current != nullptr) PendingWork::current->finish("a device was synchronized");
  impl_->synchronize();
}

std::string to_string(Device device) {
  const std::string& backend = device.impl().backend();
  return device.index() == 0 ? backend : backend + ":" + std::to_string(device.index());
}

MemoryStats memory_stats(Device device) { return device.impl().allocator().stats(); }
void reset_peak_memory(Device device) { device.impl().allocator().reset_peak(); }
void empty_cache(Device device) { device.impl().allocator().empty_cache(); }

void copy_bytes(Device target_device, kr_buffer target, Device source_device, kr_buffer source,
                int64_t bytes) {
  if (bytes == 0) return;
  if (source_device.has_host_memory()) {
    return target_device.impl().upload(target, host_address(source), bytes);
  }
  if (target_device.has_host_memory()) {
    return source_device.impl().download(host_address(target), source, bytes);
  }
  std::vector<char> staging(std::min<int64_t>(bytes, 16 << 20));
  for (int64_t done = 0; done < bytes; done += std::ssize(staging)) {
    const int64_t part = std::min<int64_t>(bytes - done, std::ssize(staging));
    source_device.impl().download(staging.data(), {source.handle, source.offset + done}, part);
    target_device.impl().upload({target.handle, target.offset + done}, staging.data(), part);
  }
}

}  // namespace keyrail

#pragma once

#include "adapter.hpp"

namespace keyrail::vulkan {

enum class Use {
  kTensors,  ///< on the device, where the host may not reach
  kUpload,   ///< the host writes it
  kReadback  ///< the host reads it
};

/// A buffer with memory of its own.
class Buffer {
 public:
  Buffer(const Adapter& adapter, VkDevice device, int64_t bytes, Use use);

  VkBuffer handle() const { return buffer_.get(); }
  VkDeviceAddress address() const { return address_; }

  /// Coherent with the device. Null for tensors.
  char* mapped() const { return static_cast<char*>(mapped_); }

 private:
  Owned<VkDeviceMemory, vkFreeMemory> memory_;
  Owned<VkBuffer, vkDestroyBuffer> buffer_;
  VkDeviceAddress address_;
  void* mapped_ = nullptr;
};

}  // namespace keyrail::vulkan

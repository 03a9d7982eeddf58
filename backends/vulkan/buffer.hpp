#pragma once

#include <cstdlib>

#include "adapter.hpp"

namespace keyrail::vulkan {

enum class Use {
  kTensors,  ///< on the device, where the host may not reach
  kUpload,   ///< the host writes it
  kReadback  ///< the host reads it
};

/// A run of device addresses with memory of its own. It is one VkBuffer, unless it is too large
/// for that and the device can join several.
class Buffer {
 public:
  struct Place {
    VkBuffer handle;
    VkDeviceSize offset;
    VkDeviceSize room;  ///< from there to the end of a full piece
  };

  Buffer(const Adapter& adapter, VkDevice device, int64_t bytes, Use use);

  Place at(VkDeviceSize offset) const;
  VkDeviceAddress address() const { return pieces_.front().address; }

  /// Coherent with the device. Null for tensors.
  char* mapped() const { return static_cast<char*>(mapped_); }

 private:
  struct Piece {
    /// Takes the memory at `imported`, if that is not null.
    Piece(const Adapter& adapter, VkDevice device, VkDeviceSize bytes, Use use, void* imported);

    Owned<VkDeviceMemory, vkFreeMemory> memory;
    Owned<VkBuffer, vkDestroyBuffer> buffer;
    VkDeviceAddress address;
  };

  void join_host_memory(const Adapter& adapter, VkDevice device, VkDeviceSize bytes);

  std::unique_ptr<char, void (*)(void*)> host_memory_{nullptr, std::free};
  std::vector<Piece> pieces_;
  VkDeviceSize piece_bytes_;
  void* mapped_ = nullptr;
};

void record_copy(VkCommandBuffer commands, const Buffer& source, VkDeviceSize from,
                 const Buffer& target, VkDeviceSize to, VkDeviceSize bytes);

}  // namespace keyrail::vulkan

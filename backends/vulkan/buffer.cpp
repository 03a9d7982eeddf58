#include "buffer.hpp"

#include <keyrail/sdk/error.hpp>

namespace keyrail::vulkan {
namespace {

/// Drivers list the plainest and fastest types first, so the first that fits is the one to take.
std::uint32_t memory_type_for(const Adapter& adapter, const VkMemoryRequirements& needs, Use use) {
  const VkMemoryPropertyFlags required =
      use == Use::kTensors
          ? VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
          : VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  const VkMemoryPropertyFlags preferred =
      use == Use::kReadback ? VK_MEMORY_PROPERTY_HOST_CACHED_BIT : 0;
  for (const VkMemoryPropertyFlags wanted : {required | preferred, required}) {
    for (std::uint32_t i = 0; i < adapter.memory.memoryTypeCount; ++i) {
      const VkMemoryType& type = adapter.memory.memoryTypes[i];
      if ((needs.memoryTypeBits >> i & 1) != 0 && (type.propertyFlags & wanted) == wanted &&
          needs.size <= adapter.memory.memoryHeaps[type.heapIndex].size)
        return i;
    }
  }
  throw std::bad_alloc();
}

}  // namespace

Buffer::Buffer(const Adapter& adapter, VkDevice device, int64_t bytes, Use use) {
  const auto size = static_cast<VkDeviceSize>(bytes);
  if (size > adapter.largest_buffer) throw std::bad_alloc();
  buffer_ = create<vkDestroyBuffer>(
      "vkCreateBuffer", vkCreateBuffer, device,
      {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
       .size = size,
       .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT});

  VkMemoryRequirements needs{};
  vkGetBufferMemoryRequirements(device, handle(), &needs);
  const VkMemoryAllocateFlagsInfo flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                        .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  memory_ = create<vkFreeMemory>("vkAllocateMemory", vkAllocateMemory, device,
                                 {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size,
                                  memory_type_for(adapter, needs, use)});
  check(vkBindBufferMemory(device, handle(), memory_.get(), 0), "vkBindBufferMemory");

  const VkBufferDeviceAddressInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                       .buffer = handle()};
  address_ = vkGetBufferDeviceAddress(device, &info);
  if (use != Use::kTensors)
    check(vkMapMemory(device, memory_.get(), 0, VK_WHOLE_SIZE, 0, &mapped_), "vkMapMemory");
}

}  // namespace keyrail::vulkan

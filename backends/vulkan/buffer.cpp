#include "buffer.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <bitset>

namespace keyrail::vulkan {
namespace {

constexpr auto kHostMemory = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;

/// What the memory should be like, and what will do otherwise.
std::array<VkMemoryPropertyFlags, 2> wishes_for(const Adapter& adapter, Use use) {
  constexpr VkMemoryPropertyFlags kLocal = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  constexpr VkMemoryPropertyFlags kMapped =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  if (use == Use::kUpload) return {kMapped, kMapped};
  if (use == Use::kReadback) return {kMapped | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, kMapped};
  // An integrated GPU's local heap may be a small part of the same RAM.
  return {kLocal, adapter.is_discrete() ? kLocal : 0};
}

/// Drivers list the plainest and fastest types first, so each heap is asked for its first that
/// fits.
Owned<VkDeviceMemory, vkFreeMemory> allocate(const Adapter& adapter, VkDevice device,
                                             const VkMemoryRequirements& needs, Use use,
                                             const void* extension) {
  const VkMemoryAllocateFlagsInfo flags{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, extension,
                                        VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  std::bitset<VK_MAX_MEMORY_HEAPS> is_full;
  for (const VkMemoryPropertyFlags wanted : wishes_for(adapter, use)) {
    for (std::uint32_t i = 0; i < adapter.memory.memoryTypeCount; ++i) {
      const auto [properties, heap] = adapter.memory.memoryTypes[i];
      if ((needs.memoryTypeBits >> i & 1) == 0 || (properties & wanted) != wanted ||
          is_full[heap] || needs.size > adapter.memory.memoryHeaps[heap].size)
        continue;
      const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size,
                                      i};
      VkDeviceMemory memory = nullptr;
      const VkResult result = vkAllocateMemory(device, &info, nullptr, &memory);
      is_full[heap] = result == VK_ERROR_OUT_OF_DEVICE_MEMORY;
      if (is_full[heap]) continue;
      check(result, "vkAllocateMemory");
      return {memory, {device}};
    }
  }
  throw std::bad_alloc();
}

std::uint32_t types_that_import(VkDevice device, const void* memory) {
  constexpr const char* kName = "vkGetMemoryHostPointerPropertiesEXT";
  const auto ask =
      reinterpret_cast<PFN_vkGetMemoryHostPointerPropertiesEXT>(vkGetDeviceProcAddr(device, kName));
  VkMemoryHostPointerPropertiesEXT answer{VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT};
  check(ask(device, kHostMemory, memory, &answer), kName);
  return answer.memoryTypeBits;
}

}  // namespace

Buffer::Piece::Piece(const Adapter& adapter, VkDevice device, VkDeviceSize bytes, Use use,
                     void* imported) {
  const VkExternalMemoryBufferCreateInfo external{
      .sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, .handleTypes = kHostMemory};
  buffer = create<vkDestroyBuffer>(
      "vkCreateBuffer", vkCreateBuffer, device,
      {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
       .pNext = imported != nullptr ? &external : nullptr,
       .size = bytes,
       .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT});

  VkMemoryRequirements needs{};
  vkGetBufferMemoryRequirements(device, buffer.get(), &needs);
  const VkImportMemoryHostPointerInfoEXT source{
      VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, nullptr, kHostMemory, imported};
  if (imported != nullptr) needs.memoryTypeBits &= types_that_import(device, imported);
  memory = allocate(adapter, device, needs, use, imported != nullptr ? &source : nullptr);
  check(vkBindBufferMemory(device, buffer.get(), memory.get(), 0), "vkBindBufferMemory");

  const VkBufferDeviceAddressInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                       .buffer = buffer.get()};
  address = vkGetBufferDeviceAddress(device, &info);
}

Buffer::Buffer(const Adapter& adapter, VkDevice device, int64_t bytes, Use use)
    : piece_bytes_(bytes) {
  if (piece_bytes_ > adapter.largest_buffer) {
    join_host_memory(adapter, device, bytes);
    return;
  }
  const Piece& piece = pieces_.emplace_back(adapter, device, bytes, use, nullptr);
  if (use != Use::kTensors)
    check(vkMapMemory(device, piece.memory.get(), 0, VK_WHOLE_SIZE, 0, &mapped_), "vkMapMemory");
}

// Kernels see addresses only, so neighbouring buffers serve them as one.
void Buffer::join_host_memory(const Adapter& adapter, VkDevice device, VkDeviceSize bytes) {
  const VkDeviceSize alignment = adapter.import_alignment;
  if (alignment == 0) throw std::bad_alloc();
  bytes = (bytes + alignment - 1) / alignment * alignment;
  host_memory_.reset(static_cast<char*>(std::aligned_alloc(alignment, bytes)));
  if (!host_memory_) throw std::bad_alloc();
  piece_bytes_ = std::bit_floor(adapter.largest_buffer - 1);
  for (VkDeviceSize done = 0; done < bytes; done += piece_bytes_) {
    pieces_.emplace_back(adapter, device, std::min(piece_bytes_, bytes - done), Use::kTensors,
                         host_memory_.get() + done);
    if (pieces_.back().address != address() + done) throw std::bad_alloc();
  }
}

Buffer::Place Buffer::at(VkDeviceSize offset) const {
  // An empty tensor may lie at the very end.
  const VkDeviceSize index = std::min<VkDeviceSize>(offset / piece_bytes_, pieces_.size() - 1);
  offset -= index * piece_bytes_;
  return {pieces_[index].buffer.get(), offset, piece_bytes_ - offset};
}

void record_copy(VkCommandBuffer commands, const Buffer& source, VkDeviceSize from,
                 const Buffer& target, VkDeviceSize to, VkDeviceSize bytes) {
  for (VkDeviceSize done = 0; done < bytes;) {
    const Buffer::Place in = source.at(from + done);
    const Buffer::Place out = target.at(to + done);
    const VkBufferCopy region{in.offset, out.offset, std::min({bytes - done, in.room, out.room})};
    vkCmdCopyBuffer(commands, in.handle, out.handle, 1, &region);
    done += region.size;
  }
}

}  // namespace keyrail::vulkan

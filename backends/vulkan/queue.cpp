#include "queue.hpp"

#include <cstring>

namespace keyrail::vulkan {
namespace {

// A batch is long enough to hide the cost of submitting it, and short enough that the device works
// while the host records the next.
constexpr int kMostCommands = 128;
constexpr std::uint64_t kMostTouchedBytes = 256 << 20;

constexpr int64_t kStagingAlignment = 16;

constexpr VkPipelineStageFlags kOwnStages =
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkPipelineStageFlags kAllStages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;

void record_barrier(VkCommandBuffer commands, VkPipelineStageFlags before,
                    VkPipelineStageFlags after) {
  const VkMemoryBarrier barrier{
      .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
      .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
      .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
  vkCmdPipelineBarrier(commands, before, after, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

}  // namespace

void record_own_barrier(VkCommandBuffer commands) {
  record_barrier(commands, kOwnStages, kOwnStages);
}

Queue::Batch::Batch(const Adapter& adapter, VkDevice device)
    : pool(create<vkDestroyCommandPool>("vkCreateCommandPool", vkCreateCommandPool, device,
                                        {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                         .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
                                         .queueFamilyIndex = adapter.queue_family})),
      staging(adapter, device, kStagingBytes, Use::kUpload) {
  const VkCommandBufferAllocateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                         .commandPool = pool.get(),
                                         .commandBufferCount = 1};
  check(vkAllocateCommandBuffers(device, &info, &commands), "vkAllocateCommandBuffers");
}

Queue::Queue(const Adapter& adapter, VkDevice device)
    : adapter_(adapter),
      device_(device),
      native_{adapter.handle, device, nullptr, adapter.queue_family} {
  vkGetDeviceQueue(device, adapter.queue_family, 0, &native_.queue);
  const VkSemaphoreTypeCreateInfo type{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                       .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  timeline_ = create<vkDestroySemaphore>("vkCreateSemaphore", vkCreateSemaphore, device,
                                         {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type});
}

Queue::Slot Queue::next(std::span<const Range> ranges, std::span<const std::byte> staged) {
  if (load_.commands == kMostCommands || load_.touched_bytes > kMostTouchedBytes ||
      load_.staged_bytes + std::ssize(staged) > kStagingBytes)
    flush();
  if (load_.commands == 0) begin_batch();
  const Batch& batch = *current();
  if (hazards_.admit(ranges)) record_own_barrier(batch.commands);

  const int64_t offset = load_.staged_bytes;
  if (!staged.empty()) std::memcpy(batch.staging.mapped() + offset, staged.data(), staged.size());
  load_.staged_bytes += (std::ssize(staged) + kStagingAlignment - 1) & -kStagingAlignment;
  for (const Range& range : ranges) load_.touched_bytes += range.end - range.begin;
  ++load_.commands;
  return {batch.commands, &batch.staging, static_cast<VkDeviceSize>(offset)};
}

// Once a device is lost, Vulkan may report success again.
void Queue::check_for_good(VkResult result, const char* function) {
  if (result < VK_SUCCESS) failure_ = result;
  check(result, function);
}

void Queue::begin_batch() {
  check(failure_, "earlier work");
  std::optional<Batch>& batch = current();
  if (batch) {
    wait(submitted_ + 1 - ring_.size());
    check(vkResetCommandPool(device_, batch->pool.get(), 0), "vkResetCommandPool");
  } else {
    batch.emplace(adapter_, device_);
  }
  const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  check(vkBeginCommandBuffer(batch->commands, &info), "vkBeginCommandBuffer");
  // An application may put work of its own between batches, so both ends have a full barrier.
  record_barrier(batch->commands, kAllStages, kOwnStages);
  hazards_.clear();
}

VkResult Queue::submit_batch() {
  VkCommandBuffer commands = current()->commands;
  record_barrier(commands, kOwnStages, kAllStages | VK_PIPELINE_STAGE_HOST_BIT);
  if (const VkResult ended = vkEndCommandBuffer(commands); ended != VK_SUCCESS) return ended;

  const std::uint64_t number = submitted_ + 1;
  VkSemaphore timeline = timeline_.get();
  const VkTimelineSemaphoreSubmitInfo values{
      .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
      .signalSemaphoreValueCount = 1,
      .pSignalSemaphoreValues = &number};
  const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .pNext = &values,
                          .commandBufferCount = 1,
                          .pCommandBuffers = &commands,
                          .signalSemaphoreCount = 1,
                          .pSignalSemaphores = &timeline};
  return vkQueueSubmit(native_.queue, 1, &info, nullptr);
}

std::uint64_t Queue::flush() {
  if (load_.commands > 0) {
    drain_.arm();
    load_ = {};
    check_for_good(submit_batch(), "vkQueueSubmit");
    ++submitted_;
  }
  check(failure_, "earlier work");
  return submitted_;
}

void Queue::wait(std::uint64_t batch) {
  if (batch <= done_) return;
  VkSemaphore timeline = timeline_.get();
  const VkSemaphoreWaitInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                 .semaphoreCount = 1,
                                 .pSemaphores = &timeline,
                                 .pValues = &batch};
  check_for_good(vkWaitSemaphores(device_, &info, UINT64_MAX), "vkWaitSemaphores");
  done_ = batch;
}

}  // namespace keyrail::vulkan

#pragma once

#include <array>
#include <atomic>
#include <optional>

#include "buffer.hpp"
#include "exit_drain.hpp"
#include "hazards.hpp"
#include "native_queue.hpp"

namespace keyrail::vulkan {

/// Orders kernels and copies after those that are recorded before it.
void record_own_barrier(VkCommandBuffer commands);

/// Gathers commands into batches, which it submits in a ring. Batch N sets a timeline semaphore to
/// N when it is done. Only the waits may run beside other calls.
class Queue {
 public:
  static constexpr int64_t kStagingBytes = 4 << 20;

  /// Where to record one command.
  struct Slot {
    VkCommandBuffer commands;
    const Buffer* staging;  ///< holds the bytes that go with it, until it has run
    VkDeviceSize offset;
  };

  /// It must last as long as the process.
  Queue(const Adapter& adapter, VkDevice device);

  NativeQueue* native() { return &native_; }

  /// Orders a command that touches `ranges` after those that it depends on.
  Slot next(std::span<const Range> ranges, std::span<const std::byte> staged = {});

  /// Submits what is recorded, and returns the number to wait for.
  std::uint64_t flush();
  void wait(std::uint64_t batch);

 private:
  struct Batch {
    Batch(const Adapter& adapter, VkDevice device);

    Owned<VkCommandPool, vkDestroyCommandPool> pool;
    VkCommandBuffer commands = nullptr;
    Buffer staging;
  };

  /// What the batch being recorded holds.
  struct Load {
    int commands = 0;
    int64_t staged_bytes = 0;
    std::uint64_t touched_bytes = 0;
  };

  std::optional<Batch>& current() { return ring_[submitted_ % ring_.size()]; }
  void begin_batch();
  VkResult submit_batch();
  void check_for_good(VkResult result, const char* function);

  const Adapter& adapter_;
  VkDevice device_;
  NativeQueue native_;
  Owned<VkSemaphore, vkDestroySemaphore> timeline_;
  std::array<std::optional<Batch>, 8> ring_;
  std::atomic<std::uint64_t> submitted_ = 0;
  std::atomic<std::uint64_t> done_ = 0;         ///< may lag behind the device
  std::atomic<VkResult> failure_ = VK_SUCCESS;  ///< stays, since some results are missing
  Load load_;
  Hazards hazards_;
  gpu::ExitDrain drain_{[this] { wait(submitted_); }};
};

}  // namespace keyrail::vulkan

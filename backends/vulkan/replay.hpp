#pragma once

#include "vulkan_device.hpp"

namespace keyrail::vulkan {

/// A captured plan as one command buffer that is recorded ahead. It is recorded again whenever a
/// launch shows it to be wrong, each time in a more general form, so that soon it no longer is.
class Replay final : public sdk::Kernel {
 public:
  /// What takes this thread's dispatches instead of the queue, or null.
  static thread_local Replay* collecting;

  Replay(Device& device, const kr_plan& plan);
  ~Replay() override;

  void launch(sdk::Launch launch) override;
  void collect(Pipeline& pipeline, int64_t groups, std::span<const Range> ranges,
               std::span<const gpu::Word> words);

 private:
  struct Command {
    Pipeline* pipeline = nullptr;
    int64_t groups = 0;
    std::vector<gpu::Word> words = {};
    bool follows_barrier = false;
    bool reads_block = false;  ///< its words have been seen to change, so they are not pushed
  };

  void collect_all(sdk::Launch launch);
  void record();

  Device& device_;
  std::vector<kr_plan_step> steps_;
  std::vector<Command> commands_;
  std::size_t collected_ = 0;
  Hazards hazards_;
  bool is_outdated_ = true;

  std::vector<gpu::Word> block_words_;  ///< of the commands that read the block, in turn
  std::unique_ptr<Buffer> block_;
  Owned<VkCommandPool, vkDestroyCommandPool> pool_;
  VkCommandBuffer recorded_ = nullptr;
  std::uint64_t last_batch_ = 0;  ///< that ran it
};

}  // namespace keyrail::vulkan

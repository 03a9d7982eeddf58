#include "replay.hpp"

#include <utility>

namespace keyrail::vulkan {
namespace {

/// A shader expects its words at a multiple of 16 bytes.
std::size_t padded(std::size_t words) { return (words + 3) / 4 * 4; }

}  // namespace

thread_local Replay* Replay::collecting = nullptr;

Replay::Replay(Device& device, const kr_plan& plan)
    : device_(device),
      steps_(plan.steps, plan.steps + plan.step_count),
      pool_(create<vkDestroyCommandPool>("vkCreateCommandPool", vkCreateCommandPool,
                                         device.handle(),
                                         {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .queueFamilyIndex = device.adapter().queue_family})) {
  const VkCommandBufferAllocateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                         .commandPool = pool_.get(),
                                         .level = VK_COMMAND_BUFFER_LEVEL_SECONDARY,
                                         .commandBufferCount = 1};
  check(vkAllocateCommandBuffers(device.handle(), &info, &recorded_), "vkAllocateCommandBuffers");
}

Replay::~Replay() {
  try {
    device_.wait(last_batch_);
  } catch (const std::exception&) {
    // A lost device runs nothing.
  }
}

void Replay::launch(sdk::Launch launch) {
  collect_all(launch);
  if (is_outdated_) record();
  if (block_) {
    device_.upload(nullptr, {block_.get(), 0}, block_words_.data(),
                   static_cast<int64_t>(std::span(block_words_).size_bytes()));
  }
  last_batch_ = device_.execute(recorded_);
}

void Replay::collect_all(sdk::Launch launch) {
  collected_ = 0;
  hazards_.clear();
  block_words_.clear();
  const std::unique_ptr<Replay, void (*)(Replay*)> for_this_scope(
      collecting = this, [](Replay* /*self*/) { collecting = nullptr; });
  for (const kr_plan_step& step : steps_) {
    const kr_launch own{sizeof own, launch.raw().buffers + step.first_buffer,
                        launch.raw().scalars + step.first_scalar,
                        step.scratch_buffer < 0 ? kr_buffer{} : launch.buffer(step.scratch_buffer)};
    static_cast<sdk::Kernel*>(step.kernel)->launch({own, nullptr});
  }
  is_outdated_ |= collected_ != commands_.size();
  commands_.resize(collected_);
}

void Replay::collect(Pipeline& pipeline, int64_t groups, std::span<const Range> ranges,
                     std::span<const gpu::Word> words) {
  if (collected_ == commands_.size()) commands_.emplace_back();
  Command& command = commands_[collected_++];
  if (command.pipeline != &pipeline || command.groups != groups) {
    command = {&pipeline,
               groups,
               {words.begin(), words.end()},
               command.follows_barrier,
               command.reads_block || device_.compiler().spills(pipeline)};
    is_outdated_ = true;
  } else if (!command.reads_block && !std::ranges::equal(words, command.words)) {
    command.reads_block = is_outdated_ = true;
  }
  if (command.follows_barrier) hazards_.clear();
  if (hazards_.admit(ranges)) command.follows_barrier = is_outdated_ = true;
  if (!command.reads_block) return;
  block_words_.append_range(words);
  block_words_.resize(padded(block_words_.size()));
}

void Replay::record() {
  device_.wait(last_batch_);
  block_.reset();
  if (!block_words_.empty()) {
    block_ = std::make_unique<Buffer>(device_.adapter(), device_.handle(),
                                      std::span(block_words_).size_bytes(), Use::kTensors);
  }
  check(vkResetCommandPool(device_.handle(), pool_.get(), 0), "vkResetCommandPool");
  const VkCommandBufferInheritanceInfo inherited{VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
  const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT,
                                      .pInheritanceInfo = &inherited};
  check(vkBeginCommandBuffer(recorded_, &info), "vkBeginCommandBuffer");
  VkDeviceAddress in_block = block_ ? block_->address() : 0;
  for (const Command& command : commands_) {
    if (command.follows_barrier) record_own_barrier(recorded_);
    const Shader& shader = device_.compiler().shader(*command.pipeline, !command.reads_block);
    device_.record_dispatch(recorded_, shader, command.groups, command.words, in_block);
    if (command.reads_block) in_block += padded(command.words.size()) * sizeof(gpu::Word);
  }
  check(vkEndCommandBuffer(recorded_), "vkEndCommandBuffer");
  is_outdated_ = false;
}

}  // namespace keyrail::vulkan

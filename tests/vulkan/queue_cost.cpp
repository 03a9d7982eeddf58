// Times queuing `a.add_(b)` on eight floats, in turns with the bare Vulkan calls that do the same.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <keyrail/keyrail.hpp>
#include <keyrail/ops/native.hpp>

#include "bare_add.h"
#include "vulkan/native_queue.hpp"

namespace {

namespace kr = keyrail;

constexpr int kCallsPerSubmission = 100;
constexpr int kTurns = 501;

class BareAdd {
 public:
  BareAdd(const kr::NativeView& target, const kr::NativeView& addend)
      : native_(*static_cast<const kr::vulkan::NativeQueue*>(target.queue)),
        addresses_{address_of(target), address_of(addend)} {
    build_pipeline();
    const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                       .queueFamilyIndex = native_.family};
    vkCreateCommandPool(native_.device, &pool, nullptr, &pool_);
    const VkCommandBufferAllocateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                           .commandPool = pool_,
                                           .commandBufferCount = 1};
    vkAllocateCommandBuffers(native_.device, &info, &commands_);
  }

  void submit() {
    constexpr VkPipelineStageFlags kStage = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                  VK_ACCESS_SHADER_WRITE_BIT,
                                  VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
    const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    vkResetCommandPool(native_.device, pool_, 0);
    vkBeginCommandBuffer(commands_, &begin);
    for (int i = 0; i < kCallsPerSubmission; ++i) {
      vkCmdPipelineBarrier(commands_, kStage, kStage, 0, 1, &barrier, 0, nullptr, 0, nullptr);
      vkCmdBindPipeline(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline_);
      vkCmdPushConstants(commands_, layout_, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof addresses_,
                         addresses_);
      vkCmdDispatch(commands_, 1, 1, 1);
    }
    vkEndCommandBuffer(commands_);
    const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            .commandBufferCount = 1,
                            .pCommandBuffers = &commands_};
    vkQueueSubmit(native_.queue, 1, &info, nullptr);
  }

  void wait() const { vkQueueWaitIdle(native_.queue); }

 private:
  VkDeviceAddress address_of(const kr::NativeView& view) const {
    const VkBufferDeviceAddressInfo info{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr,
                                         static_cast<VkBuffer>(view.buffer.handle)};
    return vkGetBufferDeviceAddress(native_.device, &info) + view.buffer.offset;
  }

  void build_pipeline() {
    const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof addresses_};
    const VkPipelineLayoutCreateInfo layout{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                            .pushConstantRangeCount = 1,
                                            .pPushConstantRanges = &range};
    vkCreatePipelineLayout(native_.device, &layout, nullptr, &layout_);
    const VkShaderModuleCreateInfo shader{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                          .codeSize = sizeof kBareAdd,
                                          .pCode = kBareAdd};
    VkComputePipelineCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .pName = "main"},
        .layout = layout_};
    vkCreateShaderModule(native_.device, &shader, nullptr, &info.stage.module);
    vkCreateComputePipelines(native_.device, nullptr, 1, &info, nullptr, &pipeline_);
  }

  kr::vulkan::NativeQueue native_;
  VkDeviceAddress addresses_[2];
  VkPipelineLayout layout_ = nullptr;
  VkPipeline pipeline_ = nullptr;
  VkCommandPool pool_ = nullptr;
  VkCommandBuffer commands_ = nullptr;
};

double nanoseconds_per_call(auto submit) {
  const auto start = std::chrono::steady_clock::now();
  submit();
  const std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
  return taken.count() / kCallsPerSubmission;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace

int main() {
  const kr::Device device("vulkan");
  const kr::Tensor a = kr::zeros({8}, kr::float32, device);
  const kr::Tensor b = kr::ones({8}, kr::float32, device);
  BareAdd bare(native_view(a, kr::Access::kWrite), native_view(b, kr::Access::kRead));
  std::vector<double> through_keyrail;
  std::vector<double> through_vulkan;
  for (int turn = 0; turn < kTurns; ++turn) {
    through_keyrail.push_back(nanoseconds_per_call([&] {
      for (int i = 0; i < kCallsPerSubmission; ++i) a.add_(b);
      native_view(a, kr::Access::kWrite);  // submits
    }));
    device.synchronize();
    through_vulkan.push_back(nanoseconds_per_call([&] { bare.submit(); }));
    bare.wait();
  }
  std::printf("Keyrail %.0f ns, bare Vulkan %.0f ns\n", median(through_keyrail),
              median(through_vulkan));
  return a[0].item<int>() == 2 * kTurns * kCallsPerSubmission ? 0 : 1;
}

#include <keyrail/keyrail.hpp>
#include <keyrail/ops/native.hpp>

#include "driver.hpp"
#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"
#include "support/process.hpp"
#include "vulkan/native_queue.hpp"

namespace keyrail::test {
namespace {

TEST(VulkanDevice, MovesMoreThanItsStagingHolds) {
  const Tensor host = arange(5'000'001, int64, Device("cpu"));
  EXPECT_TRUE((host.to(Device("vulkan")).to(Device("cpu")) == host).all().item<bool>());
}

TEST(VulkanDevice, WorksWithinSmallLimits) {
  in_fresh_process([](const ScratchFolder&) {
    driver.has_small_limits = true;
    const auto work = [](const Tensor& x) {
      const Tensor product = matmul(x, x.t()) + 1;
      return product.cumsum(1).sum({1}) + std::get<0>(product.sort(0))[5];
    };
    const Tensor host = randint(0, 4, {301, 67}, int64, Device("cpu"));
    const Tensor result = work(host.to(Device("vulkan"))).to(Device("cpu"));
    EXPECT_TRUE((result == work(host)).all().item<bool>());
    EXPECT_GT(driver.spilled_pushes, 0);
  });
}

TEST(VulkanDevice, IsLeftOutWithTheFeatureThatItLacks) {
  in_fresh_process([](const ScratchFolder&) {
    driver.hides_int64 = true;
    EXPECT_REFUSED(Device("vulkan"), "lacks shaderInt64");
  });
}

TEST(VulkanDevice, SurvivesRunningOutOfMemory) {
  const Device device("vulkan");
  const Tensor x = ones({2}, float32, device);
  EXPECT_THROW(empty({int64_t{1} << 45}, uint8, device), OutOfMemoryError);
  driver.allocation = VK_ERROR_OUT_OF_DEVICE_MEMORY;
  EXPECT_THROW(empty({500 << 20}, uint8, device), OutOfMemoryError);
  driver.allocation = VK_SUCCESS;
  EXPECT_TENSOR(x + x, {2, 2});
}

TEST(VulkanDevice, StaysLost) {
  in_fresh_process([](const ScratchFolder&) {
    const Tensor x = ones({1}, float32, Device("vulkan"));
    driver.submission = VK_ERROR_DEVICE_LOST;
    EXPECT_REFUSED(x.item<float>(), "the device is lost");
    driver.submission = VK_SUCCESS;
    EXPECT_REFUSED(x.item<float>(), "the device is lost");
  });
}

TEST(VulkanDevice, StaysLostThoughOnlyAWaitSaidSo) {
  in_fresh_process([](const ScratchFolder&) {
    const Tensor x = ones({1}, float32, Device("vulkan"));
    driver.wait = VK_ERROR_DEVICE_LOST;
    EXPECT_REFUSED(x.device().synchronize(), "the device is lost");
    driver.wait = VK_SUCCESS;
    EXPECT_REFUSED(x.device().synchronize(), "the device is lost");
    EXPECT_REFUSED(x.item<float>(), "the device is lost");
  });
}

TEST(VulkanDevice, RefusesAGroupSizeThatItsKernelsLack) {
  in_fresh_process([](const ScratchFolder&) {
    set_backend_option("vulkan", "group_size", "100");
    EXPECT_REFUSED(Device("vulkan"), "group_size must be auto, 64 or 256, not '100'");
  });
}

TEST(VulkanDevice, RunsAnApplicationsCommandsInOrder) {
  const Tensor x = ones({4}, int32, Device("vulkan"));
  const NativeView view = native_view(x.slice(0, 1, 3), Access::kWrite);
  const auto& native = *static_cast<const vulkan::NativeQueue*>(view.queue);

  const VkCommandPoolCreateInfo pool_info{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .queueFamilyIndex = native.family};
  VkCommandPool pool = nullptr;
  ASSERT_EQ(vkCreateCommandPool(native.device, &pool_info, nullptr, &pool), VK_SUCCESS);
  const VkCommandBufferAllocateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                         .commandPool = pool,
                                         .commandBufferCount = 1};
  VkCommandBuffer commands = nullptr;
  ASSERT_EQ(vkAllocateCommandBuffers(native.device, &info, &commands), VK_SUCCESS);
  const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  vkBeginCommandBuffer(commands, &begin);
  vkCmdFillBuffer(commands, static_cast<VkBuffer>(view.buffer.handle), view.buffer.offset, 8, 7);
  vkEndCommandBuffer(commands);
  const VkSubmitInfo submit{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            .commandBufferCount = 1,
                            .pCommandBuffers = &commands};
  ASSERT_EQ(vkQueueSubmit(native.queue, 1, &submit, nullptr), VK_SUCCESS);

  EXPECT_TENSOR(x + 1, {2, 8, 8, 2});
  vkDestroyCommandPool(native.device, pool, nullptr);
}

}  // namespace
}  // namespace keyrail::test

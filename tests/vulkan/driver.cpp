#include "driver.hpp"

#include <dlfcn.h>

using keyrail::test::driver;

#define REAL(function) reinterpret_cast<PFN_##function>(dlsym(RTLD_NEXT, #function))

void vkGetPhysicalDeviceFeatures2(VkPhysicalDevice device, VkPhysicalDeviceFeatures2* features) {
  REAL(vkGetPhysicalDeviceFeatures2)(device, features);
  if (driver.hides_int64) features->features.shaderInt64 = VK_FALSE;
}

void vkGetPhysicalDeviceProperties(VkPhysicalDevice device,
                                   VkPhysicalDeviceProperties* properties) {
  REAL(vkGetPhysicalDeviceProperties)(device, properties);
  if (!driver.has_small_limits) return;
  properties->limits.maxComputeWorkGroupCount[0] = 7;
  properties->limits.maxComputeWorkGroupInvocations = 128;
  properties->limits.maxPushConstantsSize = 16;
}

VkResult vkAllocateMemory(VkDevice device, const VkMemoryAllocateInfo* info,
                          const VkAllocationCallbacks* allocator, VkDeviceMemory* memory) {
  if (driver.allocation != VK_SUCCESS) return driver.allocation;
  return REAL(vkAllocateMemory)(device, info, allocator, memory);
}

VkResult vkQueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo* infos, VkFence fence) {
  ++driver.submissions;
  if (driver.submission != VK_SUCCESS) return driver.submission;
  return REAL(vkQueueSubmit)(queue, count, infos, fence);
}

VkResult vkWaitSemaphores(VkDevice device, const VkSemaphoreWaitInfo* info, uint64_t timeout) {
  ++driver.waits;
  const VkResult result = REAL(vkWaitSemaphores)(device, info, timeout);
  return driver.wait != VK_SUCCESS ? driver.wait : result;
}

void vkCmdPipelineBarrier(VkCommandBuffer commands, VkPipelineStageFlags before,
                          VkPipelineStageFlags after, VkDependencyFlags flags, uint32_t count,
                          const VkMemoryBarrier* barriers, uint32_t buffer_count,
                          const VkBufferMemoryBarrier* buffers, uint32_t image_count,
                          const VkImageMemoryBarrier* images) {
  ++driver.barriers;
  const auto real = REAL(vkCmdPipelineBarrier);
  real(commands, before, after, flags, count, barriers, buffer_count, buffers, image_count, images);
}

void vkCmdPushConstants(VkCommandBuffer commands, VkPipelineLayout layout,
                        VkShaderStageFlags stages, uint32_t offset, uint32_t size,
                        const void* values) {
  if (offset > 0) ++driver.spilled_pushes;
  REAL(vkCmdPushConstants)(commands, layout, stages, offset, size, values);
}

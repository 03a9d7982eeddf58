#pragma once

#include <vulkan/vulkan.h>

namespace keyrail::vulkan {

/// What the `queue` of a native view points to. Vulkan cannot tell a queue's device, and without
/// that an application could record nothing to submit.
struct NativeQueue {
  VkPhysicalDevice physical_device;
  VkDevice device;
  VkQueue queue;
  uint32_t family;
};

}  // namespace keyrail::vulkan

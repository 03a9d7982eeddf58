// Stands between the plugin and Vulkan, to count its calls and to act a worse device.
#pragma once

#include <vulkan/vulkan.h>

#include <atomic>

namespace keyrail::test {

struct Driver {
  std::atomic<int> barriers = 0;
  std::atomic<int> submissions = 0;
  std::atomic<int> waits = 0;
  std::atomic<int> spilled_pushes = 0;

  VkResult allocation = VK_SUCCESS;
  VkResult submission = VK_SUCCESS;
  VkResult wait = VK_SUCCESS;

  // These two count only before the plugin starts.
  bool hides_int64 = false;
  bool has_small_limits = false;
};

inline Driver driver;

}  // namespace keyrail::test

#pragma once

#include <string>

#include "api.hpp"

namespace keyrail::vulkan {

/// A physical device, and what it can do.
struct Adapter {
  explicit Adapter(VkPhysicalDevice handle);

  bool is_gpu() const;
  bool is_discrete() const { return properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU; }
  std::string description() const;

  /// Changes with the device and its driver.
  std::string identity() const;

  /// The first thing that the kernels need and it lacks, or null.
  const char* missing_feature() const;

  /// A logical device with one queue of `queue_family`.
  VkDevice open() const;

  VkPhysicalDevice handle;
  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceVulkan12Properties properties12{};
  VkPhysicalDeviceMemoryProperties memory{};
  VkDeviceSize largest_buffer = 0;
  VkDeviceSize import_alignment = 0;  ///< of host memory, if tensors may lie there; otherwise 0
  std::uint32_t queue_family;
};

/// The usable ones, best first. Where there are none it throws, and says why.
std::vector<Adapter> find_adapters();

}  // namespace keyrail::vulkan

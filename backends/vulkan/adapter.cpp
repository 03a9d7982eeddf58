#include "adapter.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <keyrail/sdk/error.hpp>

namespace keyrail::vulkan {
namespace {

/// The chain through which features are both asked about and switched on.
struct Features {
  Features() = default;
  Features(const Features&) = delete;

  std::array<std::pair<const char*, VkBool32*>, 7> needed() {
    return {{{"shaderInt64", &core.features.shaderInt64},
             {"shaderInt16", &core.features.shaderInt16},
             {"shaderInt8", &of12.shaderInt8},
             {"storageBuffer16BitAccess", &of11.storageBuffer16BitAccess},
             {"storageBuffer8BitAccess", &of12.storageBuffer8BitAccess},
             {"bufferDeviceAddress", &of12.bufferDeviceAddress},
             {"timelineSemaphore", &of12.timelineSemaphore}}};
  }

  VkPhysicalDeviceVulkan12Features of12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceVulkan11Features of11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
                                        &of12};
  VkPhysicalDeviceFeatures2 core{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &of11};
};

std::uint32_t compute_family_of(VkPhysicalDevice handle) {
  std::uint32_t count = 0;
  vkGetPhysicalDeviceQueueFamilyProperties(handle, &count, nullptr);
  std::vector<VkQueueFamilyProperties> families(count);
  vkGetPhysicalDeviceQueueFamilyProperties(handle, &count, families.data());
  for (std::uint32_t i = 0; i < count; ++i) {
    if ((families[i].queueFlags & VK_QUEUE_COMPUTE_BIT) != 0) return i;
  }
  return VK_QUEUE_FAMILY_IGNORED;
}

constexpr const char* kHostMemoryExtension = VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME;

VkDeviceSize import_alignment_of(VkPhysicalDevice handle) {
  std::uint32_t count = 0;
  vkEnumerateDeviceExtensionProperties(handle, nullptr, &count, nullptr);
  std::vector<VkExtensionProperties> extensions(count);
  vkEnumerateDeviceExtensionProperties(handle, nullptr, &count, extensions.data());
  if (std::ranges::none_of(extensions, [](const VkExtensionProperties& extension) {
        return std::string_view(extension.extensionName) == kHostMemoryExtension;
      }))
    return 0;
  VkPhysicalDeviceExternalMemoryHostPropertiesEXT host{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT};
  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &host};
  vkGetPhysicalDeviceProperties2(handle, &all);
  return host.minImportedHostPointerAlignment;
}

std::vector<VkPhysicalDevice> physical_devices() {
  // The version is the highest that may be used. Devices of 1.2 still appear.
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pEngineName = "Keyrail",
                                      .apiVersion = VK_API_VERSION_1_3};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application};
  static VkInstance instance = nullptr;  // lasts as long as the process, as devices do
  const VkResult created = vkCreateInstance(&info, nullptr, &instance);
  if (created == VK_ERROR_INCOMPATIBLE_DRIVER)
    throw sdk::Error(KR_ERROR, "no Vulkan driver is installed");
  check(created, "vkCreateInstance");

  std::uint32_t count = 0;
  const VkResult counted = vkEnumeratePhysicalDevices(instance, &count, nullptr);
  if (counted == VK_ERROR_INITIALIZATION_FAILED || count == 0)
    throw sdk::Error(KR_ERROR, "no installed Vulkan driver finds a device");
  std::vector<VkPhysicalDevice> handles(count);
  check(vkEnumeratePhysicalDevices(instance, &count, handles.data()), "vkEnumeratePhysicalDevices");
  handles.resize(count);
  return handles;
}

}  // namespace

Adapter::Adapter(VkPhysicalDevice handle)
    : handle(handle), queue_family(compute_family_of(handle)) {
  vkGetPhysicalDeviceProperties(handle, &properties);
  vkGetPhysicalDeviceMemoryProperties(handle, &memory);
  if (properties.apiVersion < VK_API_VERSION_1_2) return;

  VkPhysicalDeviceVulkan13Properties of13{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES,
      .maxBufferSize = VK_WHOLE_SIZE};
  VkPhysicalDeviceVulkan12Properties of12{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES,
      properties.apiVersion >= VK_API_VERSION_1_3 ? &of13 : nullptr};
  VkPhysicalDeviceVulkan11Properties of11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES,
                                          &of12};
  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &of11};
  vkGetPhysicalDeviceProperties2(handle, &all);
  properties12 = of12;
  properties12.pNext = nullptr;
  largest_buffer = std::min(of11.maxMemoryAllocationSize, of13.maxBufferSize);
  if (!is_gpu()) import_alignment = import_alignment_of(handle);
}

bool Adapter::is_gpu() const {
  return properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU &&
         properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_OTHER;
}

std::string Adapter::description() const {
  return fmt::format("{}, driver {}", properties.deviceName, properties12.driverInfo);
}

std::string Adapter::identity() const {
  return fmt::format("{} {} {:02x}", description(), properties.driverVersion,
                     fmt::join(properties.pipelineCacheUUID, ""));
}

const char* Adapter::missing_feature() const {
  if (properties.apiVersion < VK_API_VERSION_1_2) return "Vulkan 1.2";
  if (queue_family == VK_QUEUE_FAMILY_IGNORED) return "a compute queue";
  Features features;
  vkGetPhysicalDeviceFeatures2(handle, &features.core);
  for (const auto& [name, flag] : features.needed()) {
    if (*flag == VK_FALSE) return name;
  }
  return nullptr;
}

VkDevice Adapter::open() const {
  Features features;
  for (const auto& [name, flag] : features.needed()) *flag = VK_TRUE;
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &features.core,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = import_alignment > 0 ? 1U : 0U,
                                .ppEnabledExtensionNames = &kHostMemoryExtension};
  VkDevice device = nullptr;
  check(vkCreateDevice(handle, &info, nullptr, &device), "vkCreateDevice");
  return device;
}

std::vector<Adapter> find_adapters() {
  std::vector<Adapter> usable;
  std::vector<std::string> reasons;
  for (VkPhysicalDevice handle : physical_devices()) {
    const Adapter adapter(handle);
    if (const char* missing = adapter.missing_feature()) {
      reasons.push_back(fmt::format("{} lacks {}", adapter.properties.deviceName, missing));
    } else {
      usable.push_back(adapter);
    }
  }
  if (usable.empty()) throw sdk::Error(KR_ERROR, fmt::to_string(fmt::join(reasons, "; ")));
  std::ranges::stable_sort(usable, std::greater(), [](const Adapter& adapter) {
    return std::pair(adapter.is_gpu(), adapter.is_discrete());
  });
  return usable;
}

}  // namespace keyrail::vulkan

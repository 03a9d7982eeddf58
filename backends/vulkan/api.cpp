#include "api.hpp"

#include <fmt/core.h>

#include <keyrail/sdk/error.hpp>

namespace keyrail::vulkan {

void check(VkResult result, const char* function) {
  if (result >= VK_SUCCESS) return;
  const bool is_memory = result == VK_ERROR_OUT_OF_DEVICE_MEMORY ||
                         result == VK_ERROR_OUT_OF_HOST_MEMORY ||
                         result == VK_ERROR_TOO_MANY_OBJECTS;
  const char* meaning = is_memory                        ? ": out of memory"
                        : result == VK_ERROR_DEVICE_LOST ? ": the device is lost"
                                                         : "";
  throw sdk::Error(is_memory ? KR_OUT_OF_MEMORY : KR_ERROR,
                   fmt::format("{} failed with Vulkan result {}{}", function,
                               static_cast<int>(result), meaning));
}

}  // namespace keyrail::vulkan

// Errors and calling conventions of the Vulkan API.
#pragma once

#include <vulkan/vulkan.h>

#include <cstdint>
#include <memory>
#include <type_traits>
#include <vector>

namespace keyrail::vulkan {

using std::int64_t;

/// Throws if `result` is an error.
void check(VkResult result, const char* function);

template <auto kDestroy>
struct Destroyer {
  void operator()(auto object) const { kDestroy(device, object, nullptr); }

  VkDevice device;
};

template <class Object, auto kDestroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Object>, Destroyer<kDestroy>>;

/// Makes one of a device's objects, which `kDestroy` will end.
template <auto kDestroy, class Info, class Object>
Owned<Object, kDestroy> create(const char* function,
                               VkResult (*make)(VkDevice, const Info*, const VkAllocationCallbacks*,
                                                Object*),
                               VkDevice device, const std::type_identity_t<Info>& info) {
  Object object = nullptr;
  check(make(device, &info, nullptr, &object), function);
  return {object, {device}};
}

}  // namespace keyrail::vulkan

#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace keyrail::vulkan {

/// Compiles a GLSL compute shader for Vulkan 1.2.
std::vector<std::uint32_t> to_spirv(const std::string& text);

}  // namespace keyrail::vulkan

#include "compiler.hpp"

#include <fmt/core.h>

#include <cstring>

#include "spirv.hpp"

namespace keyrail::vulkan {
namespace {

constexpr std::string_view kDialect =
#include "dialect.inc"
// The functions, each file of which builds on those before.
#include "arithmetic.inc"
#include "exponential.inc"
#include "trigonometric.inc"
    ;

/// Without these a driver may assume that no value is NaN, infinite, -0 or subnormal.
std::string float_controls(const VkPhysicalDeviceVulkan12Properties& offered) {
  std::string text;
  const auto ask = [&](VkBool32 is_offered, int capability, int mode) {
    if (is_offered == VK_TRUE)
      text += fmt::format("spirv_execution_mode(capabilities = [{}], {}, 32);\n", capability, mode);
  };
  // The numbers are SPIR-V's.
  ask(offered.shaderDenormPreserveFloat32, 4464, 4459);
  ask(offered.shaderSignedZeroInfNanPreserveFloat32, 4466, 4461);
  ask(offered.shaderRoundingModeRTEFloat32, 4467, 4462);
  return text;
}

}  // namespace

Compiler::Compiler(const Adapter& adapter, VkDevice device, int group_size)
    : device_(device),
      push_capacity_(std::min(adapter.properties.limits.maxPushConstantsSize, 256U) /
                     sizeof(gpu::Word)),
      preamble_(fmt::format("#define GROUP_SIZE {}\n{}{}{}", group_size, kDialect,
                            float_controls(adapter.properties12), gpu::prelude())),
      shaders_("vulkan", "SPIR-V"),
      pipelines_("vulkan", adapter.identity()) {
  const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                  static_cast<std::uint32_t>(push_capacity_ * sizeof(gpu::Word))};
  layout_ =
      create<vkDestroyPipelineLayout>("vkCreatePipelineLayout", vkCreatePipelineLayout, device,
                                      {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                       .pushConstantRangeCount = 1,
                                       .pPushConstantRanges = &range});
}

const Shader& Compiler::shader(Pipeline& pipeline, bool pushes) const {
  Shader& shader = pipeline.shaders[pushes ? 1 : 0];
  std::call_once(pipeline.compiled[pushes ? 1 : 0], [&] {
    const gpu::Source& source = pipeline.source;
    if (pushes)
      shader.pushed_words = spills(pipeline) ? push_capacity_ - kAddressWords : source.word_count;
    // Read once, outside every loop.
    std::string addresses = fmt::format("u64 addresses[{}];\n", source.buffer_count);
    for (int i = 0; i < source.buffer_count; ++i)
      addresses += fmt::format("addresses[{0}] = ADDRESS({0});\n", i);
    shader.handle = build_pipeline(fmt::format(
        "#version 460\n#define PUSHED {}\n#define SPILLS {:d}\n{}{}void main() {{\n{}{}}}\n",
        shader.pushed_words, shader.pushed_words < source.word_count, preamble_, source.shared,
        addresses, source.body));
  });
  return shader;
}

Owned<VkShaderModule, vkDestroyShaderModule> Compiler::load_shader(const std::string& text) const {
  const std::string cached = shaders_.find(text);
  std::vector<std::uint32_t> code(cached.size() / sizeof(std::uint32_t));
  if (code.empty()) {
    code = to_spirv(text);
    shaders_.store(text,
                   {reinterpret_cast<const char*>(code.data()), std::span(code).size_bytes()});
  } else {
    std::memcpy(code.data(), cached.data(), std::span(code).size_bytes());
  }
  return create<vkDestroyShaderModule>("vkCreateShaderModule", vkCreateShaderModule, device_,
                                       {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                        .codeSize = std::span(code).size_bytes(),
                                        .pCode = code.data()});
}

// Each pipeline has a cache to itself, so that processes never overwrite each other's kernels.
Owned<VkPipeline, vkDestroyPipeline> Compiler::build_pipeline(const std::string& text) const {
  const auto shader = load_shader(text);
  std::string binary = pipelines_.find(text);
  const auto cache =
      create<vkDestroyPipelineCache>("vkCreatePipelineCache", vkCreatePipelineCache, device_,
                                     {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                      .initialDataSize = binary.size(),
                                      .pInitialData = binary.data()});
  const VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = shader.get(),
                .pName = "main"},
      .layout = layout()};
  VkPipeline handle = nullptr;
  check(vkCreateComputePipelines(device_, cache.get(), 1, &info, nullptr, &handle),
        "vkCreateComputePipelines");
  Owned<VkPipeline, vkDestroyPipeline> pipeline(handle, {device_});

  std::size_t size = 0;
  if (binary.empty() &&
      vkGetPipelineCacheData(device_, cache.get(), &size, nullptr) == VK_SUCCESS &&
      size > sizeof(VkPipelineCacheHeaderVersionOne)) {
    binary.resize(size);
    if (vkGetPipelineCacheData(device_, cache.get(), &size, binary.data()) == VK_SUCCESS)
      pipelines_.store(text, binary.substr(0, size));
  }
  return pipeline;
}

}  // namespace keyrail::vulkan

#include "spirv.hpp"

#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>

#include <keyrail/sdk/error.hpp>

namespace keyrail::vulkan {

std::vector<std::uint32_t> to_spirv(const std::string& text) {
  [[maybe_unused]] static const bool is_started = glslang::InitializeProcess();
  constexpr auto kRules = static_cast<EShMessages>(EShMsgSpvRules | EShMsgVulkanRules);
  const auto failure = [](const char* log) {
    return sdk::Error(KR_ERROR, std::string("glslang cannot compile a kernel: ") + log);
  };

  glslang::TShader shader(EShLangCompute);
  const char* start = text.c_str();
  shader.setStrings(&start, 1);
  shader.setEnvInput(glslang::EShSourceGlsl, EShLangCompute, glslang::EShClientVulkan, 100);
  shader.setEnvClient(glslang::EShClientVulkan, glslang::EShTargetVulkan_1_2);
  shader.setEnvTarget(glslang::EShTargetSpv, glslang::EShTargetSpv_1_5);
  if (!shader.parse(GetDefaultResources(), 460, false, kRules)) throw failure(shader.getInfoLog());

  glslang::TProgram program;
  program.addShader(&shader);
  if (!program.link(kRules)) throw failure(program.getInfoLog());
  std::vector<std::uint32_t> code;
  glslang::GlslangToSpv(*program.getIntermediate(EShLangCompute), code);
  return code;
}

}  // namespace keyrail::vulkan

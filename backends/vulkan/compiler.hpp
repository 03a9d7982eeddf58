#pragma once

#include <array>

#include "adapter.hpp"
#include "device.hpp"
#include "disk_cache.hpp"

namespace keyrail::vulkan {

/// A device address takes this many words.
inline constexpr int kAddressWords = 2;

struct Shader {
  Owned<VkPipeline, vkDestroyPipeline> handle;
  int pushed_words = 0;  ///< if a kernel has more, the address of the rest is pushed after these
};

/// A kernel, with one shader that pushes what words it can and one that pushes none.
struct Pipeline final : gpu::Pipeline {
  explicit Pipeline(gpu::Source source) : source(std::move(source)) {}

  gpu::Source source;
  std::array<std::once_flag, 2> compiled;
  std::array<Shader, 2> shaders;
};

/// Turns the shared kernels into pipelines, which all have one layout.
class Compiler {
 public:
  Compiler(const Adapter& adapter, VkDevice device, int group_size);

  VkPipelineLayout layout() const { return layout_.get(); }
  bool spills(const Pipeline& pipeline) const {
    return pipeline.source.word_count > push_capacity_;
  }

  /// Compiles on first use.
  const Shader& shader(Pipeline& pipeline, bool pushes) const;

 private:
  Owned<VkShaderModule, vkDestroyShaderModule> load_shader(const std::string& text) const;
  Owned<VkPipeline, vkDestroyPipeline> build_pipeline(const std::string& text) const;

  VkDevice device_;
  int push_capacity_;  ///< in words
  std::string preamble_;
  Owned<VkPipelineLayout, vkDestroyPipelineLayout> layout_;
  gpu::DiskCache shaders_;    ///< SPIR-V, which suits any device that asks for the same text
  gpu::DiskCache pipelines_;  ///< the driver's own code
};

}  // namespace keyrail::vulkan

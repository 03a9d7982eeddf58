#pragma once

#include "compiler.hpp"
#include "queue.hpp"

namespace keyrail::vulkan {

/// One compute queue. A buffer's handle is its Buffer.
class Device final : public gpu::Device {
 public:
  Device(const Adapter& adapter, std::optional<int> group_size);

  void* allocate(int64_t bytes) override;
  void deallocate(void* handle, int64_t bytes) noexcept override;
  void upload(sdk::Stream* stream, kr_buffer target, const void* source, int64_t bytes) override;
  void* expose(sdk::Stream* stream, kr_buffer& buffer) override;
  void dispatch(gpu::Pipeline& pipeline, int64_t groups, std::span<const gpu::Access> buffers,
                std::span<gpu::Word> words) override;
  sdk::KernelPtr prepare_plan(const kr_plan& plan) override;

  const Adapter& adapter() const { return adapter_; }
  VkDevice handle() const { return device_; }
  const Compiler& compiler() const { return compiler_; }

  /// The words that the shader does not push must be at `rest` when it runs.
  void record_dispatch(VkCommandBuffer commands, const Shader& shader, int64_t groups,
                       std::span<const gpu::Word> words, VkDeviceAddress rest) const;

  /// Submits a secondary command buffer after all else, and returns the number to `wait` for.
  std::uint64_t execute(VkCommandBuffer commands);
  void wait(std::uint64_t batch) { queue_.wait(batch); }

 private:
  std::unique_ptr<gpu::Pipeline> compile(const gpu::Source& source) override;
  void read(void* target, kr_buffer source, int64_t bytes) override;
  void finish() override;

  std::uint64_t flush();

  const Adapter& adapter_;
  VkDevice device_;
  Compiler compiler_;

  std::mutex readback_mutex_;  ///< apart from the queue's, so that others queue while one waits
  Buffer readback_;

  std::mutex queue_mutex_;
  Queue queue_;  ///< last, since nothing may fail once it exists
};

}  // namespace keyrail::vulkan

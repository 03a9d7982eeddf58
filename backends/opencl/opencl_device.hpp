#pragma once

#include "api.hpp"
#include "device.hpp"
#include "disk_cache.hpp"
#include "exit_drain.hpp"

namespace keyrail::opencl {

using std::int64_t;

/// One in-order queue. A buffer's handle is its cl_mem.
class Device final : public gpu::Device {
 public:
  explicit Device(cl_device_id id);

  void* allocate(int64_t bytes) override;
  void deallocate(void* handle, int64_t bytes) noexcept override;
  void upload(sdk::Stream* stream, kr_buffer target, const void* source, int64_t bytes) override;
  void* expose(sdk::Stream* /*stream*/, kr_buffer& /*buffer*/) override { return queue_; }
  void dispatch(gpu::Pipeline& pipeline, int64_t groups, std::span<const gpu::Access> buffers,
                std::span<gpu::Word> words) override;
  bool plan_library_product(gpu::Plan& plan, const kr_primitive& primitive) override;

 private:
  std::unique_ptr<gpu::Pipeline> compile(const gpu::Source& source) override;
  void read(void* target, kr_buffer source, int64_t bytes) override;
  void finish() override;

  cl_program load_program(const std::string& binary);
  cl_program build_program(const std::string& text);

  cl_device_id id_;
  cl_context context_;
  cl_command_queue queue_;
  std::string build_options_;
  gpu::DiskCache cache_;
  std::mutex launch_mutex_;  ///< a kernel's arguments are shared, and so are CLBlast's
  int64_t commands_ = 0;
  std::atomic<int64_t> staged_bytes_ = 0;
  gpu::ExitDrain drain_{[this] { finish(); }};
};

}  // namespace keyrail::opencl

#include "vulkan_device.hpp"

#include <cstring>

#include "plan.hpp"

namespace keyrail::vulkan {
namespace {

constexpr int64_t kReadbackBytes = 16 << 20;

gpu::Limits limits_of(const Adapter& adapter, std::optional<int> group_size) {
  const VkPhysicalDeviceLimits& limits = adapter.properties.limits;
  const bool has_large_groups =
      std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]) >= 256;
  // Core Vulkan does not tell how many compute units there are, so this goes by the kind of device.
  const int64_t parallelism = adapter.is_discrete() ? 1 << 16
                              : adapter.is_gpu()    ? 1 << 14
                                                    : 1 << 10;
  return {has_large_groups ? group_size.value_or(adapter.is_gpu() ? 256 : 64) : 64, parallelism};
}

const Buffer& buffer_of(kr_buffer buffer) { return *static_cast<const Buffer*>(buffer.handle); }

Range range_of(const gpu::Access& access) {
  const VkDeviceAddress begin = buffer_of(access.buffer).address() + access.buffer.offset;
  return {begin, begin + access.bytes, access.writes};
}

}  // namespace

Device::Device(const Adapter& adapter, std::optional<int> group_size)
    : gpu::Device(limits_of(adapter, group_size)),
      adapter_(adapter),
      device_(adapter.open()),
      compiler_(adapter, device_, limits().group_size),
      readback_(adapter, device_, kReadbackBytes, Use::kReadback),
      queue_(adapter, device_) {}

void* Device::allocate(int64_t bytes) {
  return new Buffer(adapter_, device_, bytes, Use::kTensors);
}

void Device::deallocate(void* handle, int64_t /*bytes*/) noexcept {
  delete static_cast<Buffer*>(handle);
}

void Device::upload(sdk::Stream* /*stream*/, kr_buffer target, const void* source, int64_t bytes) {
  for (int64_t done = 0; done < bytes; done += Queue::kStagingBytes) {
    const int64_t size = std::min(bytes - done, Queue::kStagingBytes);
    const Range range = range_of({{target.handle, target.offset + done}, size, true});
    const std::lock_guard lock(queue_mutex_);
    const Queue::Slot slot =
        queue_.next({&range, 1}, std::span(static_cast<const std::byte*>(source) + done, size));
    record_copy(slot.commands, *slot.staging, slot.offset, buffer_of(target), target.offset + done,
                size);
  }
}

void Device::read(void* target, kr_buffer source, int64_t bytes) {
  const std::lock_guard readback_lock(readback_mutex_);
  for (int64_t done = 0; done < bytes; done += kReadbackBytes) {
    const int64_t size = std::min(bytes - done, kReadbackBytes);
    const Range range = range_of({{source.handle, source.offset + done}, size, false});
    {
      const std::lock_guard lock(queue_mutex_);
      record_copy(queue_.next({&range, 1}).commands, buffer_of(source), source.offset + done,
                  readback_, 0, size);
    }
    finish();
    std::memcpy(static_cast<char*>(target) + done, readback_.mapped(), size);
  }
}

std::uint64_t Device::flush() {
  const std::lock_guard lock(queue_mutex_);
  return queue_.flush();
}

void Device::finish() { queue_.wait(flush()); }

void* Device::expose(sdk::Stream* /*stream*/, kr_buffer& buffer) {
  flush();
  if (buffer.handle != nullptr) {
    const Buffer::Place place = buffer_of(buffer).at(buffer.offset);
    buffer = {place.handle, static_cast<int64_t>(place.offset)};
  }
  return queue_.native();
}

std::unique_ptr<gpu::Pipeline> Device::compile(const gpu::Source& source) {
  return compiler_.compile(source);
}

void Device::dispatch(gpu::Pipeline& pipeline, int64_t groups, std::span<const gpu::Access> buffers,
                      std::span<gpu::Word> words) {
  const auto& kernel = static_cast<const Pipeline&>(pipeline);
  const std::span pushed = words.first(kernel.pushed_words);
  const std::span spilled = words.subspan(kernel.pushed_words);
  const int64_t rows =
      gpu::divide_up(groups, adapter_.properties.limits.maxComputeWorkGroupCount[0]);

  const std::lock_guard lock(queue_mutex_);
  ranges_.clear();
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const Range& range = ranges_.emplace_back(range_of(buffers[i]));
    std::memcpy(&words[kAddressWords * i], &range.begin, sizeof range.begin);
  }
  const Queue::Slot slot = queue_.next(ranges_, std::as_bytes(spilled));
  const auto push = [&](std::size_t offset, std::size_t bytes, const void* data) {
    vkCmdPushConstants(slot.commands, compiler_.layout(), VK_SHADER_STAGE_COMPUTE_BIT, offset,
                       bytes, data);
  };
  vkCmdBindPipeline(slot.commands, VK_PIPELINE_BIND_POINT_COMPUTE, kernel.handle.get());
  push(0, pushed.size_bytes(), pushed.data());
  if (!spilled.empty()) {
    const VkDeviceAddress address = slot.staging->address() + slot.offset;
    push(pushed.size_bytes(), sizeof address, &address);
  }
  vkCmdDispatch(slot.commands, gpu::divide_up(groups, rows), rows, 1);
}

}  // namespace keyrail::vulkan

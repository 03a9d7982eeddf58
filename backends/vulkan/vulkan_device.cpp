#include "vulkan_device.hpp"

#include <boost/container/small_vector.hpp>
#include <cstring>

#include "plan.hpp"
#include "replay.hpp"

namespace keyrail::vulkan {
namespace {

constexpr int64_t kReadbackBytes = 16 << 20;

/// A shorter plan costs less to record than to submit by itself.
constexpr int kLeastPlanSteps = 4;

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
  return std::make_unique<Pipeline>(source);
}

void Device::dispatch(gpu::Pipeline& pipeline, int64_t groups, std::span<const gpu::Access> buffers,
                      std::span<gpu::Word> words) {
  boost::container::small_vector<Range, 8> ranges;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const Range& range = ranges.emplace_back(range_of(buffers[i]));
    std::memcpy(&words[kAddressWords * i], &range.begin, sizeof range.begin);
  }
  auto& kernel = static_cast<Pipeline&>(pipeline);
  if (Replay::collecting != nullptr)
    return Replay::collecting->collect(kernel, groups, {ranges.data(), ranges.size()}, words);
  const Shader& shader = compiler_.shader(kernel, true);
  const std::lock_guard lock(queue_mutex_);
  const Queue::Slot slot = queue_.next({ranges.data(), ranges.size()},
                                       std::as_bytes(words.subspan(shader.pushed_words)));
  record_dispatch(slot.commands, shader, groups, words, slot.staging->address() + slot.offset);
}

void Device::record_dispatch(VkCommandBuffer commands, const Shader& shader, int64_t groups,
                             std::span<const gpu::Word> words, VkDeviceAddress rest) const {
  const std::span pushed = words.first(shader.pushed_words);
  const auto push = [&](std::size_t offset, std::size_t bytes, const void* data) {
    vkCmdPushConstants(commands, compiler_.layout(), VK_SHADER_STAGE_COMPUTE_BIT, offset, bytes,
                       data);
  };
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, shader.handle.get());
  if (!pushed.empty()) push(0, pushed.size_bytes(), pushed.data());
  if (pushed.size() < words.size()) push(pushed.size_bytes(), sizeof rest, &rest);
  const int64_t rows =
      gpu::divide_up(groups, adapter_.properties.limits.maxComputeWorkGroupCount[0]);
  vkCmdDispatch(commands, gpu::divide_up(groups, rows), rows, 1);
}

sdk::KernelPtr Device::prepare_plan(const kr_plan& plan) {
  return plan.step_count >= kLeastPlanSteps ? std::make_unique<Replay>(*this, plan) : nullptr;
}

std::uint64_t Device::execute(VkCommandBuffer commands) {
  const Range everything{0, UINT64_MAX, true};  // some drivers' addresses have the top bit set
  const std::lock_guard lock(queue_mutex_);
  vkCmdExecuteCommands(queue_.next({&everything, 1}).commands, 1, &commands);
  return queue_.flush();
}

}  // namespace keyrail::vulkan

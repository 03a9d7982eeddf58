#include "cpu_fallback.hpp"

#include <algorithm>
#include <keyrail/core/check.hpp>
#include <keyrail/dispatcher/fallback.hpp>
#include <keyrail/plugins/settings.hpp>
#include <map>
#include <mutex>

namespace keyrail {
namespace {

struct Tally {
  std::mutex mutex;
  std::map<std::pair<std::string_view, std::string_view>, int64_t> calls;
};

Tally& tally() {
  static auto* const instance = new Tally();  // never destroyed: calls may come during exit
  return *instance;
}

void count_fallback(const Operator& op, Device device) {
  check<Error>(fallback() != Fallback::kError,
               "{} has no kernel for these arguments, and fallback = \"error\" forbids the CPU",
               device);
  const std::lock_guard lock(tally().mutex);
  if (++tally().calls[{device.backend(), op.name()}] == 1 && fallback() == Fallback::kWarn) {
    warn(fmt::format("{} runs on the CPU: {} has no kernel for it", op.name(), device.backend()));
  }
}

/// Leaves the gaps between the elements alone, since another thread may be writing there.
void write_back(const TensorImpl& tensor, Device device, const Storage& copy) {
  Dims apart = stride_order(tensor.sizes, {tensor.strides});
  apart.resize(
      std::remove_if(apart.begin(), apart.end(), [&](int64_t d) { return tensor.sizes[d] == 1; }) -
      apart.begin());
  int64_t run = 1;
  for (; !apart.empty() && tensor.strides[apart.back()] == run; apart.pop_back())
    run *= tensor.sizes[apart.back()];
  for (int64_t number = 0; number < tensor.numel / run; ++number) {
    kr_buffer target = tensor.buffer();
    kr_buffer source = copy.buffer();
    int64_t rest = number;
    for (const int64_t d : apart) {
      const int64_t bytes = rest % tensor.sizes[d] * tensor.strides[d] * tensor.element_size;
      target.offset += bytes;
      source.offset += bytes;
      rest /= tensor.sizes[d];
    }
    copy_bytes(device, target, cpu_device(), source, run * tensor.element_size);
  }
}

}  // namespace

void launch_on_cpu(const Route& route, const Call& call, const kr_scalar* scalars) {
  count_fallback(call.op, route.device);
  const Device cpu = cpu_device();
  const int argument_count = static_cast<int>(call.args.size());

  // Each copy spans its tensor with the gaps, so the kernel's strides hold for it.
  std::map<int, Ref<Storage>> copies;
  std::vector<kr_buffer> buffers;
  for (const int position : route.buffers) {
    if (position >= 0 && !copies.contains(position)) {
      const TensorImpl& tensor = tensor_at(call, position);
      const Ref<Storage>& copy = copies[position] =
          Storage::allocate(cpu, extent_of(tensor.sizes, tensor.strides) * tensor.element_size);
      if (position < argument_count) {
        copy_bytes(cpu, copy->buffer(), route.device, tensor.buffer(), copy->bytes());
      }
    }
    buffers.push_back(position < 0 ? kr_buffer{} : copies[position]->buffer());
    if (position >= 0)
      buffers.back().offset += route.shift_of(buffers.size() - 1, tensor_at(call, position));
  }
  route.kernel.launch(buffers.data(), scalars);
  for (const auto& [position, copy] : copies) {
    if (position >= argument_count || (call.op.definition().written >> position & 1) != 0) {
      write_back(tensor_at(call, position), route.device, *copy);
    }
  }
}

std::vector<FallbackCount> fallback_counts() {
  const std::lock_guard lock(tally().mutex);
  std::vector<FallbackCount> counts;
  for (const auto& [key, calls] : tally().calls) {
    counts.push_back({std::string(key.first), std::string(key.second), calls});
  }
  return counts;
}

}  // namespace keyrail

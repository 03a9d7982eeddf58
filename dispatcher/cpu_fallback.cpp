#include "cpu_fallback.hpp"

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
  }
  route.kernel.launch(buffers.data(), scalars);
  for (const auto& [position, copy] : copies) {
    if (position >= argument_count || (call.op.definition().written >> position & 1) != 0) {
      copy_bytes(route.device, tensor_at(call, position).buffer(), cpu, copy->buffer(),
                 copy->bytes());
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

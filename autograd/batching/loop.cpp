#include <keyrail/core/check.hpp>
#include <keyrail/func/func.hpp>
#include <keyrail/ops/ops.hpp>
#include <mutex>

#include "batching/rules.hpp"

namespace keyrail {
namespace {

constinit std::mutex mutex;

std::map<std::string, int64_t>& counts() {
  static auto& counts = *new std::map<std::string, int64_t>;  // calls may come during exit
  return counts;
}

}  // namespace

std::map<std::string, int64_t> func::looped_counts() {
  const std::lock_guard lock(mutex);
  return counts();
}

void autograd::loop_over(const Call& call, Span<Axis> axes) {
  {
    const std::lock_guard lock(mutex);
    ++counts()[std::string(call.op.name())];
  }
  const ExcludeKey plain[] = {ExcludeKey(Key::kAutograd), ExcludeKey(Key::kBatch)};
  Dims batch;
  for (const Axis& axis : axes) batch.push_back(axis.size);
  const int64_t count = element_count(batch);
  check(count > 0, "under vmap it runs example by example, and there is none");
  const Dims steps = contiguous_strides(batch);
  std::vector<std::vector<Tensor>> outputs;
  for (int64_t example = 0; example < count; ++example) {
    const ConvertedArgs one(call.args, [&](const TensorImpl& tensor, std::size_t /*position*/) {
      Tensor part = examples_of(tensor, axes);
      for (std::size_t d = 0; d < batch.size(); ++d) part = part[example / steps[d] % batch[d]];
      return part;
    });
    Results results;
    Call{call.op, one.args, results, call.keys}.redispatch();
    outputs.resize(results.size());
    for (std::size_t i = 0; i < results.size(); ++i) outputs[i].emplace_back(results[i]);
  }
  for (const std::vector<Tensor>& parts : outputs) {
    const Tensor stacked = stack(parts).contiguous().view(join(batch, parts[0].sizes()));
    call.results.push_back(as_batch(stacked.impl(), axes));
  }
}

}  // namespace keyrail

#include <algorithm>
#include <keyrail/core/check.hpp>
#include <keyrail/core/generator.hpp>
#include <keyrail/data/loader.hpp>
#include <keyrail/ops/world.hpp>
#include <keyrail/plugins/settings.hpp>

namespace keyrail::data {
namespace {

// Shuffles take their counters far from those that a generator with the same seed gives to weights.
constexpr std::uint64_t kFirstCounter = std::uint64_t{1} << 62;
constexpr std::uint64_t kCountersPerEpoch = 256;

int64_t common_rows(Span<Tensor> tensors) {
  for (const Tensor& tensor : tensors) {
    check(tensor.defined() && tensor.dim() > 0, "Loader: a tensor has no rows");
    check(tensor.size(0) == tensors[0].size(0), "Loader: {} and {} differ in their number of rows",
          tensors[0].sizes(), tensor.sizes());
  }
  return tensors[0].size(0);
}

}  // namespace

Batcher::Batcher(Span<Tensor> tensors, LoaderOptions options)
    : options_(options), all_rows_(common_rows(tensors)), rows_(all_rows_) {
  check(options.batch_size > 0, "Loader: batch_size is {}, not positive", options.batch_size);
  if (!options.sharded) return;
  const int64_t ranks = distributed::world_size();
  rows_ = (all_rows_ + (options.drop_last ? 0 : ranks - 1)) / ranks;
}

int64_t Batcher::size() const {
  const bool has_remainder = !options_.drop_last && rows_ % options_.batch_size != 0;
  return rows_ / options_.batch_size + (has_remainder ? 1 : 0);
}

void Batcher::set_epoch(int64_t epoch) {
  check(epoch >= 0, "Loader: the epoch {} is negative", epoch);
  epoch_ = epoch;
}

Tensor Batcher::start_epoch() {
  Generator generator(0);
  generator.set_state({options_.seed, kFirstCounter + kCountersPerEpoch * epoch_++});
  Tensor order = options_.shuffle ? randperm(all_rows_, int64, cpu_device(), &generator)
                                  : arange(all_rows_, int64, cpu_device());
  if (!options_.sharded || rows_ == 0) return order;
  const Tensor dealt =
      arange(rows_, int64, cpu_device()) * distributed::world_size() + distributed::rank();
  return order.index_select(0, dealt % all_rows_);
}

Tensor Batcher::take_batch(const Tensor& data, const Tensor& order, int64_t batch) const {
  const int64_t first = batch * options_.batch_size;
  const Tensor rows = order.narrow(0, first, std::min(options_.batch_size, rows_ - first));
  return data.index_select(0, rows.to(data.device())).to(options_.device.value_or(data.device()));
}

}  // namespace keyrail::data

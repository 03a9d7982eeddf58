#include <algorithm>
#include <keyrail/ops/formula_terms.hpp>

#include "generated/definitions.hpp"

namespace keyrail {
namespace {

enum BagMode : int64_t { kSum, kMean, kMax };

void check_is_table(const Tensor& weight) {
  check(weight.dim() == 2, "the weight must be a matrix, not of shape {}", weight.sizes());
}

Tensor as_positions(const Tensor& given, std::string_view name) {
  check(given.dim() == 1, "'{}' must be a vector, not of shape {}", name, given.sizes());
  check<TypeError>(given.dtype() == int32 || given.dtype() == int64,
                   "'{}' must be int32 or int64, not {}", name, given.dtype());
  return given.to(int64);
}

/// For each of `count` indices, the number of its bag. One that is in none gets a number beyond.
Tensor bag_of_each(const Tensor& offsets, int64_t count) {
  const Tensor ends =
      constant_pad_nd(offsets.slice(0, 1), {0, std::min<int64_t>(offsets.numel(), 1)}, count);
  const Tensor checked_ends = _bag_length(offsets, ends).cumsum(0).clamp(0, count);
  return offsets.new_zeros(count + 1)
      .index_add_(0, checked_ends, ones_like(offsets))
      .narrow(0, 0, count)
      .cumsum(0);
}

/// [bags, width]: which row of `weight` has the first largest value. An empty bag has row 0.
Tensor rows_of_maxima(const Tensor& weight, const Tensor& rows, const Tensor& bags, int64_t count) {
  const int64_t entries = rows.numel();
  const Tensor values = weight.detach().index_select(0, rows);
  const Tensor slots = bags.unsqueeze(1).expand(values.sizes());
  const Dims sizes = {count + 1, weight.size(1)};
  const Tensor best = full(sizes, -kInfinity, weight.dtype(), weight.device());
  _scatter_combine_(best, 0, slots, values, "amax");
  const Tensor wins = (values == best.gather(0, slots)) | values.isnan();
  const Tensor first = full(sizes, entries, int64, weight.device());
  const Tensor order = arange(entries, int64, weight.device()).unsqueeze(1);
  _scatter_combine_(first, 0, slots, where(wins, order, entries), "amin");
  return constant_pad_nd(rows, {0, 1})
      .index_select(0, first.narrow(0, 0, count).flatten())
      .view({count, weight.size(1)});
}

}  // namespace

Tensor look_up(const Tensor& weight, const Tensor& indices) {
  check_is_table(weight);
  return weight.index_select(0, indices.flatten()).view(join(indices.sizes(), weight.size(1)));
}

Tensor compose_embedding_backward(const Tensor& grad_output, const Tensor& indices,
                                  int64_t num_weights, int64_t padding_idx,
                                  bool scale_grad_by_freq) {
  check_inexact(grad_output);
  const Tensor rows = indices.flatten();
  const Tensor grads =
      widen(grad_output).reshape({rows.numel(), grad_output.size(-1)}).contiguous();
  const auto totals = [&](const Tensor& values) {
    return values.new_zeros({num_weights, values.size(1)}).index_add_(0, rows, values);
  };
  Tensor result = totals(grads);
  if (scale_grad_by_freq) result = result / totals(ones_like(rows).unsqueeze(1)).clamp_min(1);
  if (padding_idx >= 0) result[padding_idx].zero_();
  return result.to(grad_output.dtype());
}

std::tuple<Tensor, Tensor, Tensor, Tensor> compose_embedding_bag(
    const Tensor& weight, const Tensor& indices, const Tensor& offsets, bool scale_grad_by_freq,
    int64_t mode, bool /*sparse*/, const Tensor& per_sample_weights, bool include_last_offset,
    int64_t padding_idx) {
  check_is_table(weight);
  check_floating(weight);
  check(mode >= kSum && mode <= kMax, "the mode is {}, not 0 (sum), 1 (mean) or 2 (max)", mode);
  check(mode == kSum || !per_sample_weights.defined(), "only a sum takes 'per_sample_weights'");
  check_tensor(per_sample_weights, "per_sample_weights", indices.sizes(), weight.dtype());
  const Tensor sources = _bag_source(as_positions(indices, "indices"), weight.size(0), padding_idx);
  const Tensor bags = bag_of_each(as_positions(offsets, "offsets"), indices.numel());
  const int64_t count = offsets.numel() - (include_last_offset ? 1 : 0);
  check(count >= 0, "'include_last_offset' needs an offset");

  const auto table = [](const Tensor& x) { return x.defined() ? x.view({1, 1, x.numel()}) : x; };
  const Tensor slots = where(sources < 0, count, bags.clamp_max(count));  // the last is for no bag
  const Tensor sizes =
      slots.new_zeros(count + 1).index_add_(0, slots, ones_like(slots)).narrow(0, 0, count);
  const auto rows = [&] { return sources.clamp(0, std::max<int64_t>(weight.size(0) - 1, 0)); };
  Tensor values = weight;
  if (scale_grad_by_freq) {
    const Tensor uses =
        sources.new_zeros(weight.size(0)).index_add_(0, rows(), (sources >= 0).to(int64));
    values = _scale_gradient(
        weight, uses.clamp_min(1).to(widened(weight.dtype())).reciprocal().unsqueeze(1));
  }
  if (mode == kMax) {
    const Tensor winners = rows_of_maxima(weight, rows(), slots, count);
    return {where(sizes.unsqueeze(1) > 0, values.gather(0, winners), 0), bags, sizes, winners};
  }
  Tensor totals = _blend(values, 0, table(sources), table(slots), table(per_sample_weights), count);
  if (mode == kMean)
    totals =
        (totals / sizes.clamp_min(1).unsqueeze(1).to(widened(weight.dtype()))).to(weight.dtype());
  return {totals, bags, sizes, sizes};
}

}  // namespace keyrail

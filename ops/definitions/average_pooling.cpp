// The mean over a box is separable, so both kinds of average pooling take one dimension at a time.
#include <algorithm>

#include "definitions/blend.hpp"
#include "definitions/window.hpp"
#include "program/builder.hpp"

namespace keyrail {
namespace {

using program::Value;
using Axes = SmallVector<Taps, 3>;

/// Integers add up exactly, and are divided at the end: their weights are the divisors.
DType sum_dtype(const Tensor& x) { return x.is_floating_point() ? widened(x.dtype()) : int64; }

Taps sliding_taps(const Tensor& x, const Window& window, int64_t d, int64_t size, int64_t windows,
                  bool counts_padding) {
  const int64_t padding = window.padding[d];
  const int64_t stride = window.stride[d];
  const int64_t reach = (windows - 1) * stride;
  // Windows overlap, so their table is a view. It leaves out the taps that meet only padding.
  const int64_t first = std::max(-padding, -reach);
  const int64_t taps = std::min(window.kernel[d] - padding, size) - first;
  const auto table = [&](const Tensor& row, IntList strides) {
    return row.as_strided({1, taps, windows}, strides);
  };
  const Tensor positions = _sequence_(new_table(taps + reach, int64, x), first, 1);
  const Tensor weights = new_table(windows, sum_dtype(x), x);
  const int64_t margin = counts_padding ? padding : 0;
  _window_weights_(weights, window.kernel[d], stride, padding, -margin, size + margin);
  return {table(positions, {0, 1, stride}), table(weights, {0, 0, 1})};
}

Axes sliding_windows(const AveragePool& pool, const Tensor& self) {
  is_batched(self, pool.rank);
  check_has_channels(self, pool.rank);
  check<TypeError>(self.dtype() != bool_, "does not take bool");
  check(pool.divisor != 0, "the divisor is 0");
  const Window window =
      Window::for_pooling(pool.rank, pool.kernel_size, pool.stride, pool.padding, 1);
  const IntList plane = self.sizes().last(pool.rank);
  const Dims sizes = window.pooled_sizes(join({1, 1}, plane), pool.ceil_mode);
  Axes axes;
  for (int64_t d = 0; d < pool.rank; ++d) {
    axes.push_back(sliding_taps(self, window, d, plane[d], sizes[d + 2], pool.counts_padding));
    if (!pool.divisor) continue;
    const int64_t divisor = d == 0 ? *pool.divisor : 1;
    const Scalar weight =
        self.is_floating_point() ? Scalar(1 / static_cast<double>(divisor)) : divisor;
    axes[d].weights =
        full({}, weight, sum_dtype(self), self.device()).expand(axes[d].positions.sizes());
  }
  return axes;
}

Axes adaptive_windows(const Tensor& self, IntList counts) {
  Axes axes;
  for (std::size_t d = 0; d < counts.size(); ++d) {
    const int64_t size = self.sizes().last(counts.size())[d];
    const Dims table = {1, longest_adaptive_window(size, counts[d]), counts[d]};
    axes.push_back({new_table(table, int64, self), new_table(table, sum_dtype(self), self)});
    _adaptive_windows_(axes[d].positions, axes[d].weights, size);
  }
  return axes;
}

void check_adaptive_input(const Tensor& self, int64_t rank) {
  is_batched(self, rank);
  check_floating(self);
  check(element_count(self.sizes().last(rank)) > 0, "the input of shape {} has nothing to pool",
        self.sizes());
}

}  // namespace

void lower_adaptive_windows(Lowering& lowering, const Place& positions, const Place& weights,
                            int64_t size) {
  const IntList sizes = positions.sizes();
  check(sizes.size() == 3, "the tables must have 3 dimensions, not the shape {}", sizes);
  program::Builder builder(int64);
  const Value window = builder.index({0, 0, 1});
  const Value first = window * size / sizes[2];
  const Value end = ((window + 1) * size + (sizes[2] - 1)) / sizes[2];
  const Value position = first + builder.index({0, 1, 0});
  builder.store(lowering.add_output(sizes, int64), positions.strides(),
                where(position < end, position, -1));
  builder.store(lowering.add_output(sizes, weights.dtype()), weights.strides(),
                1 / cast(end - first, weights.dtype()));
  lowering.primitive = builder.finish(KR_MAP, sizes);
}

Tensor AveragePool::of(const Tensor& self) const {
  check_real(self);
  Axes axes = sliding_windows(*this, self);
  if (self.is_floating_point()) return resample(widen(self), axes).to(self.dtype());
  Tensor counts = ones({}, int64, self.device());
  for (Taps& taps : axes) counts = counts.unsqueeze(-1) * std::exchange(taps.weights, {})[0][0];
  return resample(self.to(int64), axes).div(counts, "trunc").to(self.dtype());
}

Tensor AveragePool::gradient(const Tensor& grad_output, const Tensor& self) const {
  check_floating(self);
  check_same_dtype(grad_output, self);
  return resample_gradient(widen(grad_output), sliding_windows(*this, self), self.sizes())
      .to(self.dtype());
}

Tensor adaptive_average_pool(int64_t rank, const Tensor& self, IntList output_size) {
  check_adaptive_input(self, rank);
  const Dims counts = per_dimension(output_size, rank, "output_size");
  if (element_count(counts) == 1) return self.mean(IntList{-3, -2, -1}.last(rank), true);
  return resample(widen(self), adaptive_windows(self, counts)).to(self.dtype());
}

Tensor adaptive_average_pool_gradient(int64_t rank, const Tensor& grad_output, const Tensor& self) {
  check_adaptive_input(self, rank);
  is_batched(grad_output, rank);
  check_same_dtype(grad_output, self);
  const Axes axes = adaptive_windows(self, grad_output.sizes().last(rank));
  return resample_gradient(widen(grad_output), axes, self.sizes()).to(self.dtype());
}

}  // namespace keyrail

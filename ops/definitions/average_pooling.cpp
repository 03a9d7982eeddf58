// The mean over a box is separable, so both kinds of average pooling take one dimension at a time.
#include <algorithm>

#include "definitions/blend.hpp"
#include "definitions/window.hpp"
#include "program/builder.hpp"

namespace keyrail {
namespace {

using program::Value;
using Axes = SmallVector<Taps, 3>;

/// `describe` gives a window's first input, the one past its last, and the divisor of its mean.
void lower_windows(Lowering& lowering, IntList sizes, DType dtype, auto describe) {
  check(sizes.size() == 3, "the tables must have 3 dimensions, not the shape {}", sizes);
  program::Builder builder(int64);
  const program::Values window = describe(builder.index({0, 0, 1}));
  const Value position = window[0] + builder.index({0, 1, 0});
  const Place positions = lowering.add_output(sizes, int64);
  builder.store(positions, positions.strides(), where(position < window[1], position, -1));
  const Place counts = lowering.add_output(sizes, dtype);
  builder.store(counts, counts.strides(), window[2]);
  lowering.primitive = builder.finish(KR_MAP, sizes);
}

/// Integers add up exactly, and are divided at the end.
DType sum_dtype(const Tensor& x) { return x.is_floating_point() ? widened(x.dtype()) : int64; }

/// To be filled, with counts in the place of the weights.
Taps new_windows(const Tensor& x, int64_t taps, int64_t windows) {
  return {empty({1, taps, windows}, int64, x.device()),
          empty({1, taps, windows}, sum_dtype(x), x.device())};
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
    axes.push_back(new_windows(self, std::min(window.kernel[d], plane[d]), sizes[d + 2]));
    _sliding_windows_(axes[d].positions, axes[d].weights, plane[d], window.kernel[d],
                      window.stride[d], window.padding[d], pool.counts_padding);
    if (pool.divisor) axes[d].weights.fill_(d == 0 ? *pool.divisor : 1);
  }
  return axes;
}

Axes adaptive_windows(const Tensor& self, IntList counts) {
  Axes axes;
  for (std::size_t d = 0; d < counts.size(); ++d) {
    const int64_t size = self.sizes().last(counts.size())[d];
    const int64_t count = std::max<int64_t>(counts[d], 1);
    axes.push_back(new_windows(self, size / count + std::min<int64_t>(size % count, 2), counts[d]));
    _adaptive_windows_(axes[d].positions, axes[d].weights, size);
  }
  return axes;
}

Axes as_means(Axes axes) {
  for (const Taps& taps : axes) taps.weights.reciprocal_();
  return axes;
}

void check_adaptive_input(const Tensor& self, int64_t rank) {
  is_batched(self, rank);
  check_floating(self);
  check(element_count(self.sizes().last(rank)) > 0, "the input of shape {} has nothing to pool",
        self.sizes());
}

}  // namespace

void lower_sliding_windows(Lowering& lowering, const Place& positions, const Place& counts,
                           int64_t size, int64_t kernel, int64_t stride, int64_t padding,
                           bool counts_padding) {
  lower_windows(lowering, positions.sizes(), counts.dtype(), [&](const Value& window) {
    const Value start = window * stride - padding;
    const Value first = maximum(start, 0);
    const Value end = minimum(start + kernel, size);
    return program::Values{
        first, end, counts_padding ? minimum(start + kernel, size + padding) - start : end - first};
  });
}

void lower_adaptive_windows(Lowering& lowering, const Place& positions, const Place& counts,
                            int64_t size) {
  lower_windows(lowering, positions.sizes(), counts.dtype(), [&](const Value& window) {
    const int64_t count = positions.size(2);
    const Value first = window * size / count;
    const Value end = ((window + 1) * size + (count - 1)) / count;
    return program::Values{first, end, end - first};
  });
}

Tensor AveragePool::of(const Tensor& self) const {
  Axes axes = sliding_windows(*this, self);
  if (self.is_floating_point()) return resample(widen(self), as_means(axes)).to(self.dtype());
  Tensor counts = ones({}, int64, self.device());
  for (Taps& taps : axes) counts = counts.unsqueeze(-1) * std::exchange(taps.weights, {})[0][0];
  return resample(self.to(int64), axes).div(counts, "trunc").to(self.dtype());
}

Tensor AveragePool::gradient(const Tensor& grad_output, const Tensor& self) const {
  check_floating(self);
  check_same_dtype(grad_output, self);
  return resample_gradient(widen(grad_output), as_means(sliding_windows(*this, self)), self.sizes())
      .to(self.dtype());
}

Tensor adaptive_average_pool(int64_t rank, const Tensor& self, IntList output_size) {
  check_adaptive_input(self, rank);
  const Dims counts = per_dimension(output_size, rank, "output_size");
  if (element_count(counts) == 1) return self.mean(IntList{-3, -2, -1}.last(rank), true);
  return resample(widen(self), as_means(adaptive_windows(self, counts))).to(self.dtype());
}

Tensor adaptive_average_pool_gradient(int64_t rank, const Tensor& grad_output, const Tensor& self) {
  check_adaptive_input(self, rank);
  is_batched(grad_output, rank);
  check_same_dtype(grad_output, self);
  const Axes axes = as_means(adaptive_windows(self, grad_output.sizes().last(rank)));
  return resample_gradient(widen(grad_output), axes, self.sizes()).to(self.dtype());
}

}  // namespace keyrail

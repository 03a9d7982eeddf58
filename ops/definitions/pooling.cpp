#include <algorithm>
#include <cmath>

#include "definitions/window.hpp"

namespace keyrail {
namespace {

Dims pooled_sizes(const Window& window, IntList input_sizes, bool ceil_mode) {
  const Dims sizes = window.output_sizes(input_sizes, ceil_mode);
  for (std::size_t d = 0; d < sizes.size(); ++d) {
    check(window.padding[d] <= window.kernel[d] / 2,
          "the padding {} is more than half the kernel {}", window.padding, window.kernel);
    check(input_sizes[d + 2] > 0, "the input of shape {} has nothing to pool", input_sizes);
  }
  return join(input_sizes.first(2), sizes);
}

/// Sums `x` along `dim` over each range [starts[i], ends[i]), of which none is longer than
/// `longest`.
Tensor sum_ranges(const Tensor& x, int64_t dim, const Tensor& starts, const Tensor& ends,
                  int64_t longest) {
  Tensor total;
  const Dims sizes = join(starts.sizes(), Dims(-1 - dim, 1));
  for (int64_t tap = 0; tap < longest; ++tap) {
    const Tensor at = starts + tap;
    const Tensor values =
        where((at < ends).view(sizes), x.index_select(dim, at.clamp_max(x.size(dim) - 1)), 0);
    total = total.defined() ? total + values : values;
  }
  return total;
}

/// Where the ranges tile the dimension, a view does.
Tensor mean_of_tiles(const Tensor& x, int64_t dim, int64_t count) {
  Dims sizes = x.sizes();
  sizes[x.dim() + dim] /= count;
  sizes.insert(x.dim() + dim, count);
  return x.reshape(sizes).mean(dim);
}

Tensor divide_along(const Tensor& x, int64_t dim, const Tensor& counts) {
  return x / counts.view(join(counts.sizes(), Dims(-1 - dim, 1)));
}

}  // namespace

void shape_of_max_pool(Lowering& lowering, const Place& input, IntList kernel_size, IntList stride,
                       IntList padding, IntList dilation, bool ceil_mode) {
  const Dims sizes =
      pooled_sizes({kernel_size, stride, padding, dilation}, input.sizes(), ceil_mode);
  const Dims strides = strides_like(input.impl(), sizes);
  lowering.add_output(sizes, strides, input.dtype());
  lowering.add_output(sizes, strides, int64);
}

void shape_of_max_pool_backward(Lowering& lowering, const Place& grad_output, const Place& indices,
                                IntList input_size, IntList kernel_size, IntList stride,
                                IntList padding, IntList dilation) {
  const Window window{kernel_size, stride, padding, dilation};
  if (grad_output.sizes() != pooled_sizes(window, input_size, true)) {
    check_shape(grad_output, "grad_output", pooled_sizes(window, input_size, false));
  }
  check_tensor(indices, "indices", grad_output.sizes(), int64);
  lowering.add_output(input_size, strides_like(indices.impl(), input_size), grad_output.dtype());
}

Pair compose_max_pool(const Tensor& input, IntList kernel_size, IntList stride, IntList padding,
                      IntList dilation, bool ceil_mode) {
  const Window window{kernel_size, stride, padding, dilation};
  const Dims sizes = pooled_sizes(window, input.sizes(), ceil_mode);
  // A tap in the padding repeats its window's first real one, and so can never win in its place.
  const int64_t plane = element_count(input.sizes().drop_first(2));
  Tensor positions = window.positions(input.sizes(), IntList(sizes).drop_first(2), input.device());
  positions = where(positions == plane, positions.amin(0), positions);
  const Scalar nothing = input.is_floating_point() ? Scalar(-INFINITY) : Scalar(0);
  const auto [values, taps] = unfold(input, positions, nothing).max(2, true);
  const Tensor indices =
      positions.expand(join(input.sizes().first(2), positions.sizes())).gather(2, taps);
  return {values.view(sizes), indices.view(sizes)};
}

Pair max_pool(int64_t rank, const Tensor& self, IntList kernel_size, IntList stride,
              IntList padding, IntList dilation, bool ceil_mode) {
  const bool batched = is_batched(self, rank);
  const auto [values, indices] = _max_pool_forward(
      batched ? self : self.unsqueeze(0), per_dimension(kernel_size, rank, "kernel_size"),
      per_dimension(stride.empty() ? kernel_size : stride, rank, "stride"),
      per_dimension(padding, rank, "padding"), per_dimension(dilation, rank, "dilation"),
      ceil_mode);
  return batched ? Pair(values, indices) : Pair(values.squeeze(0), indices.squeeze(0));
}

// A box average is separable, so both kinds pool one dimension at a time.
Tensor average_pool(int64_t rank, const Tensor& self, IntList kernel_size, IntList stride,
                    IntList padding, bool ceil_mode, bool count_padding,
                    std::optional<int64_t> divisor) {
  is_batched(self, rank);
  check_floating(self);
  check(divisor != 0, "the divisor is 0");
  const Dims kernel = per_dimension(kernel_size, rank, "kernel_size");
  const Dims strides = per_dimension(stride.empty() ? kernel_size : stride, rank, "stride");
  const Dims paddings = per_dimension(padding, rank, "padding");
  const Dims sizes = pooled_sizes({kernel, strides, paddings, Dims(rank, 1)},
                                  join({1, 1}, self.sizes().last(rank)), ceil_mode);
  Tensor x = widen(self);
  for (int64_t d = 0; d < rank; ++d) {
    const int64_t dim = d - rank;
    const int64_t size = self.size(dim);
    const int64_t count = sizes[d + 2];
    if (!divisor && strides[d] == kernel[d] && paddings[d] == 0 && count * kernel[d] <= size) {
      x = mean_of_tiles(x.narrow(dim, 0, count * kernel[d]), dim, count);
      continue;
    }
    const Tensor starts = _sequence_(empty(count, int64, self.device()), -paddings[d], strides[d]);
    const Tensor ends = (starts + kernel[d]).clamp_max(size + paddings[d]);
    const Tensor first = starts.clamp_min(0);
    const Tensor last = ends.clamp_max(size);
    x = sum_ranges(x, dim, first, last, std::min(kernel[d], size));
    if (!divisor) x = divide_along(x, dim, count_padding ? ends - starts : last - first);
  }
  return (divisor ? x / *divisor : x).to(self.dtype());
}

Tensor adaptive_average_pool(int64_t rank, const Tensor& self, IntList output_size) {
  is_batched(self, rank);
  check_floating(self);
  const Dims counts = per_dimension(output_size, rank, "output_size");
  Tensor x = widen(self);
  for (int64_t dim = -rank; dim < 0; ++dim) {
    const int64_t size = self.size(dim);
    const int64_t count = counts[dim + rank];
    check(size > 0 && count > 0, "cannot pool the shape {} to {}", self.sizes(), output_size);
    if (size % count == 0) {
      x = mean_of_tiles(x, dim, count);
      continue;
    }
    const Tensor scaled = arange(count, int64, self.device()) * size;
    const Tensor starts = scaled.floor_divide(count);
    const Tensor ends = (scaled + (size + count - 1)).floor_divide(count);
    x = divide_along(sum_ranges(x, dim, starts, ends, size / count + 2), dim, ends - starts);
  }
  return x.to(self.dtype());
}

}  // namespace keyrail

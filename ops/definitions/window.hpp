// Sliding windows over the spatial dimensions of a [batch, channel, ...] tensor.
#pragma once

#include "generated/definitions.hpp"

namespace keyrail {

/// Whether a tensor with `rank` spatial dimensions has a batch dimension.
bool is_batched(const Tensor& input, int64_t rank);

void check_has_channels(const Tensor& input, int64_t rank);

/// Of `count` windows that share out `size` inputs.
inline int64_t longest_adaptive_window(int64_t size, int64_t count) {
  return count > 0 ? size / count + std::min<int64_t>(size % count, 2) : size;
}

struct Window {
  /// From lists that may give one number for all dimensions. No stride means the kernel's size.
  static Window for_pooling(int64_t rank, IntList kernel, IntList stride, IntList padding,
                            IntList dilation);

  /// Checks the window against an input's shape, and gives the spatial sizes of the output.
  Dims output_sizes(IntList input_sizes, bool ceil_mode = false) const;

  /// The whole shape of the output of pooling, after its further checks.
  Dims pooled_sizes(IntList input_sizes, bool ceil_mode) const;

  /// [taps, outputs]: where in the flattened input plane each tap of each window falls. Padding is
  /// at the position just past the plane.
  Tensor positions(IntList input_sizes, IntList output_sizes, Device device) const;

  Dims kernel;
  Dims stride;
  Dims padding;
  Dims dilation;
};

/// [batch, channel, taps, outputs]: the values at `positions`.
Tensor unfold(const Tensor& input, const Tensor& positions, Scalar padding);

}  // namespace keyrail

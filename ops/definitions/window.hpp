// Sliding windows over the spatial dimensions of a [batch, channel, ...] tensor.
#pragma once

#include "generated/definitions.hpp"

namespace keyrail {

/// One number per spatial dimension, from a list that may give one for all.
Dims per_dimension(IntList values, int64_t rank, std::string_view name);

/// Whether a tensor with `rank` spatial dimensions has a batch dimension.
bool is_batched(const Tensor& input, int64_t rank);

struct Window {
  /// Checks the window against an input's shape, and gives the spatial sizes of the output.
  Dims output_sizes(IntList input_sizes, bool ceil_mode = false) const;

  /// [taps, outputs]: where in the flattened input plane each tap of each window falls. Padding is
  /// at the position just past the plane.
  Tensor positions(IntList input_sizes, IntList output_sizes, Device device) const;

  IntList kernel;
  IntList stride;
  IntList padding;
  IntList dilation;
};

/// [batch, channel, taps, outputs]: the values at `positions`.
Tensor unfold(const Tensor& input, const Tensor& positions, Scalar padding);

}  // namespace keyrail

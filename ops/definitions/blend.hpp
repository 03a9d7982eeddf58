// Linear maps of images that work on one spatial dimension at a time.
#pragma once

#include "generated/definitions.hpp"

namespace keyrail {

/// What goes into each output along one dimension, as tables for `_blend`.
struct Taps {
  int64_t output_size() const { return positions.size(2); }

  Tensor positions;
  Tensor weights;  ///< all 1 if undefined
};

/// `axes` go with the last dimensions.
Tensor resample(Tensor x, Span<Taps> axes);

/// The transpose of `resample`, for an input of shape `sizes`.
Tensor resample_gradient(Tensor grad, Span<Taps> axes, IntList sizes);

}  // namespace keyrail

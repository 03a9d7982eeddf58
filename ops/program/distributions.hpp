// Distributions that are drawn by rejection. An element's attempts have random bits of their own,
// so it does not depend on its neighbours, and a seed still gives one stream on every device.
#pragma once

#include "program/value.hpp"

namespace keyrail::program {

/// What `Draw` takes.
struct Stream {
  Value seed;
  Value counter;
  Value index;
};

/// At least the smallest normal number of `dtype`.
Value draw_gamma(const Stream& stream, const Value& shape, DType dtype);
Value draw_poisson(const Stream& stream, const Value& rate);

}  // namespace keyrail::program

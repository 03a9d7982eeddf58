// What vmap adds to a storage. A tensor's own sizes and strides are then those of one example, so
// that views and shape rules need know nothing of it.
#pragma once

#include <keyrail/core/dims.hpp>
#include <keyrail/core/storage.hpp>

namespace keyrail {

/// The examples of one call of vmap.
struct Axis {
  bool operator==(const Axis&) const = default;

  std::uint64_t level;  ///< later calls have higher ones
  int64_t size;
  bool shares_draws = false;  ///< all its examples get the same random numbers
};

/// From the lowest level to the highest.
using Axes = SmallVector<Axis, 2>;

struct Batch : Pooled {
  Ref<Storage> examples;
  Axes axes;
  Dims strides;            ///< per axis, in bytes
  bool is_shared = false;  ///< `examples` may have other tensors, beyond the boundary of a vmap
};

}  // namespace keyrail

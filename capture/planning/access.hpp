#pragma once

#include <keyrail/core/dims.hpp>
#include <keyrail/core/dtype.hpp>

namespace keyrail::capturing {

/// The elements of a buffer that a launch may touch.
struct Access {
  int64_t end() const { return offset + extent_of(sizes, strides) * size_of(dtype); }

  int buffer = -1;     ///< none for an index operand
  int64_t offset = 0;  ///< in bytes
  DType dtype = int64;
  Dims sizes;
  Dims strides;
  bool reads = false;
  bool writes = false;
};

/// False only if they have no byte in common.
bool may_overlap(const Access& a, const Access& b);

/// True only if `outer` has every byte of `inner`.
bool covers(const Access& outer, const Access& inner);

/// Whether both have the same element at every position of one space.
bool coincide(const Access& a, const Access& b);

}  // namespace keyrail::capturing

#include "planning/access.hpp"

#include <algorithm>

namespace keyrail::capturing {
namespace {

/// Where an access lies within every stretch of `period` bytes.
struct Phase {
  Phase(const Access& access, int64_t period) {
    const int64_t element = size_of(access.dtype);
    begin = (access.offset % period + period) % period;
    length = element;
    for (std::size_t d = 0; d < access.sizes.size(); ++d) {
      const int64_t step = access.strides[d] * element;
      if (step % period != 0) length += (access.sizes[d] - 1) * step;
    }
  }

  int64_t begin;
  int64_t length;
};

/// As two sets of columns of one matrix do.
bool interleave(const Access& a, const Access& b, int64_t period) {
  const Phase first(a, period);
  const Phase second(b, period);
  const int64_t distance = (second.begin - first.begin + period) % period;
  return first.length <= distance && distance + second.length <= period;
}

bool has_no_gaps(const Access& access) {
  Dims sizes = access.sizes;
  for (std::size_t d = 0; d < sizes.size(); ++d) {
    if (access.strides[d] == 0) sizes[d] = 1;
  }
  return is_dense(sizes, access.strides);
}

}  // namespace

bool may_overlap(const Access& a, const Access& b) {
  if (a.buffer != b.buffer || a.buffer < 0) return false;
  if (a.offset == b.offset) return true;
  if (a.end() <= b.offset || b.end() <= a.offset) return false;
  return std::ranges::none_of(a.strides, [&](int64_t stride) {
    return stride > 1 && interleave(a, b, stride * size_of(a.dtype));
  });
}

bool covers(const Access& outer, const Access& inner) {
  if (outer.buffer != inner.buffer) return false;
  return coincide(outer, inner) ||
         (outer.offset <= inner.offset && inner.end() <= outer.end() && has_no_gaps(outer));
}

bool coincide(const Access& a, const Access& b) {
  return a.buffer == b.buffer && a.offset == b.offset && a.dtype == b.dtype && a.sizes == b.sizes &&
         a.strides == b.strides;
}

}  // namespace keyrail::capturing

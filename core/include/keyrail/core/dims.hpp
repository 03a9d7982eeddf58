// Sizes, strides and the arithmetic on them.
#pragma once

#include <cstdint>
#include <keyrail/core/small_vector.hpp>
#include <keyrail/core/span.hpp>
#include <string>

namespace keyrail {

using std::int64_t;
using IntList = Span<int64_t>;
using Dims = SmallVector<int64_t, 6>;

inline bool operator==(IntList a, IntList b) {
  if (a.size() != b.size()) return false;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i] != b[i]) return false;
  }
  return true;
}

/// "[2, 3]"
std::string to_string(IntList values);

Dims join(IntList first, IntList second);

[[noreturn]] void fail_dimension_out_of_range(int64_t dim, int64_t rank);

/// Resolves a negative dimension. A 0-dim tensor counts as having one.
inline int64_t wrap_dim(int64_t dim, int64_t rank) {
  const int64_t count = rank > 0 ? rank : 1;
  if (dim < -count || dim >= count) [[unlikely]]
    fail_dimension_out_of_range(dim, count);
  return dim < 0 ? dim + count : dim;
}

/// One bit per listed dimension. Refuses a dimension that is listed twice.
std::uint64_t dim_mask(IntList dims, int64_t rank);

Dims all_dims_but(int64_t dim, int64_t rank);

/// Refuses a negative size, too many dimensions and a product that overflows.
int64_t element_count(IntList sizes);

/// Refuses a negative stride, and a count of strides other than that of sizes.
void check_strides(IntList sizes, IntList strides);

/// How many elements lie from the first to the last, both included. Refuses an overflow.
int64_t extent_of(IntList sizes, IntList strides);

Dims broadcast_sizes(IntList a, IntList b);

/// Strides that show the same elements in the broadcast shape `target`.
Dims broadcast_strides(IntList sizes, IntList strides, IntList target);

Dims contiguous_strides(IntList sizes);

/// The dimensions from slowest to fastest in memory. The first of `all_strides` that tells two
/// dimensions apart decides; a broadcast dimension or one of size 1 tells nothing.
Dims stride_order(IntList sizes, Span<IntList> all_strides);

/// Strides without gaps for the order that `stride_order` gives.
Dims dense_strides(IntList sizes, IntList order);

bool is_contiguous(IntList sizes, IntList strides);

/// Whether the elements fill their extent exactly, in any order.
bool is_dense(IntList sizes, IntList strides);

/// False only if no two elements can share an address.
bool may_overlap_itself(IntList sizes, IntList strides);

}  // namespace keyrail

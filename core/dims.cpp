#include <keyrail/sdk/kernel.h>

#include <fmt/ranges.h>

#include <algorithm>
#include <keyrail/core/check.hpp>
#include <keyrail/core/dims.hpp>

namespace keyrail {
namespace {

/// Positive if dimension `a` is slower in memory than `b`, negative if faster, 0 if unknown.
int compare_dims(IntList sizes, Span<IntList> all_strides, int64_t a, int64_t b) {
  if (sizes[a] == 1 || sizes[b] == 1) return 0;
  for (const IntList strides : all_strides) {
    if (strides[a] == 0 || strides[b] == 0 || strides[a] == strides[b]) continue;
    return strides[a] > strides[b] ? 1 : -1;
  }
  return 0;
}

/// The dimensions longer than 1, from the smallest stride to the largest.
Dims fastest_first(IntList sizes, IntList strides) {
  Dims dims;
  for (std::size_t d = 0; d < sizes.size(); ++d) {
    if (sizes[d] > 1) dims.push_back(d);
  }
  std::ranges::sort(dims, {}, [&](int64_t d) { return strides[d]; });
  return dims;
}

bool has_zero(IntList sizes) { return std::ranges::contains(sizes, 0); }

}  // namespace

std::string to_string(IntList values) {
  return fmt::format("[{}]", fmt::join(values.begin(), values.end(), ", "));
}

Dims join(IntList first, IntList second) {
  Dims joined = first;
  joined.append(second);
  return joined;
}

void fail_dimension_out_of_range(int64_t dim, int64_t rank) {
  fail<IndexError>("dimension {} is out of range [{}, {}]", dim, -rank, rank - 1);
}

std::uint64_t dim_mask(IntList dims, int64_t rank) {
  std::uint64_t mask = 0;
  for (const int64_t dim : dims) {
    const std::uint64_t bit = 1ULL << wrap_dim(dim, rank);
    check((mask & bit) == 0, "dimension {} appears twice in {}", dim, dims);
    mask |= bit;
  }
  return mask;
}

Dims all_dims_but(int64_t dim, int64_t rank) {
  Dims dims;
  for (int64_t d = 0; d < rank; ++d) {
    if (d != dim) dims.push_back(d);
  }
  return dims;
}

int64_t element_count(IntList sizes) {
  check(sizes.size() <= KR_MAX_RANK, "{} dimensions are more than the limit of {}", sizes.size(),
        int{KR_MAX_RANK});
  int64_t count = 1;
  int64_t span = 1;  // strides must fit even where a 0 makes the tensor empty
  for (const int64_t size : sizes) {
    check(size >= 0, "the shape {} has a negative size", sizes);
    check(!__builtin_mul_overflow(span, std::max<int64_t>(size, 1), &span),
          "the shape {} overflows a 64-bit element count", sizes);
    count *= size;
  }
  return count;
}

void check_strides(IntList sizes, IntList strides) {
  check(sizes.size() == strides.size(), "the shape {} and the strides {} differ in length", sizes,
        strides);
  for (const int64_t stride : strides)
    check(stride >= 0, "the strides {} have a negative one", strides);
}

int64_t extent_of(IntList sizes, IntList strides) {
  if (has_zero(sizes)) return 0;
  int64_t extent = 1;
  for (std::size_t d = 0; d < sizes.size(); ++d) {
    int64_t reach = 0;
    check(!__builtin_mul_overflow(sizes[d] - 1, strides[d], &reach) &&
              !__builtin_add_overflow(extent, reach, &extent),
          "the shape {} with strides {} overflows a 64-bit offset", sizes, strides);
  }
  return extent;
}

Dims broadcast_sizes(IntList a, IntList b) {
  Dims result = a.size() >= b.size() ? a : b;
  const IntList shorter = a.size() >= b.size() ? b : a;
  int64_t* aligned = result.end() - shorter.size();
  for (std::size_t d = 0; d < shorter.size(); ++d) {
    if (aligned[d] == 1) aligned[d] = shorter[d];
    check(shorter[d] == 1 || shorter[d] == aligned[d], "the shapes {} and {} do not broadcast", a,
          b);
  }
  return result;
}

Dims broadcast_strides(IntList sizes, IntList strides, IntList target) {
  check(sizes.size() <= target.size(), "the shape {} does not broadcast to {}", sizes, target);
  Dims result(target.size(), 0);
  const std::size_t added = target.size() - sizes.size();
  for (std::size_t d = 0; d < sizes.size(); ++d) {
    if (sizes[d] == target[added + d]) {
      result[added + d] = strides[d];
    } else {
      check(sizes[d] == 1, "the shape {} does not broadcast to {}", sizes, target);
    }
  }
  return result;
}

Dims contiguous_strides(IntList sizes) {
  Dims strides = sizes;
  std::uint64_t next = 1;  // may wrap: element_count is what refuses such a shape
  for (std::size_t d = sizes.size(); d-- > 0;) {
    strides[d] = static_cast<int64_t>(next);
    next *= std::max<int64_t>(sizes[d], 1);
  }
  return strides;
}

Dims stride_order(IntList sizes, Span<IntList> all_strides) {
  // The comparison is no strict order, so this inserts by hand and looks past the unknowns.
  Dims order;
  for (std::size_t dim = 0; dim < sizes.size(); ++dim) {
    std::size_t position = dim;
    for (std::size_t i = dim; i-- > 0;) {
      const int comparison = compare_dims(sizes, all_strides, dim, order[i]);
      if (comparison < 0) break;
      if (comparison > 0) position = i;
    }
    order.insert(position, dim);
  }
  return order;
}

Dims dense_strides(IntList sizes, IntList order) {
  Dims ordered;
  for (const int64_t dim : order) ordered.push_back(sizes[dim]);
  ordered = contiguous_strides(ordered);
  Dims strides = sizes;
  for (std::size_t i = 0; i < order.size(); ++i) strides[order[i]] = ordered[i];
  return strides;
}

bool is_contiguous(IntList sizes, IntList strides) {
  int64_t expected = 1;
  for (std::size_t d = sizes.size(); d-- > 0;) {
    if (sizes[d] != 1 && strides[d] != expected) return has_zero(sizes);
    expected *= sizes[d];
  }
  return true;
}

bool is_dense(IntList sizes, IntList strides) {
  if (is_contiguous(sizes, strides)) return true;
  int64_t expected = 1;
  for (const int64_t d : fastest_first(sizes, strides)) {
    if (strides[d] != expected) return false;
    expected *= sizes[d];
  }
  return true;
}

bool may_overlap_itself(IntList sizes, IntList strides) {
  if (is_contiguous(sizes, strides)) return false;
  int64_t reach = 0;
  for (const int64_t d : fastest_first(sizes, strides)) {
    if (strides[d] <= reach) return true;
    reach += (sizes[d] - 1) * strides[d];
  }
  return false;
}

}  // namespace keyrail

// The layouts that native operators want of their tensors.
#pragma once

#include <bit>
#include <numeric>
#include <vector>

#include "jobs.hpp"
#include "staging.hpp"

namespace keyrail::cpu {

/// Dimensions from the outermost in memory to the innermost.
using Order = std::vector<int>;

inline Order row_major(int rank) {
  Order order(rank);
  std::ranges::iota(order, 0);
  return order;
}

/// Row-major, but with dimension `dim` innermost.
inline Order with_last(int rank, int dim) {
  Order order = row_major(rank);
  std::rotate(order.begin() + dim, order.begin() + dim + 1, order.end());
  return order;
}

inline Order channels_last(int rank) { return with_last(rank, 1); }

inline Order memory_order(const sdk::Tensor& tensor) {
  Order order = row_major(tensor.rank());
  std::ranges::stable_sort(order, std::greater(), [&](int dim) { return tensor.strides[dim]; });
  return order;
}

inline std::vector<int64_t> dense_strides(sdk::Integers sizes, const Order& order) {
  std::vector<int64_t> strides(sizes.size());
  int64_t stride = 1;
  for (auto dim = order.rbegin(); dim != order.rend(); ++dim) {
    strides[*dim] = std::exchange(stride, stride * sizes[*dim]);
  }
  return strides;
}

inline bool is_dense(const sdk::Tensor& tensor, const Order& order) {
  return has_strides(tensor, dense_strides(tensor.sizes, order));
}

/// The layout of a [..., length] tensor as dense rows.
inline Rows rows_along(const sdk::Tensor& tensor, int dim) {
  return {tensor.numel() / tensor.sizes[dim], tensor.sizes[dim]};
}

/// Slides for the trailing dimensions of two batched tensors.
inline Slides slides_of(sdk::Integers input, sdk::Integers output, sdk::Integers taps,
                        sdk::Integers stride, sdk::Integers padding, sdk::Integers dilation) {
  Slides slides;
  for (std::size_t d = 0; d < taps.size(); ++d) {
    slides.at(slides.size() - taps.size() + d) = {input[2 + d], output[2 + d], taps[d],
                                                  stride[d],    padding[d],    dilation[d]};
  }
  return slides;
}

/// A kernel whose loops see dense tensors, whatever the call's are like.
class DenseKernel : public ScratchKernel {
 public:
  /// An empty `order` means row-major.
  Staged stage(const sdk::Tensor& tensor, kr_role role, const Order& order = {},
               kr_dtype dtype = KR_FLOAT32) {
    const Order& wanted = order.empty() ? row_major(tensor.rank()) : order;
    return {*this, tensor, role, dense_strides(tensor.sizes, wanted), dtype};
  }

  Staged input(const sdk::Call& call, int position, const Order& order = {},
               kr_dtype dtype = KR_FLOAT32) {
    return stage(call.tensor(position), KR_ROLE_INPUT, order, dtype);
  }

  Staged output(const sdk::Call& call, int index, const Order& order = {},
                kr_dtype dtype = KR_FLOAT32) {
    const Order& wanted = order.empty() ? row_major(call.output(index).rank()) : order;
    return stage(call.output(index, wanted), KR_ROLE_OUTPUT, wanted, dtype);
  }

  Region reserve_floats(int64_t count) { return reserve(count * int64_t{sizeof(float)}); }
};

/// `Kernel<T>(call, dtype)`, for the type that the call's first tensor has in a register.
template <template <class> class Kernel>
sdk::KernelPtr for_register_type(const sdk::Call& call) {
  const kr_dtype dtype = register_type(call.tensor(0).dtype);
  return visit_register(
      dtype, [&]<class T>() -> sdk::KernelPtr { return std::make_unique<Kernel<T>>(call, dtype); });
}

/// The same for a tensor that is known to be floating.
template <template <class> class Kernel>
sdk::KernelPtr for_floating_type(const sdk::Call& call) {
  if (call.tensor(0).dtype == KR_FLOAT64) return std::make_unique<Kernel<double>>(call, KR_FLOAT64);
  return std::make_unique<Kernel<float>>(call, KR_FLOAT32);
}

/// Into how many parts to cut rows that are summed over. This depends on the shape alone, so that
/// sums do not depend on the number of threads.
inline int64_t chunks_of(Rows rows) {
  constexpr int64_t kMostChunks = 64;
  constexpr int64_t kLeastRows = 16;
  constexpr int64_t kLeastElements = 8 * 1024;
  const int64_t most = std::min(rows.count / kLeastRows, rows.count * rows.length / kLeastElements);
  return static_cast<int64_t>(
      std::bit_floor<std::uint64_t>(std::clamp<int64_t>(most, 1, kMostChunks)));
}

}  // namespace keyrail::cpu

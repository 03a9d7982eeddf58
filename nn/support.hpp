// What the layers' sources have in common.
#pragma once

#include <cmath>
#include <keyrail/core/check.hpp>
#include <keyrail/ops/ops.hpp>

namespace keyrail::nn {

inline Tensor uniform_by_fan_in(IntList sizes, int64_t fan_in) {
  const double bound = fan_in > 0 ? 1 / std::sqrt(static_cast<double>(fan_in)) : 0;
  return empty(sizes).uniform_(-bound, bound);
}

inline void check_sizes(std::string_view layer, IntList sizes) {
  for (const int64_t size : sizes) check(size >= 0, "{}: the size {} is negative", layer, size);
}

inline Tensor initial_weight(std::string_view layer, IntList sizes) {
  check_sizes(layer, sizes);
  return uniform_by_fan_in(sizes, element_count(sizes.drop_first(1)));
}

inline Tensor initial_bias(int64_t count, const Tensor& weight) {
  return uniform_by_fan_in(count, element_count(weight.sizes().drop_first(1)));
}

/// Of an operator's forms for 1, 2 and 3 spatial dimensions, the one for `Rank`.
template <int Rank>
constexpr auto of_rank(auto... forms) {
  return std::get<Rank - 1>(std::tuple(forms...));
}

}  // namespace keyrail::nn

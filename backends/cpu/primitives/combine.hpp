// The ABI's combiners on single elements, for scatter and scan.
#pragma once

#include <array>
#include <cmath>
#include <keyrail/sdk/dtype.hpp>
#include <type_traits>

namespace keyrail::cpu {

template <kr_combiner kCombiner, class T>
T combine(T a, T b) {
  if constexpr (kCombiner == KR_COMBINE_REPLACE) {
    return b;
  } else if constexpr (kCombiner == KR_COMBINE_MIN || kCombiner == KR_COMBINE_MAX) {
    // Compilers would make a conditional a branch, and that would be a coin toss.
    const int wins = kCombiner == KR_COMBINE_MIN ? b < a : b > a;
    return std::array{a, b}[wins | int{std::isnan(b)}];
  } else {
    // Unsigned arithmetic wraps; converting back to bool makes the sum "or".
    using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
    const auto left = static_cast<Wrapping>(a);
    const auto right = static_cast<Wrapping>(b);
    const Wrapping result = kCombiner == KR_COMBINE_SUM ? left + right : left * right;
    return static_cast<T>(result);
  }
}

/// Calls `visitor.operator()<T, kCombiner>()` for an element type and a combiner.
template <class Visitor>
auto visit_combiner(kr_dtype dtype, kr_combiner combiner, const Visitor& visitor) {
  return sdk::visit_dtype(dtype, [&]<class T>() {
    switch (combiner) {
      case KR_COMBINE_SUM: return visitor.template operator()<T, KR_COMBINE_SUM>();
      case KR_COMBINE_PRODUCT: return visitor.template operator()<T, KR_COMBINE_PRODUCT>();
      case KR_COMBINE_MIN: return visitor.template operator()<T, KR_COMBINE_MIN>();
      case KR_COMBINE_MAX: return visitor.template operator()<T, KR_COMBINE_MAX>();
      default: return visitor.template operator()<T, KR_COMBINE_REPLACE>();
    }
  });
}

}  // namespace keyrail::cpu

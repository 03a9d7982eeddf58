// Joining the rows or the columns of a tile, for reductions.
#include <limits>

#include "simd/loops.hpp"
#include "simd/vector.hpp"

namespace keyrail::cpu::KEYRAIL_ISA {
namespace {

template <class T, kr_combiner kCombiner>
struct Joiner {
  static Vector<T> identity() {
    using Limits = std::numeric_limits<T>;
    if (kCombiner == KR_COMBINE_SUM) return splat<T>(0);
    if (kCombiner == KR_COMBINE_PRODUCT) return splat<T>(1);
    const T highest = Limits::has_infinity ? Limits::infinity() : Limits::max();
    const T lowest = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
    return splat(kCombiner == KR_COMBINE_MIN ? highest : lowest);
  }

  template <class V>
  HWY_INLINE V operator()(V a, V b) const {
    if constexpr (kCombiner == KR_COMBINE_SUM) return hn::Add(a, b);
    if constexpr (kCombiner == KR_COMBINE_PRODUCT) return hn::Mul(a, b);
    if constexpr (kCombiner == KR_COMBINE_MIN) return minimum(a, b);
    if constexpr (kCombiner == KR_COMBINE_MAX) return maximum(a, b);
  }
};

/// Joins `count` vectors, `stride` elements apart, in four chains that hide the latency.
template <class T, class Join, class Lanes>
HWY_INLINE Vector<T> join_vectors(const T* values, int64_t count, int64_t stride, Lanes lanes) {
  const Join join;
  Vector<T> total = lanes.load(values);
  int64_t i = 1;
  if (count >= 4) {
    std::array<Vector<T>, 4> chains{total};
    unroll<3>([&](auto k) { chains[k + 1] = lanes.load(values + (k + 1) * stride); });
    for (i = 4; i + 4 <= count; i += 4) {
      unroll<4>(
          [&](auto k) { chains[k] = join(chains[k], lanes.load(values + (i + k) * stride)); });
    }
    total = join(join(chains[0], chains[1]), join(chains[2], chains[3]));
  }
  for (; i < count; ++i) total = join(total, lanes.load(values + i * stride));
  return total;
}

template <class T, class Join>
[[gnu::flatten]] void fold_rows(void* totals, const void* tile, int64_t rows, int64_t columns,
                                bool fresh) {
  const Join join;
  const hn::CappedTag<T, 1> single;
  const int64_t whole = columns / kLanes<T>;
  const Partial<T> tail(columns % kLanes<T>);
  const auto* row = static_cast<const T*>(tile);
  for (T* total = static_cast<T*>(totals); rows > 0; --rows, ++total, row += columns) {
    Vector<T> lanes = Join::identity();
    if (tail.count() > 0) lanes = tail.keep(tail.load(row + whole * kLanes<T>), lanes);
    if (whole > 0) lanes = join(lanes, join_vectors<T, Join>(row, whole, kLanes<T>, Whole<T>()));
    const T value = join_lanes(lanes, join);
    *total = fresh ? value : hn::GetLane(join(hn::Set(single, *total), hn::Set(single, value)));
  }
}

template <class T, class Join>
[[gnu::flatten]] void fold_columns(void* totals, const void* tile, int64_t rows, int64_t columns,
                                   bool fresh) {
  auto* out = static_cast<T*>(totals);
  const auto* values = static_cast<const T*>(tile);
  if (rows == 1 && !fresh) {  // as every tile of a wide matrix is
    return for_each_vector<T>(columns, [&](int64_t j, auto lanes) {
      lanes.store(Join()(lanes.load(out + j), lanes.load(values + j)), out + j);
    });
  }
  for_each_vector<T>(columns, [&](int64_t j, auto lanes) {
    const Vector<T> before = fresh ? Join::identity() : lanes.load(out + j);
    lanes.store(Join()(before, join_vectors<T, Join>(values + j, rows, columns, lanes)), out + j);
  });
}

template <class T, kr_combiner kCombiner>
constexpr Folds folds() {
  // Sums and products of integers wrap, which only unsigned ones may.
  if constexpr (std::is_signed_v<T> && std::is_integral_v<T> && kCombiner <= KR_COMBINE_PRODUCT) {
    return folds<std::make_unsigned_t<T>, kCombiner>();
  } else {
    return {fold_rows<T, Joiner<T, kCombiner>>, fold_columns<T, Joiner<T, kCombiner>>};
  }
}

}  // namespace

Folds find_folds(kr_combiner combiner, kr_dtype type) {
  if (type == KR_BOOL && combiner == KR_COMBINE_SUM) combiner = KR_COMBINE_MAX;
  return visit_register(type, [&]<class T>() {
    switch (combiner) {
      case KR_COMBINE_SUM: return folds<T, KR_COMBINE_SUM>();
      case KR_COMBINE_PRODUCT: return folds<T, KR_COMBINE_PRODUCT>();
      case KR_COMBINE_MIN: return folds<T, KR_COMBINE_MIN>();
      case KR_COMBINE_MAX: return folds<T, KR_COMBINE_MAX>();
      default: throw sdk::Error(KR_VALUE_ERROR, "a reduction cannot use this combiner");
    }
  });
}

}  // namespace keyrail::cpu::KEYRAIL_ISA

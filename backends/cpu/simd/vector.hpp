// Highway's vectors for the instruction set that this file is being compiled for, KEYRAIL_ISA.
#pragma once

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

namespace keyrail::cpu::KEYRAIL_ISA {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vector = hn::Vec<Tag<T>>;
template <class V>
using Lane = hn::TFromV<V>;
template <class T>
inline constexpr std::int64_t kLanes = hn::MaxLanes(Tag<T>());

inline constexpr bool kHasMaskedMoves = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2;

/// Under AVX2 a masked load takes an arithmetic unit, and on AMD a masked store takes a dozen
/// cycles.
inline constexpr bool kMasksAreFree = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3;

using Floats = Vector<float>;

template <class T>
HWY_INLINE Vector<T> splat(T value) {
  return hn::Set(Tag<T>(), value);
}

/// Calls `body(i)` with i from 0 to kCount - 1 as constants, so that arrays stay in registers.
template <int kCount, class Body>
void unroll(const Body& body) {
  [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    (body(std::integral_constant<int, kIndex>{}), ...);
  }(std::make_integer_sequence<int, kCount>{});
}

/// Reads and writes whole vectors.
template <class T>
struct Whole {
  static constexpr std::int64_t count() { return kLanes<T>; }
  HWY_INLINE Vector<T> load(const T* from) const { return hn::LoadU(Tag<T>(), from); }
  HWY_INLINE void store(Vector<T> value, T* to) const { hn::StoreU(value, Tag<T>(), to); }
  HWY_INLINE Vector<T> keep(Vector<T> value, Vector<T> /*rest*/) const { return value; }
};

/// Reads and writes the first lanes of a vector, and touches no memory after them.
template <class T>
class Partial {
 public:
  HWY_INLINE explicit Partial(std::int64_t count)
      : mask_(hn::FirstN(Tag<T>(), static_cast<std::size_t>(count))), count_(count) {}

  std::int64_t count() const { return count_; }

  /// The other lanes are zero.
  HWY_INLINE Vector<T> load(const T* from) const {
    if constexpr (kHasMaskedMoves) return hn::MaskedLoad(mask_, Tag<T>(), from);
    if (count_ == kLanes<T>) return Whole<T>().load(from);
    std::array<T, kLanes<T>> lanes{};
    std::copy_n(from, std::min(count_, kLanes<T>), lanes.data());
    return Whole<T>().load(lanes.data());
  }

  HWY_INLINE void store(Vector<T> value, T* to) const {
    if (!kMasksAreFree && count_ == kLanes<T>) return Whole<T>().store(value, to);
    if constexpr (kHasMaskedMoves) return hn::BlendedStore(value, mask_, Tag<T>(), to);
    std::array<T, kLanes<T>> lanes{};
    Whole<T>().store(value, lanes.data());
    std::copy_n(lanes.data(), std::min(count_, kLanes<T>), to);
  }

  /// `value` in the first lanes, `rest` in the others.
  HWY_INLINE Vector<T> keep(Vector<T> value, Vector<T> rest) const {
    return hn::IfThenElse(mask_, value, rest);
  }

 private:
  hn::Mask<Tag<T>> mask_;
  std::int64_t count_;
};

/// Calls `body(i, lanes)` for each vector of [0, count); `lanes` is a Whole, or at last a Partial.
template <class T, class Body>
void for_each_vector(std::int64_t count, const Body& body) {
  std::int64_t i = 0;
  for (; i + kLanes<T> <= count; i += kLanes<T>) body(i, Whole<T>());
  if constexpr (kLanes<T> > 1) {
    if (i < count) body(i, Partial<T>(count - i));
  }
}

/// Joins the lanes of a vector pairwise, with a function of two vectors of any length.
template <class V, class Join>
HWY_INLINE Lane<V> join_lanes(V value, const Join& join) {
  if constexpr (hn::MaxLanes(hn::DFromV<V>()) == 1) {
    return hn::GetLane(value);
  } else {
    const hn::Half<hn::DFromV<V>> half;
    return join_lanes(join(hn::LowerHalf(half, value), UpperHalf(half, value)), join);
  }
}

template <class V>
HWY_INLINE Lane<V> sum_of_lanes(V value) {
  return join_lanes(value, [](auto a, auto b) { return hn::Add(a, b); });
}

// The processor's own minimum and maximum drop a NaN in one of their arguments: on x86, the first.
inline constexpr bool kKeepsSecondNan = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2;

/// Has `value` computed here and now. GCC would merge a minimum with the choice after it into twice
/// as many instructions, or put off eight such choices until the registers run out.
template <class V>
HWY_INLINE V sealed(V value) {
  asm volatile("" : "+v"(value.raw));
  return value;
}

template <class V>
HWY_INLINE V minimum(V a, V b) {
  if constexpr (!hwy::IsFloat<Lane<V>>()) {
    return hn::Min(a, b);
  } else if constexpr (kKeepsSecondNan) {
    return sealed(hn::IfThenElse(hn::IsNaN(a), a, sealed(hn::Min(a, b))));
  } else {
    return hn::IfThenElse(hn::Or(hn::Lt(a, b), hn::IsNaN(a)), a, b);
  }
}

template <class V>
HWY_INLINE V maximum(V a, V b) {
  if constexpr (!hwy::IsFloat<Lane<V>>()) {
    return hn::Max(a, b);
  } else if constexpr (kKeepsSecondNan) {
    return sealed(hn::IfThenElse(hn::IsNaN(a), a, sealed(hn::Max(a, b))));
  } else {
    return hn::IfThenElse(hn::Or(hn::Gt(a, b), hn::IsNaN(a)), a, b);
  }
}

/// Applies a function of scalars to each lane.
template <class Function, class V, class... More>
HWY_NOINLINE V each_lane(const Function& function, V first, More... more) {
  using T = Lane<V>;
  const auto lanes_of = [](V value) {
    std::array<T, kLanes<T>> lanes{};
    Whole<T>().store(value, lanes.data());
    return lanes;
  };
  auto result = lanes_of(first);
  for (std::int64_t i = 0; i < kLanes<T>; ++i)
    result[i] = function(result[i], lanes_of(more)[i]...);
  return Whole<T>().load(result.data());
}

}  // namespace keyrail::cpu::KEYRAIL_ISA

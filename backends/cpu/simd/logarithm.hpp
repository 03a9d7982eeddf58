// The logarithms and powers of float32, on the terms of math.hpp.
#pragma once

#include "simd/math.hpp"

namespace keyrail::cpu::KEYRAIL_ISA {

/// A positive normal float as `fraction` * 2^`exponent`, with the fraction as near 1 as can be.
struct Binade {
  HWY_INLINE explicit Binade(Floats x) {
    constexpr std::int32_t kHalfRoot2 = 0x3f3504f3;
    const auto bits = hn::BitCast(Tag<std::int32_t>(), x);
    const auto power = hn::ShiftRight<23>(hn::Sub(bits, splat(kHalfRoot2)));
    exponent = hn::ConvertTo(Tag<float>(), power);
    fraction = hn::BitCast(Tag<float>(), hn::Sub(bits, hn::ShiftLeft<23>(power)));
  }

  Floats fraction;
  Floats exponent;
};

HWY_INLINE auto is_positive_normal(Floats x) {
  return hn::And(hn::Ge(x, splat(std::numeric_limits<float>::min())), hn::Lt(x, splat(INFINITY)));
}

/// log(x) + `little`, for a positive normal x.
HWY_INLINE Floats normal_log(Floats x, Floats little) {
  const Binade parts(x);
  const Floats f = hn::Sub(parts.fraction, splat(1.0F));
  const Floats series = polynomial(f, -0.499999911F, 0.333339512F, -0.250017554F, 0.199620724F,
                                   -0.165705085F, 0.149179742F, -0.143075213F, 0.087348409F);
  const Floats rest = hn::Add(hn::MulAdd(hn::Mul(f, f), series, little), f);
  return hn::MulAdd(parts.exponent, splat(0x1.62e43p-1F), rest);
}

template <class V>
HWY_INLINE V log(V x) {
  if constexpr (!kHasOwnMath<V>) {
    return library::log(x);
  } else {
    return where_usual(is_positive_normal(x), normal_log(x, splat(0.0F)),
                       [&] { return library::log(x); });
  }
}

template <class V>
HWY_INLINE V log1p(V x) {
  if constexpr (!kHasOwnMath<V>) {
    return library::log1p(x);
  } else {
    const V sum = hn::Add(x, splat(1.0F));
    const V rounded_away = hn::Sub(x, hn::Sub(sum, splat(1.0F)));
    return where_usual(is_positive_normal(sum),
                       hn::CopySign(normal_log(sum, hn::Div(rounded_away, sum)), x),
                       [&] { return library::log1p(x); });
  }
}

/// (`fraction` * 2^`exponent`)^y in doubles, whose spare bits absorb the error that y magnifies.
template <class V>
HWY_INLINE V wide_power(V fraction, V exponent, V y) {
  constexpr double kLn2 = std::numbers::ln2;
  const V s = hn::Div(hn::Sub(fraction, splat(1.0)), hn::Add(fraction, splat(1.0)));
  const V series = polynomial(hn::Mul(s, s), 2.0, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11);
  const V log2 = hn::MulAdd(hn::Mul(s, splat(1 / kLn2)), series, exponent);
  const V t = hn::Min(hn::Max(hn::Mul(y, log2), splat(-200.0)), splat(200.0));
  const V bias = splat(0x1.8p52 + 1023);
  const V biased = hn::Add(t, bias);
  const V r = hn::Mul(hn::Sub(t, hn::Sub(biased, bias)), splat(kLn2));
  const V scale =
      hn::BitCast(Tag<double>(), hn::ShiftLeft<52>(hn::BitCast(Tag<std::uint64_t>(), biased)));
  return hn::Mul(scale, polynomial(r, 1.0, 1.0, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720,
                                   1.0 / 5040, 1.0 / 40320));
}

template <class V>
HWY_INLINE V pow(V x, V y) {
  if constexpr (!kHasOwnMath<V>) {
    return library::pow(x, y);
  } else {
    const Binade parts(x);
    const hn::Half<hn::DFromV<V>> half;
    const auto power_of = [&](auto part) {
      const auto wide = [&](V all) { return hn::PromoteTo(Tag<double>(), part(all)); };
      return hn::DemoteTo(half, wide_power(wide(parts.fraction), wide(parts.exponent), wide(y)));
    };
    const V result = Combine(hn::DFromV<V>(), power_of([&](V all) { return UpperHalf(half, all); }),
                             power_of([&](V all) { return hn::LowerHalf(half, all); }));
    return where_usual(hn::And(is_positive_normal(x), hn::IsFinite(y)), result,
                       [&] { return library::pow(x, y); });
  }
}

}  // namespace keyrail::cpu::KEYRAIL_ISA

// The functions that neural networks spend their time in, inline for float32. Each is within 3
// units in the last place; the polynomials are minimax fits. Everything else is the library's.
#pragma once

#include <limits>
#include <numbers>

#include "simd/library.hpp"

namespace keyrail::cpu::KEYRAIL_ISA {

/// The range reductions below count on a fused multiply-add.
template <class V>
inline constexpr bool kHasOwnMath =
    std::is_same_v<V, Floats> && HWY_NATIVE_FMA && kLanes<float> > 1;

/// c0 + c1 x + c2 x^2 + ...
template <class V, class... Higher>
HWY_INLINE V polynomial(V x, Lane<V> c0, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return splat(c0);
  } else {
    return hn::MulAdd(polynomial(x, higher...), x, splat(c0));
  }
}

/// `result` in the `usual` lanes. In the others it is `fallback()`, which is seldom needed.
template <class Mask, class V, class Fallback>
HWY_INLINE V where_usual(Mask usual, V result, const Fallback& fallback) {
  if (hn::AllTrue(Tag<float>(), usual)) [[likely]] {
    return result;
  }
  return hn::IfThenElse(usual, result, fallback());
}

/// Adding this rounds to an integer, and leaves that integer in the low bits.
inline constexpr float kRounder = 0x1.8p23F;

/// Shifts the bits of each float left.
template <int kCount>
HWY_INLINE Floats shift_bits(Floats x) {
  return hn::BitCast(Tag<float>(), hn::ShiftLeft<kCount>(hn::BitCast(Tag<std::uint32_t>(), x)));
}

/// x * 2^n for a whole n in [-252, 254].
HWY_INLINE Floats scale_by_power_of_two(Floats x, Floats n) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return Floats{_mm512_maskz_scalef_ps(0xffff, x.raw, n.raw)};
#else
  // In two factors, as 2^n itself may not be a normal float.
  const Floats biased = splat(kRounder + 127);
  const Floats half = hn::MulAdd(n, splat(0.5F), biased);
  const Floats rest = hn::Add(hn::Sub(n, hn::Sub(half, biased)), biased);
  return hn::Mul(hn::Mul(x, shift_bits<23>(half)), shift_bits<23>(rest));
#endif
}

/// Unlike Min, this keeps a NaN on every processor.
HWY_INLINE Floats at_most(Floats x, float bound) {
  if constexpr (kKeepsSecondNan) return hn::Min(splat(bound), x);
  return hn::IfThenElse(hn::Gt(x, splat(bound)), splat(bound), x);
}

/// x as n ln 2 + r, for a whole n and the least r.
struct Doublings {
  HWY_INLINE explicit Doublings(Floats x)
      : n(hn::Sub(hn::MulAdd(x, splat(0x1.715476p0F), splat(kRounder)), splat(kRounder))),
        r(hn::NegMulAdd(n, splat(-0x1.05c61p-29F),  // ln 2, in two parts
                        hn::NegMulAdd(n, splat(0x1.62e43p-1F), x))) {}

  Floats n;
  Floats r;
};

/// 2^n e^r, for |r| up to half of ln 2.
HWY_INLINE Floats doubled_exp(Floats n, Floats r) {
  return scale_by_power_of_two(polynomial(r, 1.0F, 1.0F, 0.49999994F, 0.166665211F, 0.0416682623F,
                                          0.0083686728F, 0.00138209946F),
                               n);
}

/// e^x for |x| < 170.
HWY_INLINE Floats bounded_exp(Floats x) {
  const auto [n, r] = Doublings(x);
  return doubled_exp(n, r);
}

template <class V>
HWY_INLINE V exp2(V x) {
  if constexpr (!kHasOwnMath<V>) {
    return library::exp2(x);
  } else {
    const auto vanishes = hn::Lt(x, splat(-151.0F));
    const V bounded = hn::IfThenZeroElse(vanishes, at_most(x, 129));
    const V n = hn::Sub(hn::Add(bounded, splat(kRounder)), splat(kRounder));
    return hn::IfThenZeroElse(vanishes,
                              doubled_exp(n, hn::Mul(hn::Sub(bounded, n), splat(0x1.62e43p-1F))));
  }
}

template <class V>
HWY_INLINE V exp(V x) {
  if constexpr (!kHasOwnMath<V>) {
    return library::exp(x);
  } else {
    // Masked scores are common, and a product that underflows is slow: give those lanes e^0.
    const auto vanishes = hn::Lt(x, splat(-104.0F));
    return hn::IfThenZeroElse(vanishes, bounded_exp(hn::IfThenZeroElse(vanishes, at_most(x, 89))));
  }
}

template <class V>
HWY_INLINE V expm1(V x) {
  if constexpr (!kHasOwnMath<V>) {
    return library::expm1(x);
  } else {
    const auto [n, r] = Doublings(hn::Max(x, splat(-30.0F)));
    const V series =
        polynomial(r, 0.49999997F, 0.166665435F, 0.0416672006F, 0.00836653821F, 0.00138825178F);
    const V power = scale_by_power_of_two(splat(1.0F), n);
    const V result =
        hn::MulAdd(power, hn::MulAdd(hn::Mul(r, r), series, r), hn::Sub(power, splat(1.0F)));
    return where_usual(hn::Lt(x, splat(88.0F)), hn::CopySign(result, x),
                       [&] { return library::expm1(x); });
  }
}

template <class V>
HWY_INLINE V tanh(V x) {
  if constexpr (!kHasOwnMath<V>) {
    return library::tanh(x);
  } else {
    const V a = at_most(hn::Abs(x), 10);
    const V square = hn::Mul(a, a);
    const V series = polynomial(square, -0.333332837F, 0.133314848F, -0.0537429973F, 0.0206490625F,
                                -0.00571544282F);
    const V small = hn::MulAdd(hn::Mul(series, square), a, a);
    const V growth = hn::Add(bounded_exp(hn::Add(a, a)), splat(1.0F));
    const V large = hn::Sub(splat(1.0F), hn::Div(splat(2.0F), growth));
    return hn::CopySignToAbs(hn::IfThenElse(hn::Lt(a, splat(0.625F)), small, large), x);
  }
}

template <class V>
HWY_INLINE V erf(V x) {
  if constexpr (!kHasOwnMath<V>) {
    return library::erf(x);
  } else {
    const V a = at_most(hn::Abs(x), 4);
    const V series = polynomial(hn::Mul(a, a), 0.128379121F, -0.37612313F, 0.112800166F,
                                -0.0267051887F, 0.00490886904F, -0.00055902265F);
    const V small = hn::MulAdd(series, a, a);
    // log2(1 - erf(a)) is nearly a parabola.
    const V exponent = polynomial(hn::Sub(a, splat(1.0F)), -2.66841674F, -3.80721498F, -1.21650302F,
                                  -0.0592258535F, 0.0130571481F, -0.00167080131F);
    const V n = hn::Round(exponent);
    const V power = polynomial(hn::Sub(exponent, n), 1.0F, 0.693147004F, 0.240222469F,
                               0.0555071123F, 0.00967129413F, 0.0013269406F);
    const V large = hn::Sub(splat(1.0F), scale_by_power_of_two(power, n));
    return hn::CopySignToAbs(hn::IfThenElse(hn::Lt(a, splat(1.0F)), small, large), x);
  }
}

/// sin(x + kQuarters * pi / 2) for kQuarters 0 or 1; `fallback` takes over for large arguments.
template <int kQuarters, class V, class Fallback>
HWY_INLINE V shifted_sine(V x, const Fallback& fallback) {
  if constexpr (!kHasOwnMath<V>) {
    return fallback(x);
  } else {
    const V a = hn::Abs(x);
    const V turns = hn::MulAdd(a, splat(0x1.45f306p-2F), splat(0.5F * kQuarters));
    const V rounded = hn::Add(turns, splat(kRounder));
    V n = hn::Sub(rounded, splat(kRounder));
    if constexpr (kQuarters != 0) n = hn::Sub(n, splat(0.5F));
    V r = hn::NegMulAdd(n, splat(0x1.921fb6p1F), a);  // pi, in three parts
    r = hn::NegMulAdd(n, splat(-0x1.777a5cp-24F), r);
    r = hn::NegMulAdd(n, splat(-0x1.ee59dap-49F), r);
    const V square = hn::Mul(r, r);
    const V series =
        polynomial(square, -0.166666597F, 0.00833306648F, -0.000198094407F, 2.60514048e-06F);
    V result = hn::Xor(hn::MulAdd(hn::Mul(series, square), r, r), shift_bits<31>(rounded));
    if constexpr (kQuarters == 0) result = hn::Xor(result, hn::Xor(a, x));
    return where_usual(hn::Le(a, splat(16384.0F)), result, [&] { return fallback(x); });
  }
}

template <class V>
HWY_INLINE V sin(V x) {
  return shifted_sine<0>(x, [](V large) { return library::sin(large); });
}

template <class V>
HWY_INLINE V cos(V x) {
  return shifted_sine<1>(x, [](V large) { return library::cos(large); });
}

template <class V>
HWY_INLINE V atan2(V y, V x) {
  if constexpr (!kHasOwnMath<V>) {
    return library::atan2(y, x);
  } else {
    constexpr float kPi = std::numbers::pi_v<float>;
    const V rise = hn::Abs(y);
    const V run = hn::Abs(x);
    const auto is_steep = hn::Gt(rise, run);
    const V slope =
        hn::Div(hn::IfThenElse(is_steep, run, rise), hn::IfThenElse(is_steep, rise, run));
    const V square = hn::Mul(slope, slope);
    const V series = polynomial(square, -0.333331525F, 0.199937731F, -0.142110556F, 0.106660046F,
                                -0.0755221397F, 0.0432118513F, -0.0163679235F, 0.00292069116F);
    V angle = hn::MulAdd(hn::Mul(series, square), slope, slope);
    angle = hn::IfThenElse(is_steep, hn::Sub(splat(kPi / 2), angle), angle);
    angle = hn::IfThenElse(hn::Lt(x, splat(0.0F)), hn::Sub(splat(kPi), angle), angle);
    return where_usual(hn::Eq(slope, slope), hn::CopySignToAbs(angle, y),
                       [&] { return library::atan2(y, x); });
  }
}

/// Exact. While the quotient has bits to spare it is right or one too large, and a fused
/// multiply-add then finds the remainder without rounding. The C library takes the other lanes.
template <class V>
HWY_INLINE V fmod(V a, V b) {
  using T = Lane<V>;
  V result = splat<T>(NAN);
  if constexpr (HWY_NATIVE_FMA && kLanes<T> > 1) {
    const V dividend = hn::Abs(a);
    const V divisor = hn::Abs(b);
    const V quotient = library::trunc(hn::Div(dividend, divisor));
    V rest = hn::NegMulAdd(quotient, divisor, dividend);
    rest = hn::IfThenElse(hn::Lt(rest, splat<T>(0)), hn::Add(rest, divisor), rest);
    const auto is_exact = hn::Lt(quotient, splat(1 / std::numeric_limits<T>::epsilon()));
    result = hn::IfThenElse(is_exact, hn::CopySign(rest, a), result);
    if (hn::AllFalse(Tag<T>(), hn::IsNaN(result))) return result;
  }
  const auto mend = [](T rest, T x, T y) { return std::isnan(rest) ? std::fmod(x, y) : rest; };
  return each_lane(mend, result, a, b);
}

}  // namespace keyrail::cpu::KEYRAIL_ISA

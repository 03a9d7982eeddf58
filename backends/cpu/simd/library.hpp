// Mathematical functions over the whole range: SLEEF's for wide vectors, else the C library's.
#pragma once

#include <cmath>

#include "simd/vector.hpp"

// KEYRAIL_LIBRARY(name, accuracy) defines name(vectors...) for float and double.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
#include <sleef.h>

#if HWY_TARGET == HWY_AVX2
#define KEYRAIL_SLEEF_FLOAT(name, accuracy) Sleef_##name##f8_##accuracy##avx2
#define KEYRAIL_SLEEF_DOUBLE(name, accuracy) Sleef_##name##d4_##accuracy##avx2
#else
#define KEYRAIL_SLEEF_FLOAT(name, accuracy) Sleef_##name##f16_##accuracy##avx512f
#define KEYRAIL_SLEEF_DOUBLE(name, accuracy) Sleef_##name##d8_##accuracy##avx512f
#endif

// SLEEF overflows a little early, so the C library has the last word on infinite results.
#define KEYRAIL_LIBRARY(name, accuracy)                                                      \
  template <class V, class... More>                                                          \
  HWY_INLINE V name(V first, More... more) {                                                 \
    V result;                                                                                \
    if constexpr (std::is_same_v<V, Floats>) {                                               \
      result.raw = KEYRAIL_SLEEF_FLOAT(name, accuracy)(first.raw, more.raw...);              \
    } else {                                                                                 \
      result.raw = KEYRAIL_SLEEF_DOUBLE(name, accuracy)(first.raw, more.raw...);             \
    }                                                                                        \
    const auto overflowed = hn::And(hn::IsInf(result), hn::Ne(first, splat<Lane<V>>(0)));    \
    if (hn::AllFalse(hn::DFromV<V>(), overflowed)) return result;                            \
    const auto mend = [](auto y, auto... x) { return std::isinf(y) ? std::name(x...) : y; }; \
    return each_lane(mend, result, first, more...);                                          \
  }
#define KEYRAIL_ROUNDING(name, instruction) \
  template <class V>                        \
  HWY_INLINE V name(V value) {              \
    return hn::instruction(value);          \
  }
#else
#define KEYRAIL_LIBRARY(name, accuracy)                                     \
  template <class... V>                                                     \
  HWY_INLINE auto name(V... values) {                                       \
    return each_lane([](auto... x) { return std::name(x...); }, values...); \
  }
// Highway's emulation of these is not exact for every value.
#define KEYRAIL_ROUNDING(name, instruction) KEYRAIL_LIBRARY(name, exact)
#endif

namespace keyrail::cpu::KEYRAIL_ISA::library {

KEYRAIL_ROUNDING(floor, Floor)
KEYRAIL_ROUNDING(trunc, Trunc)
KEYRAIL_ROUNDING(rint, Round)

// u10 is within 1 unit in the last place, u35 within 3.5.
KEYRAIL_LIBRARY(exp, u10)
KEYRAIL_LIBRARY(exp2, u10)
KEYRAIL_LIBRARY(expm1, u10)
KEYRAIL_LIBRARY(log, u10)
KEYRAIL_LIBRARY(log1p, u10)
KEYRAIL_LIBRARY(sin, u35)
KEYRAIL_LIBRARY(cos, u35)
KEYRAIL_LIBRARY(tanh, u35)
KEYRAIL_LIBRARY(erf, u10)
KEYRAIL_LIBRARY(pow, u10)
KEYRAIL_LIBRARY(atan2, u10)

}  // namespace keyrail::cpu::KEYRAIL_ISA::library

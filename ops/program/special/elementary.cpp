#include <algorithm>
#include <cmath>
#include <keyrail/core/check.hpp>
#include <keyrail/ops/formula_terms.hpp>

#include "program/special/fitted.hpp"
#include "program/special/special.hpp"

namespace keyrail::program {
namespace {

using std::numbers::pi;

int fraction_bits(const Value& x) { return by_precision(x, 23, 52); }
int exponent_bias(const Value& x) { return by_precision(x, 127, 1023); }

Value is_regular(const Value& x) { return (x != 0) & (abs(x) < kInfinity); }

/// Makes a subnormal number normal.
constexpr int kLift = 64;
Value needs_lift(const Value& x) { return abs(x) < 1; }
Value lifted_bits(const Value& x) {
  return bitcast(where(needs_lift(x), x * std::ldexp(1.0, kLift), x));
}

/// sin(pi x) / pi and cos(pi x) / pi
struct Waves {
  Value sine;
  Value cosine;
};

Waves waves_of(const Value& x) {
  if (x.is_complex()) return {sin(pi * x) / pi, cos(pi * x) / pi};
  const Value whole = round(x);
  const Value sign = (floor(0.5 * whole) * 2 - whole) * 2 + 1;
  return {sign * sine_over_pi(x - whole), sign * sine_over_pi(0.5 - abs(x - whole))};
}

}  // namespace

Value hypot(const Value& a, const Value& b) {
  const double far = by_precision(a, 0x1p50, 0x1p500);
  const double shift = by_precision(a, 0x1p90, 0x1p600);
  const Value size = maximum(abs(a), abs(b));
  const Value scale = where(size > far, 1 / shift, where(size < 1 / far, shift, 1));
  const Value x = a * scale;
  const Value y = b * scale;
  const Value length = sqrt(x * x + y * y) / scale;
  // An infinity prevails even over NaN.
  return where(abs(a) == kInfinity, kInfinity, where(abs(b) == kInfinity, kInfinity, length));
}

Value next_toward(const Value& from, const Value& to, DType dtype) {
  const int unused_bits = dtype == bfloat16 ? 16 : dtype == float16 ? 13 : 0;
  const Value unit = constant_like(bitcast(from), 1 << unused_bits);
  // From 0 the step leads outward, on the side of `to`.
  const Value origin = where(from == 0, where(to < 0, -0.0, 0.0), from);
  const Value is_inward = where(origin < 0, -to, to) < where(from == 0, -kInfinity, abs(from));
  Value next = bitcast(bitcast(origin) + where(is_inward, -unit, unit));
  if (dtype == float16) {  // whose range ends sooner than that of the float32 that holds it
    const Value subnormal = copysign(abs(from) + where(is_inward, -0x1p-24, 0x1p-24), origin);
    next = where(abs(from) <= 0x1p-14, subnormal, next);
    next = where(abs(from) == kInfinity, copysign(constant_like(from, 65504), from), next);
  }
  return where(from == to, to, where(isnan(from), from, where(isnan(to), to, next)));
}

Value binary_mantissa(const Value& x) {
  const int64_t field = int64_t{2 * exponent_bias(x) + 1} << fraction_bits(x);
  const int64_t of_half = int64_t{exponent_bias(x) - 1} << fraction_bits(x);
  return where(is_regular(x), bitcast((lifted_bits(x) & ~field) | of_half), x);
}

Value binary_exponent(const Value& x) {
  const Value biased = lifted_bits(x) << 1 >> (fraction_bits(x) + 1);
  const Value exponent = cast(biased, int32) - (exponent_bias(x) - 1);
  return where(is_regular(x), where(needs_lift(x), exponent - kLift, exponent), 0);
}

Value round_to_decimals(const Value& x, int64_t decimals) {
  const double power = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  const Value scaled = decimals < 0 ? x / power : x * power;
  const Value whole = round(scaled);
  const Value rounded = where(whole == 0, whole, decimals < 0 ? whole * power : whole / power);
  return where(abs(scaled) < kInfinity, rounded, x);
}

Value sine_over_pi(const Value& r) {
  const Value square = r * r;
  return evaluate(kSinc, square) * square * r + r;
}

Value sinc(const Value& x) { return where(x == 0, 1, waves_of(x).sine / x); }

// Differentiating x sinc(x) = sin(pi x) / pi gives a recurrence, which cancels near 0.
Value sinc_derivative(const Value& x, int64_t order) {
  check(order >= 0 && order <= 64, "takes orders from 0 to 64, not {}", order);
  const auto [sine, cosine] = waves_of(x);
  Value far = sinc(x);
  for (int64_t n = 1; n <= order; ++n) {
    const double amplitude = std::pow(pi, n) * (n % 4 < 2 ? 1 : -1);
    far = (amplitude * (n % 2 == 0 ? sine : cosine) - n * far) / x;
  }
  const int64_t odd = order % 2;
  const Value even_part = power_series(x * x, by_precision(real(x), 7, 12), [&](int64_t k) {
    const auto degree = static_cast<double>(2 * k + odd);
    const double source = degree + order;  // the degree of the term of sinc that this comes from
    return std::pow(-pi * pi, source / 2) / ((source + 1) * std::tgamma(degree + 1));
  });
  return where(modulus(x) < 0.5, odd != 0 ? even_part * x : even_part, far);
}

// With u = d / (2 + d), log(1 + d) is 2 atanh(u), and d - 2u is u d.
Value log_shortfall(const Value& d, const Value& ratio) {
  const Value u = d / (2 + d);
  const Value rest =
      power_series(u * u, by_precision(d, 10, 21), [](int k) { return -2.0 / (2 * k + 3); });
  return where(abs(d) < 0.6, (rest * (u * u) + d) * u, d - log(ratio));
}

}  // namespace keyrail::program

// The gamma distribution. Its tails come from a series below the shape, a continued fraction above
// it, and Temme's expansion near a large shape, where both would be slow to converge.
#include <keyrail/ops/formula_terms.hpp>

#include "program/special/fitted.hpp"
#include "program/special/special.hpp"

namespace keyrail::program {
namespace {

constexpr double kLargeShape = 25;
constexpr double kLeastForFraction = 1.1;

/// A number and, if it was asked for, its derivative by the shape.
struct Sloped {
  Value value;
  Value slope;
};

Value shortfall_of(const Value& a, const Value& x) { return log_shortfall((x - a) / a, x / a); }

/// `poisson_probability` by Stirling's formula, in which no large terms cancel.
Value large_poisson_probability(const Value& a, const Value& x) {
  return exp(-(a * shortfall_of(a, x) + stirling_remainder(a))) * kInverseRoot2Pi / sqrt(a);
}

/// Which method serves an element.
struct Ranges {
  Ranges(const Value& a, const Value& x)
      : shortfall(shortfall_of(a, x)),
        eta(copysign(sqrt(2 * shortfall), x - a)),
        is_central((a >= kLargeShape) & (abs(eta) < 0.5)),
        is_above(x >= maximum(a, kLeastForFraction)) {}

  Value takes_series() const { return ~is_central & ~is_above; }
  Value takes_fraction() const { return ~is_central & is_above; }

  Value shortfall;
  Value eta;
  Value is_central;
  Value is_above;
};

Values sum_terms(const Values& start, auto continues, auto add_term) {
  return iterate(by_precision(start[0], 10, 25), start, continues, several(4, add_term));
}

/// The sum of x^n / ((a + 1) ... (a + n)): the lower tail over `poisson_probability`.
Sloped lower_series(const Value& a, const Value& x, const Value& is_wanted, bool with_slope) {
  enum { kCount, kTerm, kSum, kHarmonic, kSlope };
  const Value zero = zeros_like(x);
  Values start = {zero, where(is_wanted, 1, zero), zero + 1};
  if (with_slope) start.append({zero, zero});
  const auto continues = [&](const Values& v) { return v[kTerm] > negligible(x) * v[kSum]; };
  const Values end = sum_terms(start, continues, [&](const Values& v) {
    const Value n = v[kCount] + 1;
    const Value inverse = 1 / (a + n);
    const Value term = inverse * x * v[kTerm];
    Values next = {n, term, v[kSum] + term};
    if (!with_slope) return next;
    const Value harmonic = v[kHarmonic] + inverse;
    next.append({harmonic, v[kSlope] - term * harmonic});
    return next;
  });
  return {end[kSum], with_slope ? end[kSlope] : zero};
}

/// Legendre's 1 / (b0 + a1 / (b1 + ...)), with an = n (a - n) and bn = x - a + 2n + 1, summed by
/// Steed's method: the upper tail over a times `poisson_probability`.
Sloped upper_fraction(const Value& a, const Value& x, const Value& is_wanted, bool with_slope) {
  enum { kCount, kRatio, kTerm, kSum, kRatioSlope, kTermSlope, kSlope };
  const Value base = x - a + 1;
  const Value first = where(is_wanted, 1 / base, 0);
  Values start = {zeros_like(x), first, first, first};
  if (with_slope) start.append({first * first, first * first, first * first});
  const auto continues = [&](const Values& v) {
    const Value change = with_slope ? abs(v[kTerm]) + abs(v[kTermSlope]) : abs(v[kTerm]);
    return change > negligible(x) * v[kSum];
  };
  const Values end = sum_terms(start, continues, [&](const Values& v) {
    const Value n = v[kCount] + 1;
    const Value carried = n * (a - n) * v[kRatio];
    const Value ratio = 1 / (2 * n + base + carried);
    const Value term = -carried * ratio * v[kTerm];
    Values next = {n, ratio, term, v[kSum] + term};
    if (!with_slope) return next;
    const Value carried_slope = n * (v[kRatio] + (a - n) * v[kRatioSlope]);
    const Value ratio_slope = (1 - carried_slope) * ratio * ratio;
    const Value term_slope = -((carried_slope * ratio + carried * ratio_slope) * v[kTerm] +
                               carried * ratio * v[kTermSlope]);
    next.append({ratio_slope, term_slope, v[kSlope] + term_slope});
    return next;
  });
  return {end[kSum], with_slope ? end[kSlope] : zeros_like(x)};
}

/// What Temme's expansion adds to the normal distribution's tail. The slope is at a fixed `eta`.
Sloped temme_series(const Value& a, const Value& eta) {
  const Value inverse = 1 / a;
  const int count = by_precision(a, 4, static_cast<int>(std::size(kTemme)));
  const auto term = [&](int k) { return evaluate(kTemme[k], eta); };
  return {power_series(inverse, count, term),
          power_series(inverse, count, [&](int k) { return -k * term(k); }) * inverse};
}

/// For a < 1 and x near or below 1, where the lower tail may be too close to 1 to subtract.
Value upper_tail_of_small_shape(const Value& a, const Value& x) {
  const Value excess = expm1(a * log(x) - lgamma_of_next(a));
  Value sum = zeros_like(x);
  for (int n = by_precision(x, 11, 19); n > 0; --n) sum = (sum + 1 / (a + n)) * x * (-1.0 / n);
  return -(excess + (excess + 1) * a * sum);
}

}  // namespace

Value poisson_probability(const Value& a, const Value& x) {
  return where(a < kStirlingStart, exp(a * log(x) - lgamma_of_next(a) - x),
               large_poisson_probability(a, x));
}

Value gamma_density(const Value& a, const Value& x) {
  const Value plain = exp(where(a == 1, 0, (a - 1) * log(x)) - lgamma(a) - x);
  const Value density =
      where((a < kStirlingStart) | (x == 0), plain, large_poisson_probability(a, x) * a / x);
  return where(x == kInfinity, 0, density);
}

Value gamma_tail(const Value& a, const Value& x, bool is_upper) {
  const Ranges ranges(a, x);
  const auto of_large_shape = [&] {
    const Value exponent = a * ranges.shortfall;
    const Value skew = temme_series(a, ranges.eta).value * kInverseRoot2Pi / sqrt(a);
    return exp(-exponent) * (0.5 * erfcx(sqrt(exponent)) + where(ranges.is_above, skew, -skew));
  };
  const Value of_small_shape =
      where_needed((a < 1) & ~ranges.is_above, [&] { return upper_tail_of_small_shape(a, x); },
                   constant_like(x, 1));
  const Value is_small_shape = of_small_shape < 0.5;
  const Value below = lower_series(a, x, ranges.takes_series(), false).value;
  const Value above = upper_fraction(a, x, ranges.takes_fraction(), false).value;

  // Each method gives the tail that is not close to 1.
  Value tail = poisson_probability(a, x) * where(ranges.is_above, a * above, below);
  tail = where_needed(ranges.is_central, of_large_shape, tail);
  tail = where(is_small_shape, abs(of_small_shape), where(maximum(a, x) == kInfinity, 0, tail));
  const Value has_upper = ranges.is_above | is_small_shape;
  const Value is_defined = (a >= 0) & (x >= 0) & (minimum(a, x) < kInfinity);
  return where(is_defined, where(is_upper ? has_upper : ~has_upper, tail, 1 - tail), kNotANumber);
}

Value gamma_quantile_slope(const Value& a, const Value& x) {
  const Ranges ranges(a, x);
  const auto of_large_shape = [&] {
    const Sloped temme = temme_series(a, ranges.eta);
    const Value drift = temme.slope - 0.5 * ranges.eta - (ranges.shortfall + 0.5 / a) * temme.value;
    return x / a * (exp(stirling_remainder(a)) * drift + 1);
  };
  const Value growth = log(x) - digamma(where(ranges.is_above, a, a + 1));
  const Sloped below = lower_series(a, x, ranges.takes_series(), true);
  const Sloped above = upper_fraction(a, x, ranges.takes_fraction(), true);
  const Value outer = where(ranges.is_above, x * (above.value * growth + above.slope),
                            -x / a * (below.value * growth + below.slope));
  return where(x == 0, 0, where_needed(ranges.is_central, of_large_shape, outer));
}

}  // namespace keyrail::program

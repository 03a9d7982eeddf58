// Hurwitz's zeta function, the sum of (q + k)^-s, and the polygamma functions, its multiples.
#include <cmath>
#include <keyrail/core/check.hpp>
#include <keyrail/ops/formula_terms.hpp>

#include "program/special/fitted.hpp"
#include "program/special/special.hpp"

namespace keyrail::program {
namespace {

/// The sum of (scale / (q + k))^s for q > 0: a few terms, then Euler and Maclaurin's formula.
/// `power(w)` is (scale / w)^(s - 1).
Value sum_from(const Value& q, const Value& s, double scale, auto power) {
  const int direct_terms = by_precision(q, 5, 9);
  const Value w = q + direct_terms;
  const Value inverse = 1 / w;
  int k = by_precision(q, 6, 12) - 1;
  Value corrections = constant_like(q, kBernoulliRatios[k]);
  for (; k > 0; --k) {
    const Value growth = (s + (2 * k - 1)) * inverse * ((s + 2 * k) * inverse);
    corrections = corrections * growth + kBernoulliRatios[k - 1];
  }
  // Where the corrections would diverge, the first terms outweigh all the rest.
  const Value factor = power(w);
  const Value rest = factor * ((corrections * (s * inverse) + 0.5) * inverse + 1 / (s - 1));
  Value sum = where(s > 4 * w, 0, where(factor == 0, 0, rest));
  for (k = direct_terms - 1; k >= 0; --k) sum = sum + power(q + k) / (q + k);
  return scale * sum;
}

/// The same for any q. If it is negative s must be whole, and `sign` is (-1)^s.
Value sum_from_anywhere(const Value& q, const Value& s, const Value& sign, double scale,
                        auto power) {
  const auto from = [&](const Value& start) { return sum_from(start, s, scale, power); };
  const Value whole = floor(q);
  const Value positive_terms = from(where(q < 0, q - whole, q));
  // The negative terms are those of a sum that ends at -q.
  const auto with_negative_terms = [&] {
    return where(q == whole, kInfinity,
                 positive_terms + sign * from(whole + 1 - q) - sign * from(1 - q));
  };
  return where_needed(q <= 0, with_negative_terms, positive_terms);
}

Value whole_power(const Value& base, int64_t exponent) {
  if (exponent == 1) return base;
  const Value even_part = whole_power(base * base, exponent / 2);
  return exponent % 2 == 0 ? even_part : even_part * base;
}

}  // namespace

Value zeta(const Value& s, const Value& q) {
  const Value sign = where(floor(0.5 * s) == 0.5 * s, 1, -1);
  const Value sum = sum_from_anywhere(q, s, sign, 1, [&](const Value& w) { return pow(w, 1 - s); });
  const Value is_complex = (q < 0) & (q != floor(q)) & (s != floor(s));
  return where(s == 1, kInfinity, where((s > 1) & ~is_complex, sum, kNotANumber));
}

// n! zeta(n + 1, x), with n! inside the powers, since alone it may overflow and they underflow.
Value polygamma(int64_t n, const Value& x) {
  check(n >= 0 && n < INT32_MAX, "there is no derivative of the order {}", n);
  if (n == 0) return digamma(x);
  const auto s = static_cast<double>(n + 1);
  int unused_sign = 0;
  const double scale = std::exp(lgamma_r(s, &unused_sign) / s);
  const int sign = n % 2 == 0 ? -1 : 1;
  return sign * sum_from_anywhere(x, constant_like(x, s), sign, scale,
                                  [&](const Value& w) { return whole_power(scale / w, n); });
}

}  // namespace keyrail::program

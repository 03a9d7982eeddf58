// Special functions of floating Values. A program cannot branch, so each works out all its ranges
// and selects among them.
#pragma once

#include "program/value.hpp"

namespace keyrail::program {

// elementary.cpp
Value hypot(const Value& a, const Value& b);
/// The element of `dtype` beside `from`.
Value next_toward(const Value& from, const Value& to, DType dtype);
/// The two results of C's frexp.
Value binary_mantissa(const Value& x);
Value binary_exponent(const Value& x);
Value round_to_decimals(const Value& x, int64_t decimals);
/// sin(pi r) / pi, for |r| <= 1/2.
Value sine_over_pi(const Value& r);
Value sinc(const Value& x);
Value sinc_derivative(const Value& x, int64_t order);
/// d - log(1 + d), without cancellation. `ratio` is 1 + d.
Value log_shortfall(const Value& d, const Value& ratio);

// error_function.cpp
Value erfc(const Value& x);
Value erfcx(const Value& x);
Value erfinv(const Value& x);
Value log_ndtr(const Value& x);
Value ndtri(const Value& p);

// bessel.cpp
/// The modified function of the first kind and of order 0 or 1; scaled, times exp(-|x|).
Value bessel_i(int order, const Value& x, bool is_scaled);

// gamma.cpp
/// From here on `stirling_remainder` holds, and up to here `lgamma_of_next`.
inline constexpr double kStirlingStart = 3;
/// lgamma(z) less Stirling's formula.
Value stirling_remainder(const Value& z);
/// lgamma(z + 1), without rounding the sum.
Value lgamma_of_next(const Value& z);
Value lgamma(const Value& x);
Value digamma(const Value& x);

// zeta.cpp
Value zeta(const Value& s, const Value& q);
Value polygamma(int64_t n, const Value& x);

// incomplete_gamma.cpp
/// x^a exp(-x) / gamma(a + 1)
Value poisson_probability(const Value& a, const Value& x);
Value gamma_density(const Value& a, const Value& x);
/// The share of the gamma distribution of shape `a` that lies above `x`, or else below.
Value gamma_tail(const Value& a, const Value& x, bool is_upper);
/// How fast `x` must move with `a` for those shares to stay.
Value gamma_quantile_slope(const Value& a, const Value& x);

}  // namespace keyrail::program

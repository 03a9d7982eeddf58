#include <keyrail/ops/formula_terms.hpp>

#include "program/special/fitted.hpp"
#include "program/special/special.hpp"

namespace keyrail::program {
namespace {

constexpr double kHalfLog2Pi = 0.91893853320467274;

/// The positive root of digamma, less 1, as a head that float32 holds and the rest.
constexpr double kRootHead = 0x1.d8b618p-2;
constexpr double kRootRest = 1.2438149938918909e-08;

/// lgamma(1 + y) for y from 0 to 2.
Value lgamma_near_roots(const Value& y) { return evaluate(kLogGamma, y + 1) * y * (y - 1); }

}  // namespace

Value stirling_remainder(const Value& z) {
  const Value inverse = 1 / z;
  return evaluate(kStirling, inverse * inverse) * inverse;
}

Value lgamma_of_next(const Value& z) {
  return lgamma_near_roots(where(z > 2, z - 1, z)) + log(where(z > 2, z, 1));
}

Value lgamma(const Value& x) {
  const Value z = abs(x);
  const Value logarithm = log(z);
  const Value near = lgamma_near_roots(where(z < 1, z, z - 1)) - where(z < 1, logarithm, 0);
  const Value far = (z - 0.5) * (logarithm - 1) + (stirling_remainder(z) + (kHalfLog2Pi - 0.5));
  const Value of_size = where(z < kStirlingStart, near, far);
  // gamma(z) gamma(-z) = -pi / (z sin(pi z))
  const Value gap = abs(x - round(x));
  const Value reflected = -log(sine_over_pi(gap)) - (logarithm + of_size);
  return where(x < 0, where(gap > 0, reflected, kInfinity), of_size);
}

Value digamma(const Value& x) {
  const Value z = abs(x);
  const Value inverse = 1 / x;
  // Below 1 this is digamma(z + 1).
  const Value y = where(z < 1, z, z - 1);
  const Value near = evaluate(kDigamma, y + 1) * (y - kRootHead - kRootRest);
  const Value square = inverse * inverse;
  const Value far = log(z) - (evaluate(kDigammaTail, square) * square + 0.5 * abs(inverse));
  const Value base = where(z < kStirlingStart, near, far);
  // digamma(-z) = digamma(z + 1) + pi cot(pi z)
  const Value r = x - round(x);
  const Value cotangent = std::numbers::pi * sine_over_pi(0.5 - abs(r)) / sine_over_pi(r);
  const Value reflected = where(r == 0, kNotANumber, base - where(z < 1, 0, inverse) - cotangent);
  return where(x < 0, reflected, base - where(z < 1, inverse, 0));
}

}  // namespace keyrail::program

// The means by which programs approximate a function: polynomials and iterations.
#pragma once

#include <initializer_list>

#include "program/builder.hpp"

namespace keyrail::program {

/// A polynomial in (x - center) for each precision, from its constant term up.
struct Fitted {
  double center;
  std::initializer_list<double> for_float32;
  std::initializer_list<double> for_float64;
};

template <class T>
T by_precision(const Value& x, T for_float32, T for_float64) {
  return x.type() == float64 ? for_float64 : for_float32;
}

/// A share that no longer changes a sum of the type of `x`.
inline double negligible(const Value& x) { return by_precision(x, 0x1p-26, 0x1p-55); }

inline Value constant_like(const Value& x, Scalar number) {
  return x.builder()->constant(number, x.type());
}

/// The sum of `coefficient(k) * x^k` for k below `count`.
Value power_series(const Value& x, int count, auto coefficient) {
  if (count == 0) return zeros_like(x);
  Value sum = zeros_like(x) + coefficient(count - 1);
  for (int k = count - 2; k >= 0; --k) sum = sum * x + coefficient(k);
  return sum;
}

inline Value evaluate(const Fitted& fitted, const Value& x) {
  const auto terms = by_precision(x, fitted.for_float32, fitted.for_float64);
  return power_series(fitted.center == 0 ? x : x - fitted.center, static_cast<int>(terms.size()),
                      [&](int k) { return terms.begin()[k]; });
}

/// Applies `step` to an element's variables while `continues` holds of them, at most `rounds`
/// times. They then stay as they are, so a backend may stop.
Values iterate(int rounds, Span<Value> initial, auto continues, auto step) {
  return initial[0].builder()->repeat(rounds, initial, [&](const Values& current) {
    const Value is_active = continues(current);
    Values next = step(current);
    for (std::size_t i = 0; i < next.size(); ++i) next[i] = where(is_active, next[i], current[i]);
    return next;
  });
}

/// Several steps as one, for an iteration that may overshoot: a round costs as much as a step.
auto several(int count, auto step) {
  return [=](Values variables) {
    for (int i = 0; i < count; ++i) variables = step(variables);
    return variables;
  };
}

/// `where` for a long and seldom needed formula, which a backend may then skip. It is a loop, and
/// so can neither hold one nor be in one.
Value where_needed(const Value& condition, auto formula, const Value& otherwise) {
  return iterate(
      1, {otherwise}, [&](const Values& /*variables*/) { return condition; },
      [&](const Values& /*variables*/) { return Values{formula()}; })[0];
}

}  // namespace keyrail::program

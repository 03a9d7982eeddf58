#include <cmath>
#include <keyrail/ops/formula_terms.hpp>

#include "program/special/fitted.hpp"
#include "program/special/special.hpp"

namespace keyrail::program {

Value bessel_i(int order, const Value& x, bool is_scaled) {
  const Value size = abs(x);
  Value near = power_series(0.25 * x * x, by_precision(x, 14, 21), [&](int k) {
    return 1 / (std::tgamma(k + 1.0) * std::tgamma(k + 1.0 + order));
  });
  if (order == 1) near = near * (0.5 * size);
  Value far = evaluate(order == 0 ? kI0Tail : kI1Tail, 1 / size) / sqrt(size);
  if (is_scaled) {
    near = near * exp(-size);
  } else {
    const Value root = exp(0.5 * size);  // its square would overflow before the result does
    far = where(size == kInfinity, size, far * root * root);
  }
  const Value magnitude = where(size < 8, near, far);
  return order == 0 ? magnitude : copysign(magnitude, x);
}

}  // namespace keyrail::program

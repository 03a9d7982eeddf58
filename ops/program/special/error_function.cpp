#include <keyrail/ops/formula_terms.hpp>

#include "program/special/fitted.hpp"
#include "program/special/special.hpp"

namespace keyrail::program {
namespace {

/// exp(factor * size^2) for a power of two as the factor. Rounding the square would cost as many
/// units in the last place as it is large, so `size` is split where its head has an exact square.
Value gaussian(const Value& size, double factor) {
  const double grid = by_precision(size, 0x1p8, 0x1p20);
  const Value bounded = minimum(size, by_precision(size, 15, 40));
  const Value head = round(bounded * grid) * (1 / grid);
  const Value rest = (bounded - head) * (bounded + head) * factor;
  const double taylor[] = {1, 1, 1.0 / 2, 1.0 / 6, 1.0 / 24};
  return power_series(rest, 5, [&](int k) { return taylor[k]; }) * exp(head * head * factor);
}

Value positive_erfcx(const Value& x) {
  const Value bounded = minimum(x, 0x1p100);
  const Value u = bounded / (bounded + 3);
  return (evaluate(kErfcx, u) * u + 1) * 0.5 / (x + 0.5);
}

/// erfinv(x) / x, given w = -log(1 - x^2). Only a caller that has no x can reach the far range.
Value erfinv_ratio(const Value& w, bool reaches_far) {
  const Value root = sqrt(w);
  Value outer = evaluate(kErfinvMiddle, root);
  if (reaches_far) outer = where(root < 6.25, outer, evaluate(kErfinvFar, sqrt(root)));
  return where(w < 6.25, evaluate(kErfinvNear, w), where(w == kInfinity, w, outer));
}

}  // namespace

Value erfc(const Value& x) {
  const Value tail = gaussian(abs(x), -1) * positive_erfcx(abs(x));
  return where(x < 0, 2 - tail, tail);
}

Value erfcx(const Value& x) {
  const Value tail = positive_erfcx(abs(x));
  return where(x < 0, 2 * gaussian(abs(x), 1) - tail, tail);
}

Value erfinv(const Value& x) { return x * erfinv_ratio(-log((1 - x) * (1 + x)), false); }

Value log_ndtr(const Value& x) {
  const Value scaled = 0.5 * positive_erfcx(abs(x) * kHalfRoot2);
  return where(x < 0, -0.5 * x * x + log(scaled), log1p(-scaled * gaussian(abs(x), -0.5)));
}

Value ndtri(const Value& p) {
  return (2 * p - 1) * std::numbers::sqrt2 * erfinv_ratio(-log(4 * p * (1 - p)), true);
}

}  // namespace keyrail::program

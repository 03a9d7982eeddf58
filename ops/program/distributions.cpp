#include "program/distributions.hpp"

#include <keyrail/ops/formula_terms.hpp>

#include "program/functions.hpp"
#include "program/special/approximation.hpp"

namespace keyrail::program {
namespace {

/// Added to an element's index, this gives it other bits: no tensor is as large.
constexpr int64_t kNextAttempt = int64_t{1} << 48;

/// The first candidate that is not NaN. `attempt` makes one of the `Draw` at a given index.
/// Elements that start as a number keep it; `fallback` is for those whose attempts all fail.
Value first_accepted(const Value& start, const Value& index, int attempts, const Value& fallback,
                     auto attempt) {
  const Value accepted = iterate(
      attempts, {start, index}, [](const Values& v) { return isnan(v[0]); },
      [&](const Values& v) {
        return Values{attempt(v[1] + kNextAttempt), v[1] + kNextAttempt};
      })[0];
  return where(isnan(accepted), fallback, accepted);
}

/// Walks up the distribution until it has passed `share`.
Value invert_poisson(const Value& rate, const Value& share) {
  enum { kCount, kProbability, kLeft };
  const auto continues = [&](const Values& v) {
    return (v[kLeft] >= v[kProbability]) & (v[kProbability] > negligible(rate));
  };
  // A step beyond the answer leaves less than nothing, and so counts no further.
  const auto step = [&](const Values& v) {
    const Value count = v[kCount] + 1;
    const Value left = v[kLeft] - v[kProbability];
    return Values{where(left >= 0, count, v[kCount]), v[kProbability] * rate / count, left};
  };
  return iterate(by_precision(rate, 12, 17), {zeros_like(rate), exp(-rate), share}, continues,
                 several(3, step))[kCount];
}

}  // namespace

// Marsaglia and Tsang's method, which accepts 95% or more. A shape below 1 is drawn as the next
// one, times the 1 / shape-th power of a uniform number.
Value draw_gamma(const Stream& stream, const Value& shape, DType dtype) {
  const DType type = shape.type();
  const Value scale = where(shape < 1, shape + 1, shape) - 1.0 / 3;
  const Value width = 1 / (3 * sqrt(scale));
  const auto attempt = [&](const Value& index) {
    const Draw draw(stream.seed, stream.counter, index);
    const Value normal = draw.normal(type);
    const Value trial =
        type == float32 ? draw.spare() : Draw(stream.seed, stream.counter, ~index).uniform(type);
    const Value t = width * normal;
    const Value cube = pow(t + 1, 3);
    const Value penalty = scale * log_shortfall(((t + 3) * t + 3) * t, cube);
    return where(log(1 - trial) <= 0.5 * normal * normal - penalty, scale * cube, kNotANumber);
  };
  const Value drawn =
      first_accepted(constant_like(shape, kNotANumber), stream.index, 10, scale, attempt);
  const auto lowered = [&] {
    return drawn * exp(-Draw(stream.seed, stream.counter, stream.index).exponential(type) / shape);
  };
  const double least = dtype == float16 ? 0x1p-14 : by_precision(shape, 0x1p-126, 0x1p-1022);
  return maximum(where_needed(shape < 1, lowered, drawn), least);
}

// Small rates by inversion, the others by Hörmann's transformed rejection, which accepts 74% or
// more.
Value draw_poisson(const Stream& stream, const Value& rate) {
  const DType type = rate.type();
  const Value is_small = rate < 10;
  const auto draw_share = [&] {
    return Draw(stream.seed, stream.counter, stream.index).uniform(type);
  };
  const Value share = where_needed(is_small, draw_share, zeros_like(rate));
  const Value inverted = invert_poisson(where(is_small, rate, 0), share);

  const Value b = 2.53 * sqrt(rate) + 0.931;
  const Value a = 0.02483 * b - 0.059;
  const Value hat_area = 1.1239 + 1.1328 / (b - 3.4);
  const Value whole = floor(rate);
  const auto attempt = [&](const Value& index) {
    const Draw draw(stream.seed, stream.counter, index);
    const Value u = draw.uniform(type, 0) - 0.5;
    const Value margin = 0.5 - abs(u);
    const Value count = whole + floor((2 * a / margin + b) * u + (rate - whole + 0.43));
    const Value height = (1 - draw.uniform(type, 1)) * hat_area / (a / (margin * margin) + b);
    return where((count >= 0) & (height < poisson_probability(count, rate)), count, kNotANumber);
  };
  return first_accepted(where(is_small, inverted, kNotANumber), stream.index, 20, whole, attempt);
}

}  // namespace keyrail::program

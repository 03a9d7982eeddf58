// Reading an image between its samples: the taps for a coordinate, and upsampling.
#include <cmath>

#include "definitions/blend.hpp"
#include "definitions/window.hpp"
#include "program/builder.hpp"

namespace keyrail {
namespace {

using program::Value;

/// Three of these add up without overflow, and no offset makes up for one.
constexpr int64_t kOutside = -(int64_t{1} << 61);

/// A position in samples, and its derivative by the coordinate.
struct Point {
  Value at;
  Value slope;
};

/// Where the padding mode takes a point that may lie outside.
Point bring_inside(const Sampling& sampling, Point point) {
  if (sampling.padding_mode == kZeros) return point;
  const auto last = static_cast<double>(sampling.size) - 1;
  const double low = sampling.align_corners ? 0 : -0.5;
  const double span = last - 2 * low;
  if (sampling.padding_mode == kReflection && span > 0) {
    const Value phase = point.at - low - floor((point.at - low) / (2 * span)) * (2 * span);
    const Value is_mirrored = phase > span;
    point = {where(is_mirrored, 2 * span - phase, phase) + low,
             where(is_mirrored, -point.slope, point.slope)};
  }
  return {minimum(maximum(point.at, 0), last),
          where((point.at > 0) & (point.at < last), point.slope, 0)};
}

/// A float32 without the last `bits` of its significand, rounded to the nearest even.
Value rounded(const Value& x, int64_t bits) {
  if (bits == 0) return x;
  check(bits > 0 && bits < 23 && x.type() == float32, "cannot drop {} bits of {}", bits, x.type());
  const Value word = x.builder()->emit(KR_OP_BITCAST, int32, {x});
  const Value carried = word + ((word >> bits) & 1) + ((1 << (bits - 1)) - 1);
  return where(isnan(x), x, x.builder()->emit(KR_OP_BITCAST, float32, {carried & -(1 << bits)}));
}

/// Cubic interpolation pads each tap; the others move the point itself.
Point locate(const Sampling& sampling, const Value& coordinate) {
  const int64_t bits = sampling.dropped_bits;
  const Value scaled = rounded(rounded(coordinate + sampling.origin, bits) * sampling.scale, bits);
  const Point point{sampling.align_corners ? scaled : rounded(scaled - 0.5, bits),
                    zeros_like(coordinate) + sampling.scale};
  return sampling.taps == kCubic ? point : bring_inside(sampling, point);
}

/// How many samples after the one below the point a tap lies.
Value steps_of(const Sampling& sampling, const Value& tap) {
  return sampling.taps == kCubic ? tap - 1 : tap;
}

/// A derivative of the polynomial with these coefficients, the constant first. NaN stays NaN.
Value polynomial(Span<double> coefficients, int64_t order, const Value& x,
                 int64_t dropped_bits = 0) {
  Value total = x * 0;
  for (int64_t power = std::ssize(coefficients) - 1; power >= order; --power) {
    double coefficient = coefficients[power];
    for (int64_t i = 0; i < order; ++i) coefficient *= static_cast<double>(power - i);
    if (power + 1 < std::ssize(coefficients)) total = rounded(total * x, dropped_bits);
    total = rounded(total + coefficient, dropped_bits);
  }
  return total;
}

/// Keys's cubic convolution, or its derivative of that `order`. Its `a` is the slope at 1.
Value cubic_weight(double a, const Value& is_inner, const Value& distance, int64_t order,
                   int64_t dropped_bits = 0) {
  return where(is_inner, polynomial({1, 0, -a - 3, a + 2}, order, distance, dropped_bits),
               polynomial({-4 * a, 8 * a, -5 * a, a}, order, distance, dropped_bits));
}

/// A filter that is widened by as much as the image shrinks, so that it averages what it drops.
struct SmoothingFilter {
  SmoothingFilter(int64_t interpolation, double step)
      : is_cubic(interpolation == kAntialiasedCubic),
        width(std::max(step, 1.0)),
        reach((is_cubic ? 2 : 1) * width) {}

  int64_t taps(int64_t size) const {
    return static_cast<int64_t>(std::min(std::ceil(2 * reach), static_cast<double>(size)));
  }

  Value first(const Value& center) const { return maximum(floor(center - reach + 0.5), 0); }

  Value weight(const Value& offset) const {
    const Value distance = abs(offset) * (1 / width);
    if (!is_cubic) return maximum(1 - distance, 0);
    return where(distance < 2, cubic_weight(-0.5, distance < 1, distance, 0), 0);
  }

  bool is_cubic;
  double width;
  double reach;
};

bool is_nearest(int64_t interpolation) {
  return interpolation == kNearest || interpolation == kNearestExact;
}

/// Inputs per output.
double step_between(Interpolation interpolation, int64_t inputs, int64_t outputs,
                    bool align_corners, std::optional<double> scale) {
  if (inputs == outputs && interpolation != kNearestExact) return 1;
  if (outputs == 2 * inputs && interpolation == kNearest) return 0.5;
  if (align_corners)
    return outputs > 1 ? static_cast<double>(inputs - 1) / static_cast<double>(outputs - 1) : 0;
  return scale > 0 ? 1 / *scale : static_cast<double>(inputs) / static_cast<double>(outputs);
}

Taps upsampling_taps(Interpolation interpolation, const Tensor& x, int64_t inputs, int64_t outputs,
                     bool align_corners, std::optional<double> scale) {
  const double step = step_between(interpolation, inputs, outputs, align_corners, scale);
  const bool smooths = interpolation >= kAntialiasedLinear;
  int64_t count = is_nearest(interpolation) ? kNearest : interpolation;
  if (smooths) count = SmoothingFilter(interpolation, step).taps(inputs);
  // Nearest positions are worked out in float32, so that all dtypes pick the same samples.
  const DType dtype = is_nearest(interpolation) ? float32 : x.dtype();
  Taps taps{new_table({1, count, outputs}, int64, x), new_table({1, count, outputs}, dtype, x)};
  _upsampling_taps_(taps.positions, taps.weights, interpolation, inputs, align_corners, step);
  if (smooths) taps.weights.mul_(_reciprocal_or_zero(taps.weights.sum(1, true)));
  if (is_nearest(interpolation)) taps.weights = Tensor();
  return taps;
}

Tensor upsample_nearest(const Tensor& x, IntList sizes, Span<Taps> axes) {
  if (x.size(1) == 1 || x.stride(1) != 1) return resample(x, axes);
  // With channels last, whole pixels are copied, and one pass does for all dimensions.
  Tensor pixels = axes[0].positions;
  for (int64_t d = 1; d < std::ssize(sizes); ++d)
    pixels = axes[d].positions.add(pixels.view({1, -1, 1}), x.size(d + 2)).view({1, 1, -1});
  return _blend(x.flatten(2), 2, pixels, {}, {}, pixels.numel())
      .view(join(x.sizes().first(2), sizes));
}

}  // namespace

void check_images(const Tensor& input, int64_t rank) {
  check(input.dim() == rank + 2 && element_count(input.sizes().last(rank)) > 0,
        "the input must have a batch, channels and {} dimension(s) that are not empty, not the "
        "shape {}",
        rank, input.sizes());
}

Value Sampling::offset(const Value& coordinate, const Value& tap, int64_t stride) const {
  const Point point = locate(*this, coordinate);
  Value at = taps == kNearest ? round(point.at) + tap : floor(point.at) + steps_of(*this, tap);
  if (taps == kCubic) at = bring_inside(*this, {at, point.slope}).at;
  // NaN counts as inside, so that its weight reaches the result.
  return where((at < 0) | (at >= size), kOutside, cast(where(at > 0, at, 0), int64) * stride);
}

Value Sampling::weight(const Value& coordinate, const Value& tap, int64_t order) const {
  check(order >= 0 && taps <= kCubic, "there is no derivative {} of {} taps", order, taps);
  const Point point = locate(*this, coordinate);
  const Value steps = steps_of(*this, tap);
  const Value distance =
      abs(rounded(rounded(point.at - floor(point.at), dropped_bits) - steps, dropped_bits));
  Value result =
      polynomial(taps == kNearest ? Span<double>{1.0} : Span<double>{1.0, -1.0}, order, distance);
  if (taps == kCubic)
    result = cubic_weight(-0.75, (steps == 0) | (steps == 1), distance, order, dropped_bits);
  for (int64_t i = 0; i < std::min(order, taps); ++i)
    result = result * where(steps > 0, -point.slope, point.slope);
  return result;
}

void lower_upsampling_taps(Lowering& lowering, const Place& positions, const Place& weights,
                           int64_t interpolation, int64_t size, bool align_corners, double step) {
  const IntList sizes = positions.sizes();
  check(sizes.size() == 3, "the tables must have 3 dimensions, not the shape {}", sizes);
  check_floating(weights);
  program::Builder builder(weights.dtype());
  const Value tap = cast(builder.index({0, 1, 0}), weights.dtype());
  const Value output = cast(builder.index({0, 0, 1}), weights.dtype());
  const auto store = [&](const Value& position, const Value& weight) {
    builder.store(lowering.add_output(sizes, int64), positions.strides(), position);
    builder.store(lowering.add_output(sizes, weights.dtype()), weights.strides(), weight);
    lowering.primitive = builder.finish(KR_MAP, sizes);
  };
  const Value center = (output + 0.5) * step;
  if (is_nearest(interpolation)) {
    // Beyond 2^24 a float32 would skip samples even of an unchanged size.
    const Value at = step == 1 ? builder.index({0, 0, 1})
                               : cast(interpolation == kNearest ? output * step : center, int64);
    return store(maximum(minimum(at, std::max<int64_t>(size, 1) - 1), 0), tap + 1);
  }
  if (interpolation >= kAntialiasedLinear) {
    const SmoothingFilter filter(interpolation, step);
    const Value at = filter.first(center) + tap;
    const Value weight = where(at < size, filter.weight(at + 0.5 - center), 0);
    return store(where(weight != 0, cast(at, int64), -1), weight);
  }
  const Sampling sampling{size,          interpolation,           kBorder,
                          align_corners, align_corners ? 0 : 0.5, step};
  store(sampling.offset(output, tap, 1), sampling.weight(output, tap, 0));
}

Tensor upsample(Interpolation interpolation, const Tensor& self, IntList output_size,
                bool align_corners, Span<std::optional<double>> scales) {
  const int64_t rank = std::ssize(scales);
  check_images(self, rank);
  const Dims sizes = per_dimension(output_size, rank, "output_size");
  check(element_count(sizes) > 0, "the output size {} is empty", sizes);
  if (!is_nearest(interpolation)) check_floating(self);
  const Tensor x = is_nearest(interpolation) ? self : widen(self);
  SmallVector<Taps, 3> axes;
  for (int64_t d = 0; d < rank; ++d)
    axes.push_back(
        upsampling_taps(interpolation, x, x.size(d + 2), sizes[d], align_corners, scales[d]));
  return is_nearest(interpolation) ? upsample_nearest(x, sizes, axes)
                                   : resample(x, axes).to(self.dtype());
}

Tensor upsample_by(int64_t rank, Interpolation interpolation, const Tensor& self,
                   IntList output_size, bool align_corners, Span<double> scale_factors) {
  check_images(self, rank);
  check(output_size.empty() != scale_factors.empty() &&
            std::ssize(output_size) + std::ssize(scale_factors) == rank,
        "needs either 'output_size' or 'scale_factors', with {} number(s)", rank);
  Dims sizes = output_size;
  SmallVector<std::optional<double>, 3> scales(rank);
  for (int64_t d = 0; d < std::ssize(scale_factors); ++d) {
    const double size = static_cast<double>(self.size(d + 2)) * scale_factors[d];
    check(size >= 1 && size <= INT32_MAX, "the scale factor {} is out of range", scale_factors[d]);
    sizes.push_back(static_cast<int64_t>(size));
    scales[d] = scale_factors[d];
  }
  return upsample(interpolation, self, sizes, align_corners, scales);
}

}  // namespace keyrail

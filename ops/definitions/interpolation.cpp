// Upsampling and grid sampling: both read an image at coordinates between its samples.
#include <array>
#include <cmath>

#include "definitions/blend.hpp"
#include "definitions/window.hpp"

namespace keyrail {
namespace {

using program::Value;

enum Padding : int64_t { kZeros, kBorder, kReflection };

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
  const auto last = static_cast<double>(sampling.size - 1);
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

/// Cubic interpolation pads each tap; the others move the point itself.
Point locate(const Sampling& sampling, const Value& coordinate) {
  const Value scaled = (coordinate + sampling.origin) * sampling.scale;
  const Point point{sampling.align_corners ? scaled : scaled - 0.5,
                    zeros_like(coordinate) + sampling.scale};
  return sampling.taps == kCubic ? point : bring_inside(sampling, point);
}

/// How many samples after the one below the point a tap lies.
Value steps_of(const Sampling& sampling, const Value& tap) {
  return sampling.taps == kCubic ? tap - 1 : tap;
}

/// A derivative of the polynomial with these coefficients, the constant first. NaN stays NaN.
Value polynomial(Span<double> coefficients, int64_t order, const Value& x) {
  Value total = x * 0;
  for (int64_t power = std::ssize(coefficients) - 1; power >= order; --power) {
    double coefficient = coefficients[power];
    for (int64_t i = 0; i < order; ++i) coefficient *= static_cast<double>(power - i);
    total = (power + 1 == std::ssize(coefficients) ? total : total * x) + coefficient;
  }
  return total;
}

/// For coordinates of shape [batch, 1, places].
Taps taps_at(const Sampling& s, const Tensor& coordinates, int64_t stride) {
  const Tensor tap = arange(s.taps, coordinates.dtype(), coordinates.device()).unsqueeze(1);
  return {_tap_offsets(coordinates, tap, s.size, s.taps, s.padding_mode, s.align_corners, s.origin,
                       s.scale, stride),
          _tap_weights(coordinates, tap, s.size, s.taps, s.padding_mode, s.align_corners, s.origin,
                       s.scale, 0)};
}

/// Inputs per output.
double step_between(int64_t inputs, int64_t outputs, bool align_corners,
                    std::optional<double> scale) {
  if (inputs == outputs) return 1;
  if (align_corners)
    return outputs > 1 ? static_cast<double>(inputs - 1) / static_cast<double>(outputs - 1) : 0;
  return scale > 0 ? 1 / *scale : static_cast<double>(inputs) / static_cast<double>(outputs);
}

/// In float32 whatever the image's dtype, so that all dtypes pick the same samples.
Tensor nearest_positions(int64_t inputs, int64_t outputs, std::optional<double> scale,
                         Device device) {
  const double step = outputs == 2 * inputs ? 0.5 : step_between(inputs, outputs, false, scale);
  if (step == 1) return arange(outputs, int64, device).clamp_max_(inputs - 1);
  return (arange(outputs, float32, device) * step).to(int64).clamp_(0, inputs - 1);
}

Tensor upsample_nearest(const Tensor& x, IntList sizes, Span<std::optional<double>> scales) {
  SmallVector<Taps, 3> axes;
  for (int64_t d = 0; d < std::ssize(sizes); ++d)
    axes.push_back(
        {nearest_positions(x.size(d + 2), sizes[d], scales[d], x.device()).view({1, 1, -1}), {}});
  if (x.size(1) == 1 || x.stride(1) != 1) return resample(x, axes);
  // With channels last, whole pixels are copied, and one pass does for all dimensions.
  Tensor pixels = axes[0].positions;
  for (int64_t d = 1; d < std::ssize(sizes); ++d)
    pixels = axes[d].positions.add(pixels.view({1, -1, 1}), x.size(d + 2)).view({1, 1, -1});
  return _blend(x.flatten(2), 2, pixels, {}, {}, pixels.numel())
      .view(join(x.sizes().first(2), sizes));
}

void check_images(const Tensor& input, int64_t rank) {
  check(input.dim() == rank + 2 && element_count(input.sizes().last(rank)) > 0,
        "the input must have a batch, channels and {} dimension(s) that are not empty, not the "
        "shape {}",
        rank, input.sizes());
}

}  // namespace

Value Sampling::offset(const Value& coordinate, const Value& tap, int64_t stride) const {
  const Point point = locate(*this, coordinate);
  Value at = taps == kNearest ? round(point.at) + tap : floor(point.at) + steps_of(*this, tap);
  if (taps == kCubic) at = bring_inside(*this, {at, point.slope}).at;
  // NaN counts as inside, so that its weight reaches the result.
  return where((at < 0) | (at >= size), kOutside, cast(where(at > 0, at, 0), int64) * stride);
}

Value Sampling::weight(const Value& coordinate, const Value& tap, int64_t order) const {
  constexpr double kA = -0.75;  // of Keys's cubic convolution
  check(order >= 0 && taps <= kCubic, "there is no derivative {} of {} taps", order, taps);
  const Point point = locate(*this, coordinate);
  const Value steps = steps_of(*this, tap);
  const Value distance = abs(point.at - floor(point.at) - steps);
  Value result =
      polynomial(taps == kNearest ? Span<double>{1.0} : Span<double>{1.0, -1.0}, order, distance);
  if (taps == kCubic) {
    result =
        where((steps == 0) | (steps == 1), polynomial({1, 0, -kA - 3, kA + 2}, order, distance),
              polynomial({-4 * kA, 8 * kA, -5 * kA, kA}, order, distance));
  }
  for (int64_t i = 0; i < std::min(order, taps); ++i)
    result = result * where(steps > 0, -point.slope, point.slope);
  return result;
}

Tensor upsample(Interpolation interpolation, const Tensor& self, IntList output_size,
                bool align_corners, Span<std::optional<double>> scales) {
  const int64_t rank = std::ssize(scales);
  check_images(self, rank);
  const Dims sizes = per_dimension(output_size, rank, "output_size");
  check(element_count(sizes) > 0, "the output size {} is empty", sizes);
  if (interpolation == kNearest) return upsample_nearest(self, sizes, scales);
  check_floating(self);
  const Tensor x = widen(self);
  SmallVector<Taps, 3> axes;
  for (int64_t d = 0; d < rank; ++d) {
    const int64_t inputs = x.size(d + 2);
    const Sampling sampling{inputs,
                            interpolation,
                            kBorder,
                            align_corners,
                            align_corners ? 0 : 0.5,
                            step_between(inputs, sizes[d], align_corners, scales[d])};
    axes.push_back(taps_at(sampling, arange(sizes[d], x.dtype(), x.device()).view({1, 1, -1}), 1));
  }
  return resample(x, axes).to(self.dtype());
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

Tensor sample_grid(int64_t rank, const Tensor& input, const Tensor& grid,
                   int64_t interpolation_mode, int64_t padding_mode, bool align_corners) {
  constexpr std::array kModes{kLinear, kNearest, kCubic};
  check(interpolation_mode >= 0 && interpolation_mode < std::ssize(kModes),
        "the interpolation mode is {}, not 0 (linear), 1 (nearest) or 2 (cubic)",
        interpolation_mode);
  check(padding_mode >= kZeros && padding_mode <= kReflection,
        "the padding mode is {}, not 0 (zeros), 1 (border) or 2 (reflection)", padding_mode);
  check_images(input, rank);
  check_floating(input);
  check_same_dtype(input, grid);
  check(grid.dim() == rank + 2 && grid.size(0) == input.size(0) && grid.size(-1) == rank,
        "a grid of shape {} does not fit an input of shape {}", grid.sizes(), input.sizes());

  // A point's coordinates begin with the last dimension's. Each multiplies the taps so far.
  const Tensor points = widen(grid).flatten(1, -2).unsqueeze(1);
  Taps all;
  int64_t stride = 1;
  int64_t dim = input.dim();
  for (const Tensor& coordinates : points.unbind(-1)) {
    const int64_t size = input.size(--dim);
    const Sampling sampling{size,
                            kModes[interpolation_mode],
                            padding_mode,
                            align_corners,
                            1,
                            static_cast<double>(align_corners ? size - 1 : size) / 2};
    const Taps taps = taps_at(sampling, coordinates.contiguous(), stride);
    all = !all.positions.defined()
              ? taps
              : Taps{(taps.positions.unsqueeze(2) + all.positions.unsqueeze(1)).flatten(1, 2),
                     (taps.weights.unsqueeze(2) * all.weights.unsqueeze(1)).flatten(1, 2)};
    stride *= size;
  }
  return _blend(widen(input).flatten(2), 2, all.positions, {}, all.weights, all.output_size())
      .view(join(input.sizes().first(2), grid.sizes().drop_first(1).drop_last(1)))
      .to(input.dtype());
}

}  // namespace keyrail

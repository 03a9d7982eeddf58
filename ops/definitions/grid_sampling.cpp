// Reading an image at the points of a grid, whose coordinates begin with the last dimension's.
#include <array>
#include <functional>

#include "definitions/blend.hpp"

namespace keyrail {
namespace {

/// With more channels than this, tables of taps cost little beside their use.
constexpr int64_t kFewChannels = 7;

void check_grid(const TensorHandle& input, const TensorHandle& grid, int64_t taps,
                int64_t padding_mode) {
  check(taps == kNearest || taps == kLinear || taps == kCubic, "cannot have {} taps", taps);
  check(padding_mode >= kZeros && padding_mode <= kReflection,
        "the padding mode is {}, not 0 (zeros), 1 (border) or 2 (reflection)", padding_mode);
  check_floating(input);
  check_same_dtype(input, grid);
  check(input.dim() > 2 && element_count(input.sizes().drop_first(2)) > 0 &&
            grid.dim() == input.dim() && grid.size(0) == input.size(0) &&
            grid.size(-1) == input.dim() - 2,
        "a grid of shape {} does not fit an input of shape {}", grid.sizes(), input.sizes());
}

Dims sampled_sizes(const TensorHandle& input, const TensorHandle& grid) {
  return join(input.sizes().first(2), grid.sizes().drop_first(1).drop_last(1));
}

void check_backward(const Place& input, const Place& grid, int64_t taps, int64_t padding_mode,
                    const Place& grad_output) {
  check_grid(input, grid, taps, padding_mode);
  check_tensor(grad_output, "grad_output", sampled_sizes(input, grid), input.dtype());
}

/// The taps of all points along each dimension, which multiply out to those in the flat image.
class GridTaps {
 public:
  GridTaps(const Tensor& input, const Tensor& grid, int64_t taps, int64_t padding_mode,
           bool align_corners)
      : tap_(arange(taps, widened(grid.dtype()), grid.device()).unsqueeze(1)) {
    const int64_t dropped_bits = grid.dtype() == bfloat16 ? 16 : grid.dtype() == float16 ? 13 : 0;
    int64_t dim = input.dim();
    for (const Tensor& coordinates : widen(grid).flatten(1, -2).unsqueeze(1).unbind(-1)) {
      const int64_t size = input.size(--dim);
      const double scale = static_cast<double>(align_corners ? size - 1 : size) / 2;
      axes_.push_back({size, taps, padding_mode, align_corners, 1, scale, dropped_bits});
      coordinates_.push_back(coordinates.contiguous());
    }
  }

  Tensor positions() const {
    int64_t stride = 1;
    return combine(std::plus(), [&](const Sampling& s, std::size_t d) {
      return _tap_offsets(coordinates_[d], tap_, s.size, s.taps, s.padding_mode, s.align_corners,
                          s.origin, s.scale, s.dropped_bits,
                          std::exchange(stride, stride * s.size));
    });
  }

  /// Or their derivatives by the coordinate `by`.
  Tensor weights(std::optional<std::size_t> by = {}) const {
    return combine(std::multiplies(), [&](const Sampling& s, std::size_t d) {
      return _tap_weights(coordinates_[d], tap_, s.size, s.taps, s.padding_mode, s.align_corners,
                          s.origin, s.scale, s.dropped_bits, d == by ? 1 : 0);
    });
  }

 private:
  Tensor combine(auto join_two, auto table_of) const {
    Tensor all = table_of(axes_[0], 0);
    for (std::size_t d = 1; d < axes_.size(); ++d)
      all = join_two(table_of(axes_[d], d).unsqueeze(2), all.unsqueeze(1)).flatten(1, 2);
    return all;
  }

  Tensor tap_;
  SmallVector<Sampling, 3> axes_;
  Tensors coordinates_;
};

Tensor sample_by_tables(const Tensor& input, const Tensor& grid, const GridTaps& tables) {
  const Tensor positions = tables.positions();
  return _blend(widen(input).flatten(2), 2, positions, {}, tables.weights(), positions.size(2))
      .view(sampled_sizes(input, grid))
      .to(input.dtype());
}

}  // namespace

void shape_of_grid_sample(Lowering& lowering, const Place& input, const Place& grid, int64_t taps,
                          int64_t padding_mode, bool /*align_corners*/) {
  check_grid(input, grid, taps, padding_mode);
  lowering.add_output(sampled_sizes(input, grid), input.dtype());
}

void shape_of_grid_sample_backward_input(Lowering& lowering, const Place& input, const Place& grid,
                                         int64_t taps, int64_t padding_mode, bool /*align_corners*/,
                                         const Place& grad_output) {
  check_backward(input, grid, taps, padding_mode, grad_output);
  lowering.add_output(input.sizes(), strides_like(input), input.dtype());
}

void shape_of_grid_sample_backward_grid(Lowering& lowering, const Place& input, const Place& grid,
                                        int64_t taps, int64_t padding_mode, bool /*align_corners*/,
                                        const Place& grad_output) {
  check_backward(input, grid, taps, padding_mode, grad_output);
  lowering.add_output(grid.sizes(), grid.dtype());
}

Tensor compose_grid_sample(const Tensor& input, const Tensor& grid, int64_t taps,
                           int64_t padding_mode, bool align_corners) {
  return sample_by_tables(input, grid, {input, grid, taps, padding_mode, align_corners});
}

Tensor compose_grid_sample_backward_input(const Tensor& input, const Tensor& grid, int64_t taps,
                                          int64_t padding_mode, bool align_corners,
                                          const Tensor& grad_output) {
  const GridTaps tables(input, grid, taps, padding_mode, align_corners);
  const int64_t pixels = element_count(input.sizes().drop_first(2));
  return _blend(widen(grad_output).flatten(2), 2, {}, tables.positions(), tables.weights(), pixels)
      .view(input.sizes())
      .to(input.dtype());
}

Tensor compose_grid_sample_backward_grid(const Tensor& input, const Tensor& grid, int64_t taps,
                                         int64_t padding_mode, bool align_corners,
                                         const Tensor& grad_output) {
  const GridTaps tables(input, grid, taps, padding_mode, align_corners);
  const Tensor products = _blend_products(widen(input).flatten(2), widen(grad_output).flatten(2), 2,
                                          tables.positions(), {});
  Tensors slopes;
  for (int64_t d = 0; d < grid.size(-1); ++d)
    slopes.push_back((products * tables.weights(d)).sum(1));
  return stack(slopes, -1).view(grid.sizes()).to(grid.dtype());
}

Tensor sample_grid(int64_t rank, const Tensor& input, const Tensor& grid,
                   int64_t interpolation_mode, int64_t padding_mode, bool align_corners) {
  constexpr std::array kModes{kLinear, kNearest, kCubic};
  check(interpolation_mode >= 0 && interpolation_mode < std::ssize(kModes),
        "the interpolation mode is {}, not 0 (linear), 1 (nearest) or 2 (cubic)",
        interpolation_mode);
  check_images(input, rank);
  const int64_t taps = kModes[interpolation_mode];
  check_grid(input, grid, taps, padding_mode);
  if (input.size(1) <= kFewChannels && widened(input.dtype()) == input.dtype())
    return _grid_sample_forward(input, grid, taps, padding_mode, align_corners);
  return sample_by_tables(input, grid, {input, grid, taps, padding_mode, align_corners});
}

}  // namespace keyrail

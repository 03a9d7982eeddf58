# A sparse linear map along `dim`: each entry of the tables adds a slice of `self`, times its weight,
# to a slice of the result. Tables are [batch, taps, places], and a batch of 1 serves all of `self`.
# A missing table of positions means each entry's own place; a position out of range skips its entry.
- op: _blend(Tensor self, int dim, Tensor? sources, Tensor? targets, Tensor? weights, int size) -> Tensor
  shape: shape_of_blend
  composite: compose_blend
  derivative:
    self: _blend(grad, dim, targets, sources, weights, self.size(dim))
    weights: _blend_products(self, grad, dim, sources, targets)
  domain: {weights: [0, 1]}
  samples:
    - {self: [3, 7, 5], dim: 2, sources: {shape: [1, 3, 4], below: 6}, targets: null, weights: [1, 3, 4], size: 4}
    - {self: [2, 4, 19], dim: 1, sources: null, targets: {shape: [2, 2, 4], below: 4}, weights: [2, 2, 4], size: 3}
    - {self: [5, 3], dim: 0, sources: {shape: [1, 1, 6], below: 5}, targets: {shape: [1, 1, 6], below: 2}, weights: null, size: 2}
    - {self: [2, 3, 5], dim: 2, sources: {shape: [2, 2, 3], below: 5}, targets: null, weights: [2, 2, 3], size: 3}

# For each entry, the inner product of its two slices.
- op: _blend_products(Tensor self, Tensor other, int dim, Tensor? sources, Tensor? targets) -> Tensor
  shape: shape_of_blend_products
  composite: compose_blend_products
  factors: [self, other]
  derivative:
    self: _blend(other, dim, targets, sources, grad, self.size(dim))
    other: _blend(self, dim, sources, targets, grad, other.size(dim))

# Where one tap around a coordinate lies, times `stride`. Outside it is far below 0, so sums stay so.
- op: _tap_offsets(Tensor self, Tensor tap, int size, int taps, int padding_mode, bool align_corners, float origin, float scale, int dropped_bits, int stride) -> Tensor
  map: Sampling{size, taps, padding_mode, align_corners, origin, scale, dropped_bits}.offset(self, tap, stride)
  result: int64
  accepts: floating
  derivative: none
  samples: []

- op: _tap_weights(Tensor self, Tensor tap, int size, int taps, int padding_mode, bool align_corners, float origin, float scale, int dropped_bits, int order) -> Tensor
  map: Sampling{size, taps, padding_mode, align_corners, origin, scale, dropped_bits}.weight(self, tap, order)
  accepts: floating
  derivative:
    self: grad * _tap_weights(self, tap, size, taps, padding_mode, align_corners, origin, scale, dropped_bits, std::min<int64_t>(order, INT32_MAX) + 1)
  samples: []

- op: upsample_nearest1d(Tensor self, int[1] output_size, float? scales=None) -> Tensor
  composite: upsample(kNearest, self, output_size, false, {scales})
  samples: [{self: [2, 3, 4], output_size: [7]}]

- op: upsample_nearest1d.vec(Tensor input, int[]? output_size, float[]? scale_factors) -> Tensor
  composite: upsample_by(1, kNearest, input, output_size, false, scale_factors)
  samples: [{input: [2, 3, 4], output_size: null, scale_factors: [1.75]}]

- op: upsample_nearest2d(Tensor self, int[2] output_size, float? scales_h=None, float? scales_w=None) -> Tensor
  composite: upsample(kNearest, self, output_size, false, {scales_h, scales_w})
  samples: [{self: [2, 2, 3, 4], output_size: [5, 3]}]

- op: upsample_nearest2d.vec(Tensor input, int[]? output_size, float[]? scale_factors) -> Tensor
  composite: upsample_by(2, kNearest, input, output_size, false, scale_factors)
  samples: [{input: [2, 2, 3, 4], output_size: null, scale_factors: [2.0, 0.75]}]

- op: upsample_nearest3d(Tensor self, int[3] output_size, float? scales_d=None, float? scales_h=None, float? scales_w=None) -> Tensor
  composite: upsample(kNearest, self, output_size, false, {scales_d, scales_h, scales_w})
  samples: [{self: [1, 2, 2, 3, 2], output_size: [3, 2, 4]}]

- op: upsample_nearest3d.vec(Tensor input, int[]? output_size, float[]? scale_factors) -> Tensor
  composite: upsample_by(3, kNearest, input, output_size, false, scale_factors)
  samples: [{input: [1, 2, 2, 3, 2], output_size: null, scale_factors: [2.0, 1.0, 1.5]}]

- op: upsample_linear1d(Tensor self, int[1] output_size, bool align_corners, float? scales=None) -> Tensor
  composite: upsample(kLinear, self, output_size, align_corners, {scales})
  samples: [{self: [2, 3, 4], output_size: [7], align_corners: true}]

- op: upsample_linear1d.vec(Tensor input, int[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor
  composite: upsample_by(1, kLinear, input, output_size, align_corners, scale_factors)
  samples: [{input: [2, 3, 4], output_size: null, align_corners: false, scale_factors: [1.75]}]

- op: upsample_bilinear2d(Tensor self, int[2] output_size, bool align_corners, float? scales_h=None, float? scales_w=None) -> Tensor
  composite: upsample(kLinear, self, output_size, align_corners, {scales_h, scales_w})
  samples: [{self: [2, 2, 3, 4], output_size: [5, 3], align_corners: true}]

- op: upsample_bilinear2d.vec(Tensor input, int[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor
  composite: upsample_by(2, kLinear, input, output_size, align_corners, scale_factors)
  samples: [{input: [2, 2, 3, 4], output_size: null, align_corners: false, scale_factors: [2.0, 0.75]}]
  bench: {input: [16, 32, 32, 32], output_size: [64, 64], align_corners: false, scale_factors: null}

- op: upsample_trilinear3d(Tensor self, int[3] output_size, bool align_corners, float? scales_d=None, float? scales_h=None, float? scales_w=None) -> Tensor
  composite: upsample(kLinear, self, output_size, align_corners, {scales_d, scales_h, scales_w})
  samples: [{self: [1, 2, 2, 3, 2], output_size: [3, 2, 4], align_corners: true}]

- op: upsample_trilinear3d.vec(Tensor input, int[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor
  composite: upsample_by(3, kLinear, input, output_size, align_corners, scale_factors)
  samples: [{input: [1, 2, 2, 3, 2], output_size: null, align_corners: false, scale_factors: [2.0, 1.0, 1.5]}]

- op: upsample_bicubic2d(Tensor self, int[2] output_size, bool align_corners, float? scales_h=None, float? scales_w=None) -> Tensor
  composite: upsample(kCubic, self, output_size, align_corners, {scales_h, scales_w})
  samples: [{self: [2, 2, 3, 4], output_size: [5, 3], align_corners: true}]

- op: upsample_bicubic2d.vec(Tensor input, int[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor
  composite: upsample_by(2, kCubic, input, output_size, align_corners, scale_factors)
  samples: [{input: [2, 2, 3, 4], output_size: null, align_corners: false, scale_factors: [2.0, 0.75]}]

# Grid sampling, which a backend can do without tables.
- op: _grid_sample_forward(Tensor input, Tensor grid, int taps, int padding_mode, bool align_corners) -> Tensor
  shape: shape_of_grid_sample
  composite: compose_grid_sample
  derivative:
    input: _grid_sample_backward_input(input, grid, taps, padding_mode, align_corners, grad)
    grid: "taps == 1 ? zeros_like(grid) : _grid_sample_backward_grid(input, grid, taps, padding_mode, align_corners, grad)"

- op: _grid_sample_backward_input(Tensor input, Tensor grid, int taps, int padding_mode, bool align_corners, Tensor grad_output) -> Tensor
  shape: shape_of_grid_sample_backward_input
  composite: compose_grid_sample_backward_input

- op: _grid_sample_backward_grid(Tensor input, Tensor grid, int taps, int padding_mode, bool align_corners, Tensor grad_output) -> Tensor
  shape: shape_of_grid_sample_backward_grid
  composite: compose_grid_sample_backward_grid

- op: grid_sampler_2d(Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool align_corners) -> Tensor
  composite: sample_grid(2, input, grid, interpolation_mode, padding_mode, align_corners)
  autocast: wide
  domain: {grid: [-1.4, 1.4]}
  samples:
    - {input: [2, 9, 3, 4], grid: [2, 3, 2, 2], interpolation_mode: 0, padding_mode: 0, align_corners: false}
    - {input: [2, 3, 3, 4], grid: [2, 3, 6, 2], interpolation_mode: 0, padding_mode: 0, align_corners: false}
    - {input: [1, 2, 4, 3], grid: [1, 2, 3, 2], interpolation_mode: 0, padding_mode: 1, align_corners: true}
    - {input: [1, 2, 3, 5], grid: [1, 2, 3, 2], interpolation_mode: 1, padding_mode: 1, align_corners: true}
    - {input: [2, 2, 4, 4], grid: [2, 2, 2, 2], interpolation_mode: 2, padding_mode: 2, align_corners: false}
  bench: {input: [8, 32, 64, 64], grid: [8, 64, 64, 2], interpolation_mode: 0, padding_mode: 0, align_corners: false}

- op: grid_sampler_3d(Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool align_corners) -> Tensor
  composite: sample_grid(3, input, grid, interpolation_mode, padding_mode, align_corners)
  autocast: wide
  samples: [{input: [1, 2, 3, 2, 3], grid: [1, 2, 2, 2, 3], interpolation_mode: 0, padding_mode: 2, align_corners: true}]

# Fills [1, taps, outputs] with what each output along one dimension is made of. `step` is in inputs.
- op: _upsampling_taps_(Tensor(a!) positions, Tensor(b!) weights, int interpolation, int size, bool align_corners, float step) -> ()
  lower: lower_upsampling_taps
  derivative: none

- op: _upsample_nearest_exact1d(Tensor self, int[1] output_size, float? scales=None) -> Tensor
  composite: upsample(kNearestExact, self, output_size, false, {scales})
  samples: [{self: [2, 3, 4], output_size: [7]}]

- op: _upsample_nearest_exact2d(Tensor self, int[2] output_size, float? scales_h=None, float? scales_w=None) -> Tensor
  composite: upsample(kNearestExact, self, output_size, false, {scales_h, scales_w})
  samples: [{self: [2, 2, 3, 4], output_size: [5, 3]}]

- op: _upsample_nearest_exact3d(Tensor self, int[3] output_size, float? scales_d=None, float? scales_h=None, float? scales_w=None) -> Tensor
  composite: upsample(kNearestExact, self, output_size, false, {scales_d, scales_h, scales_w})
  samples: [{self: [1, 2, 2, 3, 2], output_size: [3, 2, 4]}]

- op: _upsample_bilinear2d_aa(Tensor self, int[2] output_size, bool align_corners, float? scales_h=None, float? scales_w=None) -> Tensor
  composite: upsample(kAntialiasedLinear, self, output_size, align_corners, {scales_h, scales_w})
  samples: &shrunk_and_stretched
    - {self: [2, 2, 7, 3], output_size: [3, 5], align_corners: false}
    - {self: [1, 2, 4, 9], output_size: [4, 2], align_corners: true}

- op: _upsample_bicubic2d_aa(Tensor self, int[2] output_size, bool align_corners, float? scales_h=None, float? scales_w=None) -> Tensor
  composite: upsample(kAntialiasedCubic, self, output_size, align_corners, {scales_h, scales_w})
  samples: *shrunk_and_stretched

- op: _upsample_nearest_exact1d.vec(Tensor input, int[]? output_size, float[]? scale_factors) -> Tensor
  composite: upsample_by(1, kNearestExact, input, output_size, false, scale_factors)
  samples: [{input: [2, 3, 4], output_size: null, scale_factors: [1.75]}]

- op: _upsample_nearest_exact2d.vec(Tensor input, int[]? output_size, float[]? scale_factors) -> Tensor
  composite: upsample_by(2, kNearestExact, input, output_size, false, scale_factors)
  samples: [{input: [2, 2, 3, 4], output_size: null, scale_factors: [2.0, 0.75]}]

- op: _upsample_nearest_exact3d.vec(Tensor input, int[]? output_size, float[]? scale_factors) -> Tensor
  composite: upsample_by(3, kNearestExact, input, output_size, false, scale_factors)
  samples: [{input: [1, 2, 2, 3, 2], output_size: null, scale_factors: [2.0, 1.0, 1.5]}]

- op: _upsample_bilinear2d_aa.vec(Tensor input, int[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor
  composite: upsample_by(2, kAntialiasedLinear, input, output_size, align_corners, scale_factors)
  samples: &by_factors [{input: [2, 2, 3, 7], output_size: null, align_corners: false, scale_factors: [2.0, 0.4]}]

- op: _upsample_bicubic2d_aa.vec(Tensor input, int[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor
  composite: upsample_by(2, kAntialiasedCubic, input, output_size, align_corners, scale_factors)
  samples: *by_factors

- op: affine_grid_generator(Tensor theta, int[] size, bool align_corners) -> Tensor
  composite: compose_affine_grid
  samples:
    - {theta: [2, 2, 3], size: [2, 1, 3, 4], align_corners: false}
    - {theta: [1, 3, 4], size: [1, 2, 2, 1, 3], align_corners: true}

# These two fill [batch, channel, rank, outputs, 2] with where each window begins and ends along each
# spatial dimension. A dimension with fewer outputs than the table has room for leaves the rest unused.
- op: _adaptive_boxes_(Tensor(a!) boxes, int[] input_size, int[] output_size) -> ()
  lower: lower_adaptive_boxes
  derivative: none

- op: _fractional_boxes_(Tensor(a!) boxes, Tensor random_samples, int[] input_size, int[] output_size, int[] kernel_size) -> ()
  lower: lower_fractional_boxes
  derivative: none

# Max pooling over such windows, of at most the `longest` sizes. A table's batch and channel may be 1.
- op: _box_max_pool(Tensor input, Tensor boxes, int[] output_size, int[] longest) -> (Tensor output, Tensor indices)
  shape: shape_of_box_max_pool
  composite: compose_box_max_pool
  derivative:
    input: _unpool(grad, indices, input.sizes(), true)
  samples:
    - {input: [2, 19, 5], boxes: {shape: [1, 1, 1, 2, 2], values: [0, 3, 2, 4]}, output_size: [2], longest: [3]}
    - {input: [1, 2, 4], boxes: {shape: [1, 2, 1, 1, 2], values: [0, 2, 3, 4]}, output_size: [1], longest: [2]}

# Zeros of that `size`, but for `self` at `indices` in each plane.
- op: _unpool(Tensor self, Tensor indices, int[] size, bool accumulate) -> Tensor
  shape: shape_of_unpool
  composite: compose_unpool
  terms: [self]
  derivative:
    self: grad.flatten(2).gather(2, indices.flatten(2)).view(indices.sizes())
  samples: [{self: [2, 3, 5], indices: {shape: [2, 3, 5], below: 4}, size: [2, 3, 4], accumulate: true}]

- op: adaptive_max_pool1d(Tensor self, int[1] output_size) -> (Tensor, Tensor)
  composite: adaptive_max_pool(1, self, output_size)
  samples: [{self: [2, 2, 7], output_size: [3]}]

- op: adaptive_max_pool2d(Tensor self, int[2] output_size) -> (Tensor, Tensor)
  composite: adaptive_max_pool(2, self, output_size)
  samples: [{self: [2, 9, 5, 3], output_size: [3, 2]}, {self: [2, 3, 4], output_size: [1, 7]}]

- op: adaptive_max_pool3d(Tensor self, int[3] output_size) -> (Tensor, Tensor)
  composite: adaptive_max_pool(3, self, output_size)
  samples: [{self: [2, 3, 4, 3], output_size: [2, 1, 3]}]

- op: fractional_max_pool2d(Tensor self, int[2] kernel_size, int[2] output_size, Tensor random_samples) -> (Tensor, Tensor)
  composite: fractional_max_pool(2, self, kernel_size, output_size, random_samples)
  autocast: wide
  domain: {random_samples: [0, 0.9]}
  samples: [{self: [2, 2, 7, 6], kernel_size: [2, 3], output_size: [4, 3], random_samples: {shape: [2, 2, 2], constant: true}}]

- op: fractional_max_pool3d(Tensor self, int[3] kernel_size, int[3] output_size, Tensor random_samples) -> (Tensor, Tensor)
  composite: fractional_max_pool(3, self, kernel_size, output_size, random_samples)
  autocast: wide
  domain: {random_samples: [0, 0.9]}
  samples: [{self: [2, 5, 3, 4], kernel_size: [2], output_size: [3, 1, 2], random_samples: {shape: [1, 2, 3], constant: true}}]

- op: max_pool1d_with_indices(Tensor self, int[1] kernel_size, int[1] stride=[], int[1] padding=0, int[1] dilation=1, bool ceil_mode=False) -> (Tensor, Tensor)
  composite: max_pool(1, self, kernel_size, stride, padding, dilation, ceil_mode)
  samples: [{self: [2, 7], kernel_size: [3], stride: [2]}]

- op: max_unpool2d(Tensor self, Tensor indices, int[2] output_size) -> Tensor
  composite: max_unpool(2, self, indices, output_size)
  samples: [{self: [2, 1, 2], indices: {shape: [2, 1, 2], values: [5, 2, 0, 7]}, output_size: [2, 4]}]

- op: max_unpool3d(Tensor self, Tensor indices, int[3] output_size, int[3] stride, int[3] padding) -> Tensor
  composite: |
    check(element_count(per_dimension(stride, 3, "stride")) > 0, "the stride {} must be positive", stride);
    per_dimension(padding, 3, "padding");
    return max_unpool(3, self, indices, output_size);
  samples: [{self: [1, 2, 1, 1, 2], indices: {shape: [1, 2, 1, 1, 2], values: [9, 2, 0, 15]}, output_size: [2, 2, 4], stride: [2], padding: [0]}]

- op: conv_transpose1d(Tensor input, Tensor weight, Tensor? bias=None, int[1] stride=1, int[1] padding=0, int[1] output_padding=0, int groups=1, int[1] dilation=1) -> Tensor
  composite: convolve_transposed(1, input, weight, bias, stride, padding, output_padding, groups, dilation)
  autocast: narrow
  samples: [{input: [2, 4], weight: [2, 3, 3], bias: [3], stride: [2], output_padding: [1]}]

- op: conv_transpose2d.input(Tensor input, Tensor weight, Tensor? bias=None, int[2] stride=1, int[2] padding=0, int[2] output_padding=0, int groups=1, int[2] dilation=1) -> Tensor
  composite: convolve_transposed(2, input, weight, bias, stride, padding, output_padding, groups, dilation)
  autocast: narrow
  samples: [{input: [1, 2, 3, 2], weight: [2, 1, 2, 3], padding: [0, 1], groups: 2}]

- op: conv_transpose3d.input(Tensor input, Tensor weight, Tensor? bias=None, int[3] stride=1, int[3] padding=0, int[3] output_padding=0, int groups=1, int[3] dilation=1) -> Tensor
  composite: convolve_transposed(3, input, weight, bias, stride, padding, output_padding, groups, dilation)
  autocast: narrow
  samples: [{input: [1, 2, 2, 2, 2], weight: [2, 1, 2, 1, 2], dilation: [2]}]

- op: instance_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, Tensor? running_var, bool use_input_stats, float momentum, float eps, bool cudnn_enabled=False) -> Tensor
  composite: normalize_instances(input, weight, bias, running_mean, running_var, use_input_stats, momentum, eps)
  samples: [{input: [2, 3, 5], weight: [3], bias: [3], running_mean: null, running_var: null, use_input_stats: true, momentum: 0.1, eps: 0.001}]

- op: _batch_norm_forward(Tensor input, Tensor? weight, Tensor? bias, float eps) -> (Tensor output, Tensor mean, Tensor variance)
  shape: shape_of_norm(lowering, Norm::batch(input), input, weight, bias)
  composite: normalize(Norm::batch(input), input, weight, bias, eps)
  derivative:
    input, weight, bias: _batch_norm_backward(grad, input, weight, mean, variance, eps)
  samples:
    - {input: [3, 19, 2, 4], weight: [19], bias: [19], eps: 0.001}
    - {input: [5, 3], weight: null, bias: null, eps: 0.1}

- op: _batch_norm_backward(Tensor grad_output, Tensor input, Tensor? weight, Tensor mean, Tensor variance, float eps) -> (Tensor, Tensor, Tensor)
  shape: shape_of_norm_backward(lowering, Norm::batch(input), grad_output, input, weight, mean, variance)
  composite: norm_gradients(Norm::batch(input), grad_output, input, weight, mean, variance, eps)

- op: batch_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, Tensor? running_var, bool training, float momentum, float eps, bool cudnn_enabled=False) -> Tensor
  composite: normalize_batch(input, weight, bias, running_mean, running_var, training, momentum, eps)
  domain: {running_var: [0.5, 2]}
  samples:
    - {input: [4, 3, 2], weight: [3], bias: null, running_mean: {shape: [3], constant: true}, running_var: {shape: [3], constant: true}, training: true, momentum: 0.1, eps: 0.001}
    - {input: [2, 3, 2], weight: [3], bias: [3], running_mean: {shape: [3], constant: true}, running_var: {shape: [3], constant: true}, training: false, momentum: 0.1, eps: 0.001}

- op: _native_batch_norm_legit(Tensor input, Tensor? weight, Tensor? bias, Tensor running_mean, Tensor running_var, bool training, float momentum, float eps) -> (Tensor, Tensor, Tensor)
  composite: compose_native_batch_norm
  domain: {running_var: [0.5, 2]}
  samples: [{input: [4, 3, 2], weight: [3], bias: [3], running_mean: {shape: [3], constant: true}, running_var: {shape: [3], constant: true}, training: true, momentum: 0.1, eps: 0.001}]

- op: _native_batch_norm_legit.no_stats(Tensor input, Tensor? weight, Tensor? bias, bool training, float momentum, float eps) -> (Tensor, Tensor, Tensor)
  composite: compose_native_batch_norm(input, weight, bias, {}, {}, training, momentum, eps)
  samples: [{input: [5, 3], weight: null, bias: [3], training: true, momentum: 0.1, eps: 0.001}]

- op: _native_batch_norm_legit_no_training(Tensor input, Tensor? weight, Tensor? bias, Tensor running_mean, Tensor running_var, float momentum, float eps) -> (Tensor, Tensor, Tensor)
  composite: compose_native_batch_norm(input, weight, bias, running_mean, running_var, false, momentum, eps)
  domain: {running_var: [0.5, 2]}
  samples: [{input: [2, 3, 2], weight: [3], bias: null, running_mean: {shape: [3], constant: true}, running_var: {shape: [3], constant: true}, momentum: 0.1, eps: 0.001}]

- op: _layer_norm_forward(Tensor input, Tensor? weight, Tensor? bias, float eps) -> (Tensor output, Tensor mean, Tensor rstd)
  shape: shape_of_norm(lowering, Norm::layer(input), input, weight, bias)
  composite: normalize(Norm::layer(input), input, weight, bias, eps)
  derivative:
    input, weight, bias: _layer_norm_backward(grad, input, weight, mean, rstd, eps)
  samples:
    - {input: [2, 3, 35], weight: [35], bias: [35], eps: 0.001}
    - {input: [4], weight: null, bias: null, eps: 0.1}
    - {input: [0, 4], weight: [4], bias: [4], eps: 0.1}

- op: _layer_norm_backward(Tensor grad_output, Tensor input, Tensor? weight, Tensor mean, Tensor rstd, float eps) -> (Tensor, Tensor, Tensor)
  shape: shape_of_norm_backward(lowering, Norm::layer(input), grad_output, input, weight, mean, rstd)
  composite: norm_gradients(Norm::layer(input), grad_output, input, weight, mean, rstd, eps)

- op: layer_norm(Tensor input, int[] normalized_shape, Tensor? weight=None, Tensor? bias=None, float eps=1e-05, bool cudnn_enable=True) -> Tensor
  composite: std::get<0>(normalize_layer(input, normalized_shape, weight, bias, eps))
  autocast: wide
  samples: [{input: [2, 3, 4], normalized_shape: [3, 4], weight: [3, 4], bias: [3, 4]}]
  bench: {input: [2048, 512], normalized_shape: [512], weight: [512], bias: [512]}

- op: native_layer_norm(Tensor input, int[] normalized_shape, Tensor? weight, Tensor? bias, float eps) -> (Tensor, Tensor, Tensor)
  composite: compose_native_layer_norm
  autocast: wide
  samples: [{input: [2, 3, 4], normalized_shape: [3, 4], weight: [3, 4], bias: null, eps: 0.001}]

# ATen's convention: the statistics follow `input` in the first derivative, and are constants after.
- op: _native_layer_norm_backward(Tensor grad_output, Tensor input, Tensor? weight, Tensor mean, Tensor rstd) -> (Tensor, Tensor, Tensor)
  composite: _layer_norm_backward(grad_output, input, weight, mean, rstd, 0)
  derivative:
    grad_output, input, weight: layer_norm_second_gradients(grads, grad_output, input, weight, mean, rstd)

- op: native_layer_norm_backward(Tensor grad_out, Tensor input, int[] normalized_shape, Tensor mean, Tensor rstd, Tensor? weight, Tensor? bias, bool[3] output_mask) -> (Tensor, Tensor, Tensor)
  composite: compose_native_layer_norm_backward
  samples:
    - {grad_out: [2, 3, 4], input: {shape: [2, 3, 4], constant: true}, normalized_shape: [3, 4], mean: {shape: [2, 1, 1], constant: true}, rstd: {shape: [2, 1, 1], constant: true}, weight: [3, 4], bias: [3, 4], output_mask: [1, 1, 1]}

# The input of these two is [batch, group, channel, ...].
- op: _group_norm_forward(Tensor input, Tensor? weight, Tensor? bias, float eps) -> (Tensor output, Tensor mean, Tensor rstd)
  shape: shape_of_norm(lowering, Norm::group(input), input, weight, bias)
  composite: normalize(Norm::group(input), input, weight, bias, eps)
  derivative:
    input, weight, bias: _group_norm_backward(grad, input, weight, mean, rstd, eps)
  samples: [{input: [2, 2, 3, 19], weight: [6], bias: [6], eps: 0.001}, {input: [2, 2, 3], weight: null, bias: null, eps: 0.1}]

- op: _group_norm_backward(Tensor grad_output, Tensor input, Tensor? weight, Tensor mean, Tensor rstd, float eps) -> (Tensor, Tensor, Tensor)
  shape: shape_of_norm_backward(lowering, Norm::group(input), grad_output, input, weight, mean, rstd)
  composite: norm_gradients(Norm::group(input), grad_output, input, weight, mean, rstd, eps)

- op: group_norm(Tensor input, int num_groups, Tensor? weight=None, Tensor? bias=None, float eps=1e-05, bool cudnn_enabled=True) -> Tensor
  composite: std::get<0>(normalize_groups(input, num_groups, weight, bias, eps))
  autocast: wide
  samples: [{input: [2, 4, 3, 2], num_groups: 2, weight: [4]}]
  bench: {input: [16, 64, 32, 32], num_groups: 8, weight: [64], bias: [64]}

- op: native_group_norm(Tensor input, Tensor? weight, Tensor? bias, int N, int C, int HxW, int group, float eps) -> (Tensor, Tensor, Tensor)
  composite: compose_native_group_norm
  autocast: wide
  samples: [{input: [2, 4, 5], weight: [4], bias: [4], N: 2, C: 4, HxW: 5, group: 2, eps: 0.001}]

- op: native_group_norm_backward(Tensor grad_out, Tensor input, Tensor mean, Tensor rstd, Tensor? weight, int N, int C, int HxW, int group, bool[3] output_mask) -> (Tensor, Tensor, Tensor)
  composite: compose_native_group_norm_backward
  samples:
    - {grad_out: [2, 4, 3], input: {shape: [2, 4, 3], constant: true}, mean: {shape: [2, 2], constant: true}, rstd: {shape: [2, 2], constant: true}, weight: [4], N: 2, C: 4, HxW: 3, group: 2, output_mask: [1, 1, 1]}

- op: rms_norm(Tensor input, int[] normalized_shape, Tensor? weight=None, float? eps=None) -> Tensor
  composite: compose_rms_norm
  autocast: wide
  samples: [{input: [2, 3, 4], normalized_shape: [3, 4], weight: [3, 4]}, {input: [2, 35], normalized_shape: [35], eps: 0.1}]
  bench: {input: [2048, 512], normalized_shape: [512], weight: [512]}

# Passes on statistics that were computed from `input`, as the functions of it that they are. What
# uses saved statistics is then right in every order of derivative.
- op: _as_statistics(Tensor input, Tensor mean, Tensor rstd) -> (Tensor center, Tensor scale)
  composite: Pair(mean, rstd)
  derivative:
    input: |
      const auto given = [&](int i) { return grads[i].defined() ? grads[i] : zeros_like(center); };
      const double share = static_cast<double>(center.numel()) / static_cast<double>(input.numel());
      return _shift_and_scale(input, center, given(1) * scale.pow(3) * -share, given(0) * share);

- op: _norm_sums(Tensor self, Tensor input, Tensor center, int[] dim, bool keepdim) -> (Tensor, Tensor)
  reduce: Values{loop.sum(self), loop.sum(self * (input - center))}
  empty_dim_reduces: false
  accepts: floating
  derivative:
    self: |
      const Tensor plain = grads[0].defined() ? grads[0].expand(self.sizes()) : grads[1].new_zeros({});
      return grads[1].defined() ? plain.addcmul(grads[1], input - center) : plain;
    input: "grads[1].defined() ? grads[1] * self : Tensor()"
    center: "grads[1].defined() ? -grads[1] * self : Tensor()"

- op: _norm_slope(Tensor self, Tensor gain, Tensor input, Tensor center, Tensor scale, Tensor shift) -> Tensor
  map: self * gain + _shift_and_scale(input, center, scale, shift)
  accepts: floating
  fuse_derivative: false
  derivative:
    self: grad * gain
    gain: grad * self
    input: grad * scale
    center: -grad * scale
    scale: grad * (input - center)
    shift: grad
  samples: []

- op: _shift_and_scale(Tensor self, Tensor center, Tensor scale, Tensor shift) -> Tensor
  map: (self - center) * scale + shift
  accepts: floating
  derivative:
    self: grad * scale
    center: -grad * scale
    scale: grad * (self - center)
    shift: grad

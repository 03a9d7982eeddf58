- op: _batch_norm_forward(Tensor input, Tensor? weight, Tensor? bias, float eps) -> (Tensor output, Tensor mean, Tensor variance)
  shape: shape_of_norm(lowering, Norm::batch(input), input, weight, bias)
  composite: compose_batch_norm_forward
  derivative:
    input, weight, bias: _batch_norm_backward(grad, input, weight, mean, variance, eps)
  samples:
    - {input: [3, 19, 2, 4], weight: [19], bias: [19], eps: 0.001}
    - {input: [5, 3], weight: null, bias: null, eps: 0.1}

- op: _batch_norm_backward(Tensor grad_output, Tensor input, Tensor? weight, Tensor mean, Tensor variance, float eps) -> (Tensor, Tensor, Tensor)
  shape: shape_of_norm_backward(lowering, Norm::batch(input), grad_output, input, weight, mean, variance)
  composite: norm_gradients(Norm::batch(input), grad_output, input, weight, eps)

- op: batch_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, Tensor? running_var, bool training, float momentum, float eps, bool cudnn_enabled=False) -> Tensor
  composite: normalize_batch(input, weight, bias, running_mean, running_var, training, momentum, eps)
  domain: {running_var: [0.5, 2]}
  samples:
    - {input: [4, 3, 2], weight: [3], bias: null, running_mean: {shape: [3], constant: true}, running_var: {shape: [3], constant: true}, training: true, momentum: 0.1, eps: 0.001}
    - {input: [2, 3, 2], weight: [3], bias: [3], running_mean: {shape: [3], constant: true}, running_var: {shape: [3], constant: true}, training: false, momentum: 0.1, eps: 0.001}

- op: _layer_norm_forward(Tensor input, Tensor? weight, Tensor? bias, float eps) -> (Tensor output, Tensor mean, Tensor rstd)
  shape: shape_of_norm(lowering, Norm::layer(input), input, weight, bias)
  composite: compose_layer_norm_forward
  derivative:
    input, weight, bias: _layer_norm_backward(grad, input, weight, mean, rstd, eps)
  samples:
    - {input: [2, 3, 35], weight: [35], bias: [35], eps: 0.001}
    - {input: [4], weight: null, bias: null, eps: 0.1}
    - {input: [0, 4], weight: [4], bias: [4], eps: 0.1}

- op: _layer_norm_backward(Tensor grad_output, Tensor input, Tensor? weight, Tensor mean, Tensor rstd, float eps) -> (Tensor, Tensor, Tensor)
  shape: shape_of_norm_backward(lowering, Norm::layer(input), grad_output, input, weight, mean, rstd)
  composite: norm_gradients(Norm::layer(input), grad_output, input, weight, eps)

- op: layer_norm(Tensor input, int[] normalized_shape, Tensor? weight=None, Tensor? bias=None, float eps=1e-05, bool cudnn_enable=True) -> Tensor
  composite: normalize_layer(input, normalized_shape, weight, bias, eps)
  samples: [{input: [2, 3, 4], normalized_shape: [3, 4], weight: [3, 4], bias: [3, 4]}]
  bench: {input: [2048, 512], normalized_shape: [512], weight: [512], bias: [512]}

- op: _shift_and_scale(Tensor self, Tensor center, Tensor scale, Tensor shift) -> Tensor
  map: (self - center) * scale + shift
  accepts: floating
  derivative:
    self: grad * scale
    center: -grad * scale
    scale: grad * (self - center)
    shift: grad

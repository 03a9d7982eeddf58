# A convolution and its two gradients are one bilinear form, so they differentiate into each other.
- op: _convolution_forward(Tensor input, Tensor weight, Tensor? bias, int[] stride, int[] padding, int[] dilation, int groups) -> Tensor
  shape: shape_of_convolution
  composite: compose_convolution_forward
  derivative:
    input: _convolution_backward_input(grad, weight, input.sizes(), stride, padding, dilation, groups)
    weight: _convolution_backward_weight(grad, input, weight.sizes(), stride, padding, dilation, groups)
    bias: grad.sum(all_dims_but(1, grad.dim()))
  samples:
    - {input: [2, 4, 6, 5], weight: [6, 2, 3, 2], bias: [6], stride: [2, 1], padding: [1, 0], dilation: [1, 2], groups: 2}
    - {input: [3, 1, 9, 9], weight: [32, 1, 3, 3], bias: [32], stride: [1, 1], padding: [1, 1], dilation: [1, 1], groups: 1}
    - {input: [2, 32, 7, 10], weight: [48, 32, 3, 3], bias: null, stride: [1, 1], padding: [1, 1], dilation: [1, 1], groups: 1}
    - {input: [0, 2, 4], weight: [3, 2, 2], bias: [3], stride: [1], padding: [0], dilation: [1], groups: 1}

- op: _convolution_backward_input(Tensor grad_output, Tensor weight, int[] input_size, int[] stride, int[] padding, int[] dilation, int groups) -> Tensor
  shape: shape_of_convolution_backward_input
  composite: compose_convolution_backward_input
  derivative:
    grad_output: _convolution_forward(grad, weight, {}, stride, padding, dilation, groups)
    weight: _convolution_backward_weight(grad_output, grad, weight.sizes(), stride, padding, dilation, groups)

- op: _convolution_backward_weight(Tensor grad_output, Tensor input, int[] weight_size, int[] stride, int[] padding, int[] dilation, int groups) -> Tensor
  shape: shape_of_convolution_backward_weight
  composite: compose_convolution_backward_weight
  derivative:
    grad_output: _convolution_forward(input, grad, {}, stride, padding, dilation, groups)
    input: _convolution_backward_input(grad_output, grad, input.sizes(), stride, padding, dilation, groups)

- op: convolution(Tensor input, Tensor weight, Tensor? bias, int[] stride, int[] padding, int[] dilation, bool transposed, int[] output_padding, int groups) -> Tensor
  composite: compose_convolution
  samples:
    - {input: [2, 4, 3, 4], weight: [4, 3, 2, 3], bias: [6], stride: [2], padding: [0, 1], dilation: [1], transposed: true, output_padding: [1, 0], groups: 2}

- op: conv1d(Tensor input, Tensor weight, Tensor? bias=None, int[] stride=1, int[] padding=0, int[] dilation=1, int groups=1) -> Tensor
  composite: convolve(1, input, weight, bias, stride, padding, dilation, groups)
  samples: [{input: [2, 3, 8], weight: [4, 3, 3], bias: [4], stride: [2], padding: [2]}]

- op: conv2d(Tensor input, Tensor weight, Tensor? bias=None, int[] stride=1, int[] padding=0, int[] dilation=1, int groups=1) -> Tensor
  composite: convolve(2, input, weight, bias, stride, padding, dilation, groups)
  samples: [{input: [3, 5, 4], weight: [3, 1, 2, 2], groups: 3}]
  bench: {input: [16, 32, 28, 28], weight: [64, 32, 3, 3], padding: [1]}

- op: conv3d(Tensor input, Tensor weight, Tensor? bias=None, int[] stride=1, int[] padding=0, int[] dilation=1, int groups=1) -> Tensor
  composite: convolve(3, input, weight, bias, stride, padding, dilation, groups)
  samples: [{input: [1, 2, 3, 4, 3], weight: [2, 2, 2, 2, 1], padding: [1, 0, 0]}]

- op: _max_pool_forward(Tensor input, int[] kernel_size, int[] stride, int[] padding, int[] dilation, bool ceil_mode) -> (Tensor output, Tensor indices)
  shape: shape_of_max_pool
  composite: compose_max_pool
  derivative:
    input: _max_pool_backward(grad, indices, input.sizes(), kernel_size, stride, padding, dilation)
  samples:
    - {input: [2, 19, 4, 6], kernel_size: [2, 2], stride: [2, 2], padding: [0, 0], dilation: [1, 1], ceil_mode: false}
    - {input: [1, 2, 7, 6], kernel_size: [3, 2], stride: [2, 1], padding: [1, 1], dilation: [1, 2], ceil_mode: true}
    - {input: [1, 2, 3, 4, 3], kernel_size: [2, 2, 2], stride: [1, 2, 1], padding: [0, 1, 0], dilation: [1, 1, 1], ceil_mode: false}

- op: _max_pool_backward(Tensor grad_output, Tensor indices, int[] input_size, int[] kernel_size, int[] stride, int[] padding, int[] dilation) -> Tensor
  shape: shape_of_max_pool_backward
  composite: fold(grad_output, indices, input_size)
  derivative:
    grad_output: grad.flatten(2).gather(2, indices.flatten(2)).view(indices.sizes())

- op: max_pool2d_with_indices(Tensor self, int[] kernel_size, int[] stride=[], int[] padding=0, int[] dilation=1, bool ceil_mode=False) -> (Tensor, Tensor)
  composite: max_pool(2, self, kernel_size, stride, padding, dilation, ceil_mode)
  samples: [{self: [2, 5, 5], kernel_size: [2], ceil_mode: true}]

- op: max_pool2d(Tensor self, int[] kernel_size, int[] stride=[], int[] padding=0, int[] dilation=1, bool ceil_mode=False) -> Tensor
  composite: std::get<0>(max_pool(2, self, kernel_size, stride, padding, dilation, ceil_mode))
  samples: [{self: [2, 2, 5, 4], kernel_size: [3], stride: [1], padding: [1]}]
  bench: {self: [32, 32, 32, 32], kernel_size: [2]}

- op: avg_pool2d(Tensor self, int[] kernel_size, int[] stride=[], int[] padding=0, bool ceil_mode=False, bool count_include_pad=True, int? divisor_override=None) -> Tensor
  composite: average_pool(2, self, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override)
  samples:
    - {self: [2, 2, 4, 6], kernel_size: [2]}
    - {self: [2, 6, 5], kernel_size: [3, 2], stride: [2], padding: [1], ceil_mode: true}
    - {self: [2, 6, 5], kernel_size: [3], stride: [2, 1], padding: [1], count_include_pad: false}
    - {self: [1, 4, 4], kernel_size: [2], divisor_override: 3}

- op: adaptive_avg_pool2d(Tensor self, int[] output_size) -> Tensor
  composite: adaptive_average_pool(2, self, output_size)
  samples: [{self: [2, 2, 5, 6], output_size: [3, 2]}, {self: [2, 3, 4], output_size: [1, 7]}]

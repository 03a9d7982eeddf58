# A convolution and its two gradients are one bilinear form, so they differentiate into each other.
- op: _convolution_forward(Tensor input, Tensor weight, Tensor? bias, int[] stride, int[] padding, int[] dilation, int groups) -> Tensor
  shape: shape_of_convolution
  composite: compose_convolution_forward
  factors: [input, weight]
  terms: [bias]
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
  factors: [grad_output, weight]
  derivative:
    grad_output: _convolution_forward(grad, weight, {}, stride, padding, dilation, groups)
    weight: _convolution_backward_weight(grad_output, grad, weight.sizes(), stride, padding, dilation, groups)

- op: _convolution_backward_weight(Tensor grad_output, Tensor input, int[] weight_size, int[] stride, int[] padding, int[] dilation, int groups) -> Tensor
  shape: shape_of_convolution_backward_weight
  composite: compose_convolution_backward_weight
  factors: [grad_output, input]
  derivative:
    grad_output: _convolution_forward(input, grad, {}, stride, padding, dilation, groups)
    input: _convolution_backward_input(grad_output, grad, input.sizes(), stride, padding, dilation, groups)

- op: convolution(Tensor input, Tensor weight, Tensor? bias, int[] stride, int[] padding, int[] dilation, bool transposed, int[] output_padding, int groups) -> Tensor
  composite: compose_convolution
  autocast: narrow
  samples:
    - {input: [2, 4, 3, 4], weight: [4, 3, 2, 3], bias: [6], stride: [2], padding: [0, 1], dilation: [1], transposed: true, output_padding: [1, 0], groups: 2}
    - {input: [1, 2, 3], weight: [2, 1, 2], bias: null, stride: [1], padding: [0], dilation: [3], transposed: true, output_padding: [2], groups: 1}

- op: convolution_backward(Tensor grad_output, Tensor input, Tensor weight, int[]? bias_sizes, int[] stride, int[] padding, int[] dilation, bool transposed, int[] output_padding, int groups, bool[3] output_mask) -> (Tensor, Tensor, Tensor)
  composite: compose_convolution_backward
  samples:
    - {grad_output: [2, 4, 3], input: [2, 2, 6], weight: [4, 1, 2], bias_sizes: [4], stride: [2], padding: [0], dilation: [1], transposed: false, output_padding: [0], groups: 2, output_mask: [1, 1, 1]}
    - {grad_output: [1, 1, 8], input: [1, 2, 3], weight: [2, 1, 2], bias_sizes: [1], stride: [1], padding: [0], dilation: [3], transposed: true, output_padding: [2], groups: 1, output_mask: [1, 1, 1]}

- op: conv1d(Tensor input, Tensor weight, Tensor? bias=None, int[] stride=1, int[] padding=0, int[] dilation=1, int groups=1) -> Tensor
  composite: convolve(1, input, weight, bias, stride, padding, dilation, groups)
  autocast: narrow
  samples: [{input: [2, 3, 8], weight: [4, 3, 3], bias: [4], stride: [2], padding: [2]}]

- op: conv2d(Tensor input, Tensor weight, Tensor? bias=None, int[] stride=1, int[] padding=0, int[] dilation=1, int groups=1) -> Tensor
  composite: convolve(2, input, weight, bias, stride, padding, dilation, groups)
  autocast: narrow
  samples: [{input: [3, 5, 4], weight: [3, 1, 2, 2], groups: 3}]
  bench: {input: [16, 32, 28, 28], weight: [64, 32, 3, 3], padding: [1]}

- op: conv3d(Tensor input, Tensor weight, Tensor? bias=None, int[] stride=1, int[] padding=0, int[] dilation=1, int groups=1) -> Tensor
  composite: convolve(3, input, weight, bias, stride, padding, dilation, groups)
  autocast: narrow
  samples: [{input: [1, 2, 3, 4, 3], weight: [2, 2, 2, 2, 1], padding: [1, 0, 0]}]

# Fills [taps..., outputs...] as Window::positions says.
- op: _window_positions_(Tensor(a!) self, int[] plane, int[] stride, int[] padding, int[] dilation) -> Tensor(a!)
  map: |
    const int64_t rank = std::ssize(plane);
    check(rank > 0 && stride.size() == plane.size() && padding.size() == plane.size() && dilation.size() == plane.size(), "the lists differ in length");
    Value flat = 0;
    Value is_outside = false;
    for (int64_t d = 0; d < rank; ++d) {
      const Value at = loop.index(d) * dilation[d] + loop.index(rank + d) * stride[d] - padding[d];
      flat = d == 0 ? at : flat * plane[d] + at;
      const Value is_beyond = (at < 0) | (at >= plane[d]);
      is_outside = d == 0 ? is_beyond : is_outside | is_beyond;
    }
    return where(is_outside, element_count(plane), flat);
  promote: first
  accepts: integral
  derivative: none
  samples: []

- op: im2col(Tensor self, int[2] kernel_size, int[2] dilation, int[2] padding, int[2] stride) -> Tensor
  composite: compose_im2col
  samples: [{self: [2, 2, 4, 5], kernel_size: [2, 3], dilation: [2, 1], padding: [1, 0], stride: [1, 2]}]

- op: col2im(Tensor self, int[2] output_size, int[2] kernel_size, int[2] dilation, int[2] padding, int[2] stride) -> Tensor
  composite: compose_col2im
  samples: [{self: [2, 12, 8], output_size: [4, 5], kernel_size: [2, 3], dilation: [2, 1], padding: [1, 0], stride: [1, 2]}]
  bench: {self: [16, 144, 1024], output_size: [32, 32], kernel_size: [3], dilation: [1], padding: [1], stride: [1]}

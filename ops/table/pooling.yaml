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
  terms: [grad_output]
  derivative:
    grad_output: grad.flatten(2).gather(2, indices.flatten(2)).view(indices.sizes())

- op: max_pool1d(Tensor self, int[1] kernel_size, int[1] stride=[], int[1] padding=0, int[1] dilation=1, bool ceil_mode=False) -> Tensor
  composite: std::get<0>(max_pool(1, self, kernel_size, stride, padding, dilation, ceil_mode))
  samples: [{self: [2, 7], kernel_size: [3], stride: [2]}]

- op: max_pool2d(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, int[2] dilation=1, bool ceil_mode=False) -> Tensor
  composite: std::get<0>(max_pool(2, self, kernel_size, stride, padding, dilation, ceil_mode))
  samples: [{self: [2, 2, 5, 4], kernel_size: [3], stride: [1], padding: [1]}]
  bench: {self: [32, 32, 32, 32], kernel_size: [2]}

- op: max_pool3d(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, int[3] dilation=1, bool ceil_mode=False) -> Tensor
  composite: std::get<0>(max_pool(3, self, kernel_size, stride, padding, dilation, ceil_mode))
  samples: &volumes [{self: [2, 3, 4, 3], kernel_size: [2], padding: [1, 0, 0]}]

- op: max_pool2d_with_indices(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, int[2] dilation=1, bool ceil_mode=False) -> (Tensor, Tensor)
  composite: max_pool(2, self, kernel_size, stride, padding, dilation, ceil_mode)
  samples: [{self: [2, 5, 5], kernel_size: [2], ceil_mode: true}]

- op: max_pool3d_with_indices(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, int[3] dilation=1, bool ceil_mode=False) -> (Tensor, Tensor)
  composite: max_pool(3, self, kernel_size, stride, padding, dilation, ceil_mode)
  samples: *volumes

- op: max_pool2d_with_indices_backward(Tensor grad_output, Tensor self, int[2] kernel_size, int[2] stride, int[2] padding, int[2] dilation, bool ceil_mode, Tensor indices) -> Tensor
  composite: max_pool_gradient(2, grad_output, self, kernel_size, stride, padding, dilation, ceil_mode, indices)
  samples:
    - {grad_output: [1, 2, 2], self: [1, 3, 3], kernel_size: [2], stride: [1], padding: [0], dilation: [1], ceil_mode: false, indices: {shape: [1, 2, 2], values: [4, 2, 4, 8]}}

# For each window, 1 over its number of places from `first` to `end`; as an integer, that number.
- op: _window_weights_(Tensor(a!) self, int kernel, int stride, int padding, int first, int end) -> Tensor(a!)
  map: |
    const Value start = loop.index() * stride - padding;
    const Value count = cast(minimum(start + kernel, end) - maximum(start, first), loop.dtype());
    return count.is_floating() ? 1 / count : count;
  promote: first
  derivative: none
  samples: []

# Fills [1, taps, windows] with the inputs of each window, and with 1 over their number.
- op: _adaptive_windows_(Tensor(a!) positions, Tensor(b!) weights, int size) -> ()
  lower: lower_adaptive_windows
  derivative: none

- op: avg_pool1d(Tensor self, int[1] kernel_size, int[1] stride=[], int[1] padding=0, bool ceil_mode=False, bool count_include_pad=True) -> Tensor
  composite: AveragePool{1, kernel_size, stride, padding, ceil_mode, count_include_pad, {}}.of(self)
  samples: [{self: [2, 19, 7], kernel_size: [3], stride: [2], padding: [1]}]

- op: avg_pool2d(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, bool ceil_mode=False, bool count_include_pad=True, int? divisor_override=None) -> Tensor
  composite: AveragePool{2, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override}.of(self)
  samples:
    - {self: [2, 2, 4, 6], kernel_size: [2]}
    - {self: [2, 6, 5], kernel_size: [3, 2], stride: [2], padding: [1], ceil_mode: true}
    - {self: [2, 6, 5], kernel_size: [3], stride: [2, 1], padding: [1], count_include_pad: false}
    - {self: [1, 4, 4], kernel_size: [2], divisor_override: 3}
  bench: {self: [32, 32, 32, 32], kernel_size: [3], stride: [2], padding: [1]}

- op: avg_pool3d(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, bool ceil_mode=False, bool count_include_pad=True, int? divisor_override=None) -> Tensor
  composite: AveragePool{3, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override}.of(self)
  samples: *volumes

- op: avg_pool2d_backward(Tensor grad_output, Tensor self, int[2] kernel_size, int[2] stride, int[2] padding, bool ceil_mode, bool count_include_pad, int? divisor_override) -> Tensor
  composite: AveragePool{2, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override}.gradient(grad_output, self)
  samples:
    - {grad_output: [2, 3, 5], self: [2, 6, 5], kernel_size: [3], stride: [2, 1], padding: [1], ceil_mode: false, count_include_pad: false, divisor_override: null}

- op: adaptive_avg_pool1d(Tensor self, int[1] output_size) -> Tensor
  composite: adaptive_average_pool(1, self, output_size)
  samples: [{self: [2, 2, 7], output_size: [3]}]

- op: adaptive_avg_pool2d(Tensor self, int[2] output_size) -> Tensor
  composite: adaptive_average_pool(2, self, output_size)
  samples: &planes [{self: [2, 2, 5, 6], output_size: [3, 2]}, {self: [2, 3, 4], output_size: [1, 7]}]

- op: adaptive_avg_pool3d(Tensor self, int[3] output_size) -> Tensor
  composite: adaptive_average_pool(3, self, output_size)
  samples: &boxes [{self: [2, 3, 4, 3], output_size: [2, 1, 3]}]

- op: _adaptive_avg_pool2d(Tensor self, int[2] output_size) -> Tensor
  composite: adaptive_avg_pool2d(self, output_size)
  samples: *planes

- op: _adaptive_avg_pool3d(Tensor self, int[3] output_size) -> Tensor
  composite: adaptive_avg_pool3d(self, output_size)
  samples: *boxes

- op: _adaptive_avg_pool2d_backward(Tensor grad_output, Tensor self) -> Tensor
  composite: adaptive_average_pool_gradient(2, grad_output, self)
  samples: [{grad_output: [2, 3, 2], self: [2, 5, 6]}]

- op: _softmax(Tensor self, int dim, bool half_to_float) -> Tensor
  shape: shape_of_softmax
  composite: compose_softmax
  derivative:
    self: _softmax_backward_data(grad, result, dim, grad.dtype())
  samples: &softmax_samples
    - {self: [3, 5], dim: -1, half_to_float: false}
    - {self: [2, 67], dim: 1, half_to_float: false}
    - {self: [2, 4, 3], dim: 1, half_to_float: false}
    - {self: [], dim: 0, half_to_float: false}
    - {self: [2, 0], dim: 1, half_to_float: false}

- op: _log_softmax(Tensor self, int dim, bool half_to_float) -> Tensor
  shape: shape_of_softmax
  composite: compose_log_softmax
  derivative:
    self: _log_softmax_backward_data(grad, result, dim, grad.dtype())
  samples: *softmax_samples

- op: _softmax_backward_data(Tensor grad_output, Tensor output, int dim, ScalarType input_dtype) -> Tensor
  shape: shape_of_softmax_backward
  composite: |
    const Tensor weighted = widen(grad_output) * output;
    return weighted.addcmul(output, weighted.sum(dim, true), -1).to(input_dtype);

- op: _log_softmax_backward_data(Tensor grad_output, Tensor output, int dim, ScalarType input_dtype) -> Tensor
  shape: shape_of_softmax_backward
  composite: widen(grad_output).addcmul(widen(output).exp(), widen(grad_output).sum(dim, true), -1).to(input_dtype)

- op: softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor
  composite: _softmax(self.to(dtype.value_or(self.dtype())), dim, false)
  autocast: wide
  samples: [{self: [3, 4], dim: 0}]
  bench: {self: [1024, 1024], dim: 1}

- op: log_softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor
  composite: _log_softmax(self.to(dtype.value_or(self.dtype())), dim, false)
  autocast: wide
  samples: [{self: [3, 4], dim: 1}]

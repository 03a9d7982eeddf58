- op: constant_pad_nd(Tensor self, int[] pad, Scalar value=0) -> Tensor
  composite: compose_pad
  derivative:
    self: constant_pad_nd(grad, negated(pad))
  samples: [{self: [2, 3, 4], pad: [1, -2, 0, 2], value: 3}]

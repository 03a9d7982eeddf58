- op: constant_pad_nd(Tensor self, int[] pad, Scalar value=0) -> Tensor
  composite: compose_constant_pad
  derivative:
    self: constant_pad_nd(grad, negated(pad))
  samples: [{self: [2, 3, 4], pad: [1, -2, 0, 2], value: 3}]

# `pad` has no negative number here.
- op: _pad_from_edges(Tensor self, int[] pad, str mode) -> Tensor
  composite: compose_pad_from_edges
  derivative:
    self: _pad_from_edges_backward(grad, pad, mode)

- op: _pad_from_edges_backward(Tensor grad_output, int[] pad, str mode) -> Tensor
  composite: compose_pad_from_edges_backward
  derivative:
    grad_output: _pad_from_edges(grad, pad, mode)

- op: pad(Tensor self, int[] pad, str mode='constant', float? value=None) -> Tensor
  composite: compose_pad
  samples:
    - {self: [2, 3], pad: [1, 0], value: 2.0}
    - {self: [2, 3, 4], pad: [-1, 3, 2, 1], mode: circular}

- op: reflection_pad1d(Tensor self, int[2] padding) -> Tensor
  composite: pad_spatially(1, self, padding, "reflect")
  samples: [{self: [2, 4], padding: [-2, 3]}]

- op: reflection_pad2d(Tensor self, int[4] padding) -> Tensor
  composite: pad_spatially(2, self, padding, "reflect")
  samples: [{self: [2, 2, 3, 4], padding: [1, 3, 2, 0]}]

- op: reflection_pad3d(Tensor self, int[6] padding) -> Tensor
  composite: pad_spatially(3, self, padding, "reflect")
  samples: [{self: [1, 2, 3, 2], padding: [1, 0, -1, 2, 1, 1]}]

- op: replication_pad1d(Tensor self, int[2] padding) -> Tensor
  composite: pad_spatially(1, self, padding, "replicate")
  samples: [{self: [2, 4], padding: [-2, 3]}]

- op: replication_pad2d(Tensor self, int[4] padding) -> Tensor
  composite: pad_spatially(2, self, padding, "replicate")
  samples: [{self: [2, 2, 3, 4], padding: [1, 3, 2, 0]}]

- op: replication_pad3d(Tensor self, int[6] padding) -> Tensor
  composite: pad_spatially(3, self, padding, "replicate")
  samples: [{self: [1, 2, 3, 2], padding: [1, 0, -1, 2, 1, 1]}]

- op: constant_pad_nd(Tensor self, int[] pad, Scalar value=0) -> Tensor
  composite: compose_constant_pad
  derivative:
    self: constant_pad_nd(grad, negated(pad))
  samples: [{self: [2, 3, 4], pad: [1, -2, 0, 2], value: 3}]

# `pad` has no negative number here. The mode 'constant' takes a 0-dim `value`.
- op: _pad(Tensor self, int[] pad, str mode, Tensor? value) -> Tensor
  shape: shape_of_pad
  composite: compose_padded
  derivative:
    self: "mode == \"constant\" ? constant_pad_nd(grad, negated(pad)) : _pad_backward(grad, pad, mode)"
  samples:
    - {self: [2, 3, 2, 4], pad: [1, 2, 0, 0, 2, 1], mode: reflect, value: null}
    - {self: [3, 1, 2], pad: [0, 0, 3, 0], mode: replicate, value: null}
    - {self: [3, 2], pad: [0, 1, 2, 0], mode: constant, value: []}

- op: _pad_backward(Tensor grad_output, int[] pad, str mode) -> Tensor
  shape: shape_of_pad_backward
  composite: compose_pad_backward
  terms: [grad_output]
  derivative:
    grad_output: _pad(grad, pad, mode, {})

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

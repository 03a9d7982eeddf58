# Bilinear forms, and weights that are held to a norm.
- op: bilinear(Tensor input1, Tensor input2, Tensor weight, Tensor? bias=None) -> Tensor
  composite: compose_bilinear
  autocast: narrow
  samples:
    - {input1: [2, 3, 2], input2: [2, 3, 4], weight: [3, 2, 4], bias: [3]}
    - {input1: [3], input2: [2], weight: [2, 3, 2]}

- op: _weight_norm(Tensor v, Tensor g, int dim=0) -> Tensor
  composite: compose_weight_norm
  samples: [{v: [3, 2, 2], g: [3, 1, 1]}, {v: [4, 3], g: [1, 3], dim: 1}, {v: [2, 3], g: [], dim: -1}]

# What brings a norm down to `limit`, or 1 if it is no larger.
- op: _shrinkage(Tensor self, Scalar limit) -> Tensor
  map: where(self > limit, limit / (self + 1e-7), 1)
  accepts: floating
  coefficients: [limit]
  derivative:
    self: where(self > limit, -grad * result / (self + 1e-7), 0)
  samples: []

- op: renorm(Tensor self, Scalar p, int dim, Scalar maxnorm) -> Tensor
  composite: compose_renorm
  autocast: wide
  variants: [in_place, out]
  samples: [{self: [4, 3], p: 2, dim: 0, maxnorm: 1.9}, {self: [2, 3, 2], p: 1, dim: -2, maxnorm: 3.9}]

- op: embedding_renorm_(Tensor(a!) self, Tensor indices, float max_norm, float norm_type) -> Tensor(a!)
  composite: compose_embedding_renorm
  samples:
    - {self: [5, 3], indices: {shape: [3], values: [1, -1, 1]}, max_norm: 1.5, norm_type: 2.0}
    - {self: [3, 2], indices: {shape: [2, 2], below: 2}, max_norm: 1.5, norm_type: 1.0}

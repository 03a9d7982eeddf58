# Bilinear forms, and weights that are held to a norm.
- op: bilinear(Tensor input1, Tensor input2, Tensor weight, Tensor? bias=None) -> Tensor
  composite: compose_bilinear
  autocast: narrow
  samples:
    - {input1: [2, 3, 2], input2: [2, 3, 4], weight: [3, 2, 4], bias: [3]}
    - {input1: [3], input2: [2], weight: [2, 3, 2]}

# `self` with the norms `magnitudes` over the dimensions `dim`, and the norms that it had.
- op: _with_norms(Tensor self, Tensor magnitudes, int[] dim) -> (Tensor output, Tensor norms)
  composite: |
    const Tensor norms = linalg_vector_norm(self, 2, dim, true);
    return Pair(self * (magnitudes / norms), norms);
  derivative:
    self, magnitudes: |
      const Tensor lengths = backward.is_recorded() ? linalg_vector_norm(self, 2, dim, true) : norms;
      const Tensor zero = grad.new_zeros({});
      const Tensor along = std::get<1>(_norm_sums(grad, self, zero, dim, true)) / lengths;
      const Tensor gain = magnitudes / lengths;
      return std::tuple(_norm_slope(grad, gain, self, zero, -gain * along / lengths, zero), along);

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

- op: mm(Tensor self, Tensor mat2) -> Tensor
  lower: lower_product(lowering, self, mat2, 2)
  composite: complex_product(self, mat2)
  autocast: narrow
  factors: [self, mat2]
  derivative:
    self: grad.mm(mat2.t())
    mat2: right_factor_gradient(grad, self, mat2.strides())
  samples:
    - {self: [3, 4], mat2: [4, 2]}
    - {self: [1, 33], mat2: [33, 1]}
    - {self: [17, 1], mat2: [1, 18]}
    - {self: [67, 130], mat2: [130, 35]}
    - {self: [2, 0], mat2: [0, 3]}
  bench: {self: [512, 512], mat2: [512, 512]}

- op: bmm(Tensor self, Tensor mat2) -> Tensor
  lower: lower_product(lowering, self, mat2, 3)
  composite: complex_product(self, mat2)
  autocast: narrow
  factors: [self, mat2]
  derivative: &batched
    self: matmul(grad, mat2.transpose(-1, -2))
    mat2: matmul(self.transpose(-1, -2), grad)
  samples: [{self: [2, 3, 4], mat2: [2, 4, 2]}, {self: [3, 2, 0], mat2: [3, 0, 3]}]
  bench: {self: [32, 128, 64], mat2: [32, 64, 128]}

- op: _broadcast_matmul(Tensor self, Tensor mat2) -> Tensor
  lower: lower_product(lowering, self, mat2, std::nullopt)
  composite: complex_product(self, mat2)
  factors: [self, mat2]
  derivative: *batched

- op: addmm(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  lower: lower_added_product(lowering, self, mat1, mat2, beta, alpha, 2)
  composite: weighted_sum(self, beta, complex_product(mat1, mat2), alpha)
  selects_code: [beta, alpha]
  autocast: narrow
  variants: [in_place, out]
  factors: [mat1, mat2]
  terms: [self]
  derivative:
    self: scaled(grad, beta)
    mat1: scaled(grad.mm(mat2.t()), alpha)
    mat2: scaled(right_factor_gradient(grad, mat1, mat2.strides()), alpha)
  samples:
    - {self: [2], mat1: [3, 4], mat2: [4, 2]}
    - {self: [3, 2], mat1: [3, 4], mat2: [4, 2], beta: 5, alpha: 2}
    - {self: [3, 1], mat1: [3, 0], mat2: [0, 2], beta: 2}
    - {self: [3, 2], mat1: [3, 4], mat2: [4, 2], beta: 0}

- op: baddbmm(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  lower: lower_added_product(lowering, self, batch1, batch2, beta, alpha, 3)
  composite: weighted_sum(self, beta, complex_product(batch1, batch2), alpha)
  selects_code: [beta, alpha]
  autocast: narrow
  variants: [in_place, out]
  factors: [batch1, batch2]
  terms: [self]
  derivative:
    self: scaled(grad, beta)
    batch1: scaled(grad.bmm(batch2.transpose(1, 2)), alpha)
    batch2: scaled(batch1.transpose(1, 2).bmm(grad), alpha)
  samples: [{self: [2, 3, 2], batch1: [2, 3, 4], batch2: [2, 4, 2], beta: 2, alpha: 7}]

- op: linear(Tensor input, Tensor weight, Tensor? bias=None) -> Tensor
  lower: lower_linear
  composite: compose_complex_linear
  autocast: narrow
  factors: [input, weight]
  terms: [bias]
  derivative:
    input: "weight.dim() == 1 ? grad.unsqueeze(-1) * weight : matmul(grad, weight)"
    weight: "as_rows(weight.dim() == 1 ? grad.unsqueeze(-1) : grad).t().mm(as_rows(input))"
    bias: grad
  samples:
    - {input: [2, 3, 4], weight: [5, 4], bias: [5]}
    - {input: [4], weight: [2, 4]}
    - {input: [2, 3, 4], weight: [4], bias: []}
    - {input: [70, 40], weight: [33, 40], bias: [33]}
    - {input: [0, 4], weight: [2, 4], bias: [2]}
  bench: {input: [1024, 128], weight: [512, 128], bias: [512]}

- op: matmul(Tensor self, Tensor other) -> Tensor
  composite: compose_matmul
  autocast: narrow
  variants: [out]
  samples:
    - {self: [3], other: [3]}
    - {self: [3], other: [2, 3, 4]}
    - {self: [2, 4, 3], other: [3]}
    - {self: [2, 4, 3], other: [3, 2]}
    - {self: [2, 1, 4, 3], other: [3, 3, 2]}

- op: mv(Tensor self, Tensor vec) -> Tensor
  composite: |
    check(self.dim() == 2 && vec.dim() == 1, "takes a matrix and a vector, not {} and {}", self.sizes(), vec.sizes());
    return matmul(self, vec);
  autocast: narrow
  variants: [out]
  samples: [{self: [2, 3], vec: [3]}]

- op: dot(Tensor self, Tensor tensor) -> Tensor
  composite: |
    check(self.dim() == 1 && tensor.dim() == 1, "takes two vectors, not {} and {}", self.sizes(), tensor.sizes());
    return self.is_complex() ? _complex_dot(self, tensor, false) : matmul(self, tensor);
  autocast: wide
  variants: [out]
  samples: [{self: [3], tensor: [3]}]

- op: vdot(Tensor self, Tensor other) -> Tensor
  composite: "self.is_complex() ? _complex_dot(self, other, true) : dot(self, other)"
  autocast: wide
  variants: [out]
  samples: [{self: [3], other: [3]}]

- op: _complex_dot(Tensor self, Tensor other, bool conjugates) -> Tensor
  reduce: |
    check_tensor(lowering.input(1), "other", {lowering.input(0).numel()}, lowering.input(0).dtype());
    check_shape(lowering.input(0), "self", lowering.input(1).sizes());
    return loop.sum((conjugates ? conj(self) : self) * other);
  holomorphic: false
  derivative:
    self: "conjugates ? grad.conj() * other : grad * other.conj()"
    other: "grad * (conjugates ? self : self.conj())"

- op: _weighted_sum(Tensor self, Tensor other, Scalar beta, Scalar alpha) -> Tensor
  map: "beta.is(0) ? alpha * other : beta * self + alpha * other"
  coefficients: [beta, alpha]
  selects_code: [beta, alpha]
  fuse_derivative: false
  derivative:
    self: scaled(grad, beta)
    other: scaled(grad, alpha)

- op: addmv(Tensor self, Tensor mat, Tensor vec, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  composite: |
    check_same_dtype(self, mat);
    return weighted_sum(self, beta, mv(mat, vec), alpha);
  autocast: narrow
  variants: [in_place, out]
  samples: [{self: [2], mat: [2, 3], vec: [3], beta: 2, alpha: 3}, {self: [], mat: [2, 0], vec: [0]}]

- op: addbmm(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  composite: |
    check(batch1.dim() == 3 && batch2.dim() == 3 && batch1.size(0) == batch2.size(0) && batch1.size(2) == batch2.size(1),
          "takes two matching batches of matrices, not the shapes {} and {}", batch1.sizes(), batch2.sizes());
    return addmm(self, batch1.transpose(0, 1).flatten(1), batch2.flatten(0, 1), beta, alpha);
  autocast: narrow
  variants: [in_place, out]
  samples: [{self: [3, 2], batch1: [2, 3, 4], batch2: [2, 4, 2], beta: 2, alpha: 3}]

- op: outer(Tensor self, Tensor vec2) -> Tensor
  composite: as_column(self, vec2) * vec2
  variants: [out]
  samples: [{self: [3], vec2: [2]}]

- op: _added_product(Tensor self, Tensor left, Tensor right, Scalar beta, Scalar alpha) -> Tensor
  map: "beta.is(0) ? alpha * left * right : beta * self + alpha * left * right"
  coefficients: [beta, alpha]
  selects_code: [beta, alpha]
  derivative: none

- op: addr(Tensor self, Tensor vec1, Tensor vec2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  composite: _added_product(self.expand({vec1.numel(), vec2.numel()}), as_column(vec1, vec2), vec2, beta, alpha)
  variants: [in_place, out]
  autocast: narrow
  derivative:
    self: scaled(grad, beta)
    vec1: scaled(mv(grad, vec2.to(grad.dtype())), alpha)
    vec2: scaled(mv(grad.t(), vec1.to(grad.dtype())), alpha)
  samples: [{self: [3, 2], vec1: [3], vec2: [2], beta: 2, alpha: 3}]

- op: _difference_of_products(Tensor a, Tensor b, Tensor c, Tensor d) -> Tensor
  map: a * b - c * d
  accepts: numeric
  variants: [out]
  derivative: none

- op: linalg_cross(Tensor self, Tensor other, *, int dim=-1) -> Tensor
  composite: compose_cross
  variants: [out]
  factors: [self, other]
  derivative:
    self: linalg_cross(other, grad, dim)
    other: linalg_cross(grad, self, dim)
  samples: [{self: [2, 3], other: [1, 3]}, {self: [3, 2], other: [3, 2], dim: 0}]

- op: dist(Tensor self, Tensor other, Scalar p=2) -> Tensor
  composite: linalg_vector_norm(self - other, p)
  autocast: wide
  samples: [{self: [2, 3], other: [3]}, {self: [4], other: [4], p: 3}]

- op: einsum(str equation, Tensor[] tensors, *, int[]? path=None) -> Tensor
  composite: compose_einsum
  autocast: narrow
  samples:
    - {equation: 'bij,bkj->ikb', tensors: [[2, 3, 4], [1, 2, 4]]}
    - {equation: 'i...i,...j,jk', tensors: [[3, 2, 3], [4], [4, 2]], path: [1, 2, 0, 1]}

- op: _attention_forward(Tensor query, Tensor key, Tensor value, Tensor? mask, bool is_causal, float scale) -> (Tensor output, Tensor logsumexp)
  shape: shape_of_attention(lowering, query, key, value, mask)
  composite: compose_attention
  derivative:
    query, key, value: _attention_backward(grad, query, key, value, mask, output, logsumexp, is_causal, scale)
  samples:
    - {query: [2, 2, 3, 4], key: [2, 2, 5, 4], value: [2, 2, 5, 3], mask: [2, 2, 3, 5], is_causal: false, scale: 0.3}
    - {query: [1, 2, 70, 16], key: [1, 2, 70, 16], value: [1, 2, 70, 16], mask: null, is_causal: true, scale: 0.1}

- op: _attention_backward(Tensor grad_output, Tensor query, Tensor key, Tensor value, Tensor? mask, Tensor output, Tensor logsumexp, bool is_causal, float scale) -> (Tensor, Tensor, Tensor)
  shape: shape_of_attention_backward(lowering, grad_output, query, key, value, mask, output, logsumexp)
  composite: attention_gradients(grad_output, query, key, value, mask, is_causal, scale)

- op: scaled_dot_product_attention(Tensor query, Tensor key, Tensor value, Tensor? attn_mask=None, float dropout_p=0.0, bool is_causal=False, *, float? scale=None, bool enable_gqa=False) -> Tensor
  composite: compose_scaled_dot_product_attention
  autocast: narrow
  samples:
    - {query: [2, 3, 4], key: [2, 5, 4], value: [2, 5, 2], is_causal: true}
    - {query: [2, 2, 3, 4], key: [2, 1, 5, 4], value: [2, 1, 5, 2], attn_mask: {shape: [3, 5], dtype: bool}, scale: 0.4}
    - {query: [3, 4], key: [5, 4], value: [5, 2], attn_mask: [3, 5]}
    - {query: [4, 3, 2], key: [2, 5, 2], value: [2, 5, 3], enable_gqa: true}
  bench: {query: [4, 4, 256, 64], key: [4, 4, 256, 64], value: [4, 4, 256, 64], is_causal: true}

# Linear systems, and functions of batches of matrices.
- op: _solve_triangular(Tensor A, Tensor B, bool upper, bool unitriangular) -> Tensor
  library: shape_of_solution(lowering, A, B)
  holomorphic: false
  derivative:
    A, B: triangular_gradients(grad, A, result, upper, unitriangular, backward.needs(0))

- op: linalg_solve_triangular(Tensor self, Tensor B, *, bool upper, bool left=True, bool unitriangular=False) -> Tensor
  composite: compose_solve_triangular
  autocast: wide
  variants: [out]
  samples:
    - {self: {shape: [2, 3, 3], diagonal: 5}, B: [3, 2], upper: true}
    - {self: [3, 3], B: [2, 1, 3], upper: false, left: false, unitriangular: true}

- op: linalg_lu_solve(Tensor LU, Tensor pivots, Tensor B, *, bool left=True, bool adjoint=False) -> Tensor
  composite: compose_lu_solve
  autocast: wide
  variants: [out]
  samples:
    - {LU: {shape: [3, 3], diagonal: 5}, pivots: &swaps {shape: [3], values: [3, 3, 3], dtype: int32}, B: [2, 3, 2]}
    - {LU: {shape: [3, 3], diagonal: 5}, pivots: *swaps, B: [3, 1], adjoint: true}
    - {LU: {shape: [3, 3], diagonal: 5}, pivots: *swaps, B: [2, 3], left: false}

- op: _solve(Tensor A, Tensor B, bool refuses_singular) -> (Tensor X, Tensor LU, Tensor pivots)
  composite: |
    const auto [LU, pivots] = _lu_factor(A, refuses_singular);
    return Triple(linalg_lu_solve(LU, pivots, B), LU, pivots);
  holomorphic: false
  derivative:
    A, B: solve_gradients(adjoint_solve(A, LU, pivots, grad, backward.is_recorded()), X, backward.needs(0))

- op: linalg_solve(Tensor A, Tensor B, *, bool left=True) -> Tensor
  composite: compose_solve
  autocast: wide
  variants: [out]
  samples:
    - {A: &regular {shape: [2, 3, 3], diagonal: 7}, B: [3, 2]}
    - {A: *regular, B: [2, 3]}
    - {A: *regular, B: [2, 1, 3], left: false}

- op: linalg_inv(Tensor A) -> Tensor
  composite: |
    check_square(A);
    return std::get<0>(_solve(A, identities_like(A), true));
  holomorphic: false
  autocast: wide
  variants: [out]
  derivative:
    A: |
      const Tensor mirrored = result.adjoint();
      return -matmul(mirrored, matmul(grad, mirrored));
  samples: &squares [{A: *regular}, {A: [0, 0]}]

- op: cholesky_solve(Tensor self, Tensor input2, bool upper=False) -> Tensor
  composite: |
    const Tensor lower = upper ? input2.adjoint() : input2;
    return linalg_solve_triangular(lower.adjoint(), linalg_solve_triangular(lower, self, false), true);
  autocast: wide
  variants: [out]
  samples:
    - {self: [3, 2], input2: &factor {shape: [2, 3, 3], diagonal: 7}}
    - {self: [2, 3, 1], input2: *factor, upper: true}

- op: cholesky_inverse(Tensor self, bool upper=False) -> Tensor
  composite: |
    check_square(self);
    return cholesky_solve(identities_like(self), self, upper);
  autocast: wide
  holomorphic: false
  variants: [out]
  derivative:
    self: factor_gradient(-matmul(result, matmul(grad, result)), self, upper)
  samples:
    - {self: &fixed_factor {shape: [2, 3, 3], diagonal: 7, constant: true}}
    - {self: *fixed_factor, upper: true}

- op: _signed_pivot(Tensor diagonal, Tensor pivots) -> Tensor
  map: where(pivots == loop.index(-1) + 1, diagonal, -diagonal)
  promote: first
  unconverted: [pivots]
  derivative: none
  samples: []

- op: _det(Tensor A) -> (Tensor det, Tensor LU, Tensor pivots)
  composite: |
    check_square(A);
    const auto [LU, pivots] = _lu_factor(A, false);
    return Triple(_signed_pivot(LU.diagonal(0, -2, -1), pivots).prod(-1), LU, pivots);
  holomorphic: false
  derivative:
    A: "grad.unsqueeze(-1).unsqueeze(-1) * (backward.is_recorded() ? cofactors(A) : cofactors(LU, pivots))"

- op: linalg_det(Tensor A) -> Tensor
  composite: std::get<0>(_det(A))
  autocast: wide
  variants: [out]
  samples: *squares

- op: _slogdet(Tensor A) -> (Tensor sign, Tensor logabsdet, Tensor LU, Tensor pivots)
  composite: |
    check_square(A);
    const auto [LU, pivots] = _lu_factor(A, false);
    const Tensor factors = _signed_pivot(LU.diagonal(0, -2, -1), pivots);
    return std::tuple(factors.sgn().prod(-1), factors.abs().log().sum(-1), LU, pivots);
  holomorphic: false
  derivative:
    A: slogdet_gradient(grads[0], grads[1], sign, adjoint_inverse(A, LU, pivots, backward.is_recorded()))

- op: linalg_slogdet(Tensor A) -> (Tensor sign, Tensor logabsdet)
  composite: |
    const auto all = _slogdet(A);
    return Pair(std::get<0>(all), std::get<1>(all));
  autocast: wide
  variants: [out]
  samples: *squares

- op: linalg_pinv.atol_rtol_tensor(Tensor self, *, Tensor? atol=None, Tensor? rtol=None, bool hermitian=False) -> Tensor
  composite: compose_pinv
  by_name_only: true
  holomorphic: false
  autocast: wide
  derivative:
    self: pinv_gradient(grad, self, result)
  samples:
    - {self: {shape: [2, 4, 2], diagonal: 5}}
    - {self: {shape: [2, 3], diagonal: 5}, rtol: {shape: [], constant: true}}
    - {self: {shape: [3, 3], diagonal: 7, constant: true}, hermitian: true}
  domain: {rtol: [0, 0.01]}

- op: linalg_pinv.atol_rtol_float(Tensor self, *, float? atol=None, float? rtol=None, bool hermitian=False) -> Tensor
  composite: compose_pinv_of_numbers
  autocast: wide
  variants: [out]
  samples: [{self: {shape: [3, 2], diagonal: 5}, atol: 0.001}]

- op: _least_squares(Tensor A, Tensor B, float rcond) -> (Tensor solution, Tensor rank)
  library: shape_of_least_squares(lowering, A, B)
  composite: Pair(A.new_zeros(join(A.sizes().drop_last(2), {A.size(-1), B.size(-1)})), A.new_zeros(A.sizes().drop_last(2), int64))

- op: linalg_lstsq(Tensor self, Tensor b, float? rcond=None, *, str? driver=None) -> (Tensor solution, Tensor residuals, Tensor rank, Tensor singular_values)
  composite: compose_lstsq
  autocast: wide
  samples:
    - {self: {shape: [2, 4, 2], diagonal: 5}, b: [2, 4, 3]}
    - {self: {shape: [2, 3], diagonal: 5}, b: [2], driver: gelsd}

- op: linalg_matrix_exp(Tensor self) -> Tensor
  library: shape_of_square(lowering, self)
  holomorphic: false
  autocast: wide
  derivative:
    self: matrix_exp_gradient(grad, self)
  samples: [{self: [2, 3, 3]}, {self: [1, 1]}, {self: [0, 0]}]
  domain: {self: [-0.6, 0.6]}

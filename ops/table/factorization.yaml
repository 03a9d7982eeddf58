# Factors of batches of matrices. Results lie column by column, as LAPACK makes them.
- op: linalg_cholesky(Tensor self, *, bool upper=False) -> Tensor
  library: shape_of_square(lowering, self)
  holomorphic: false
  autocast: wide
  variants: [out]
  derivative:
    self: "cholesky_gradient(upper ? grad.adjoint() : grad, upper ? result.adjoint() : result)"
  samples:
    - {self: {shape: [2, 3, 3], diagonal: 9, constant: true}}
    - {self: {shape: [4, 4], diagonal: 12, constant: true}, upper: true}

- op: _lu_factor(Tensor A, bool refuses_singular) -> (Tensor LU, Tensor pivots)
  library: shape_of_lu(lowering, A)
  holomorphic: false
  derivative:
    A: lu_gradient(grad, LU, pivots)

# Row i of the permuted matrix is row `result[i]` of the original.
- op: _pivot_order(Tensor pivots, int rows) -> Tensor
  library: shape_of_pivot_order
  composite: arange(rows, int64, pivots.device()).expand(join(pivots.sizes().drop_last(1), rows)).contiguous()
  derivative: none

- op: linalg_lu_factor(Tensor A, *, bool pivot=True) -> (Tensor LU, Tensor pivots)
  composite: |
    check_pivoting(pivot);
    return _lu_factor(A, true);
  autocast: wide
  variants: [out]
  samples: &rectangles
    - {A: {shape: [2, 3, 3], diagonal: 5}}
    - {A: {shape: [4, 2], diagonal: 5}}
    - {A: {shape: [2, 4], diagonal: 5}}
    - {A: [0, 3]}

- op: linalg_lu(Tensor A, *, bool pivot=True) -> (Tensor P, Tensor L, Tensor U)
  composite: |
    check_pivoting(pivot);
    const auto [LU, pivots] = _lu_factor(A, false);
    return lu_unpack(LU, pivots);
  autocast: wide
  variants: [out]
  samples: *rectangles

- op: lu_unpack(Tensor LU_data, Tensor LU_pivots, bool unpack_data=True, bool unpack_pivots=True) -> (Tensor P, Tensor L, Tensor U)
  composite: compose_lu_unpack
  samples: [{LU_data: [4, 3], LU_pivots: {shape: [3], values: [3, 2, 3], dtype: int32}}]

- op: _with_unit_diagonal(Tensor self) -> Tensor
  map: where(loop.index(-1) < loop.index(-2), self, where(loop.index(-1) == loop.index(-2), 1, 0))
  fuse_derivative: false
  derivative:
    self: grad.tril(-1)
  samples: [{self: [2, 4, 3]}]

- op: geqrf(Tensor self) -> (Tensor a, Tensor tau)
  library: shape_of_reflectors
  autocast: wide
  samples: [{self: {shape: [2, 4, 3], constant: true}}, {self: {shape: [2, 3], constant: true}}]

- op: _orgqr(Tensor input, Tensor tau) -> Tensor
  library: shape_of_reflector_product
  composite: identities_like(input).contiguous()

- op: linalg_householder_product(Tensor input, Tensor tau) -> Tensor
  composite: compose_householder_product
  autocast: wide
  variants: [out]
  samples: [{input: [2, 4, 3], tau: [2, 2]}, {input: [2, 2], tau: [0]}]
  domain: {input: [-0.5, 0.5], tau: [0, 1]}

- op: ormqr(Tensor self, Tensor input2, Tensor input3, bool left=True, bool transpose=False) -> Tensor
  composite: compose_ormqr
  autocast: wide
  variants: [out]
  samples:
    - {self: [2, 4, 3], input2: [2, 3], input3: [2, 4, 2]}
    - {self: [3, 3], input2: [2], input3: [2, 3], left: false, transpose: true}
  domain: {self: [-0.5, 0.5], input2: [0, 1]}

- op: linalg_qr(Tensor A, str mode='reduced') -> (Tensor Q, Tensor R)
  composite: compose_qr
  holomorphic: false
  autocast: wide
  variants: [out]
  derivative:
    A: qr_gradient(grads[0], grads[1], Q, R, mode)
  samples: *rectangles

- op: linalg_eigh(Tensor self, str UPLO='L') -> (Tensor eigenvalues, Tensor eigenvectors)
  library: shape_of_eigh(lowering, self, UPLO, true)
  holomorphic: false
  autocast: wide
  derivative:
    self: eigh_gradient(grads[0], grads[1], eigenvalues, eigenvectors)
  samples: &hermitian [{self: {shape: [2, 3, 3], constant: true}}, {self: {shape: [4, 4], constant: true}, UPLO: U}]

- op: _eigvalsh(Tensor self, str UPLO) -> Tensor
  library: shape_of_eigh(lowering, self, UPLO, false)

- op: linalg_eigvalsh(Tensor self, str UPLO='L') -> Tensor
  composite: "may_be_differentiated(self) ? std::get<0>(linalg_eigh(self, UPLO)) : _eigvalsh(self, UPLO)"
  autocast: wide
  variants: [out]
  samples: *hermitian

- op: linalg_eig(Tensor self) -> (Tensor eigenvalues, Tensor eigenvectors)
  library: shape_of_eig(lowering, self, true)
  holomorphic: false
  autocast: wide
  derivative:
    self: eig_gradient(grads[0], grads[1], eigenvalues, eigenvectors)
  samples: [{self: {shape: [2, 3, 3], constant: true}}]

- op: _eigvals(Tensor self) -> Tensor
  library: shape_of_eig(lowering, self, false)

- op: linalg_eigvals(Tensor self) -> Tensor
  composite: "may_be_differentiated(self) ? std::get<0>(linalg_eig(self)) : _eigvals(self)"
  autocast: wide
  variants: [out]
  samples: [{self: [2, 2, 2]}]

- op: linalg_svd(Tensor A, bool full_matrices=True, *, str? driver=None) -> (Tensor U, Tensor S, Tensor Vh)
  library: shape_of_svd
  composite: compose_empty_svd(A, full_matrices)
  holomorphic: false
  autocast: wide
  derivative:
    A: svd_gradient(grads[0], grads[1], grads[2], U, S, Vh)
  samples:
    - {A: {shape: [2, 2], dtype: real, diagonal: 3}}
    - {A: {shape: [2, 5, 2], dtype: real, constant: true}, full_matrices: false}
    - {A: {shape: [2, 4], constant: true}}
    - {A: [0, 2]}

- op: _svdvals(Tensor A) -> Tensor
  library: shape_of_singular_values

- op: linalg_svdvals(Tensor A, *, str? driver=None) -> Tensor
  composite: |
    check_no_driver(driver);
    return may_be_differentiated(A) ? std::get<1>(linalg_svd(A, false)) : _svdvals(A);
  autocast: wide
  variants: [out]
  samples: [{A: [2, 5, 2]}, {A: [2, 4]}]

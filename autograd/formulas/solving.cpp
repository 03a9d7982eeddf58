#include "formulas/formulas.hpp"

namespace keyrail::autograd {
namespace {

using Pair = std::tuple<Tensor, Tensor>;

Tensor per_matrix(const Tensor& numbers) { return numbers.unsqueeze(-1).unsqueeze(-1); }

Tensor identity_for(const Tensor& matrices) {
  return eye(matrices.size(-1), matrices.dtype(), matrices.device());
}

}  // namespace

Pair triangular_gradients(const Tensor& grad, const Tensor& matrices, const Tensor& solution,
                          bool upper, bool unitriangular, bool wants_first) {
  const auto [full, sides_grad] = solve_gradients(
      _solve_triangular(matrices.adjoint(), grad, !upper, unitriangular), solution, wants_first);
  if (!wants_first) return {Tensor(), sides_grad};
  const int64_t skipped = unitriangular ? 1 : 0;
  return {upper ? full.triu(skipped) : full.tril(-skipped), sides_grad};
}

Tensor adjoint_solve(const Tensor& matrices, const Tensor& packed, const Tensor& pivots,
                     const Tensor& sides, bool is_recorded) {
  return is_recorded ? std::get<0>(_solve(matrices.adjoint(), sides, false))
                     : linalg_lu_solve(packed, pivots, sides, true, true);
}

Tensor adjoint_inverse(const Tensor& matrices, const Tensor& packed, const Tensor& pivots,
                       bool is_recorded) {
  return adjoint_solve(matrices, packed, pivots, identity_for(packed), is_recorded);
}

Pair solve_gradients(const Tensor& sides_grad, const Tensor& solution, bool wants_first) {
  return {wants_first ? matmul(-sides_grad, solution.adjoint()) : Tensor(), sides_grad};
}

Tensor factor_gradient(const Tensor& grad, const Tensor& factor, bool upper) {
  const Tensor triangle = factor - (upper ? factor.detach().tril(-1) : factor.detach().triu(1));
  const Tensor hermitian = grad + grad.adjoint();
  return upper ? matmul(triangle, hermitian) : matmul(hermitian, triangle);
}

// The determinant times the inverse is exact for repeated singular values, and the singular value
// decomposition for singular matrices. Each gets a harmless stand-in for the other's share.
Tensor cofactors(const Tensor& matrices) {
  const Tensor is_singular = per_matrix(linalg_det(matrices.detach()) == 0);
  const Tensor stand_in = diag_embed(
      arange(1, matrices.size(-1) + 1, 1, real_dtype(matrices.dtype()), matrices.device()));
  const Tensor regular = where(is_singular, stand_in, matrices);
  const Tensor by_inverse = per_matrix(linalg_det(regular).conj()) * linalg_inv(regular).adjoint();

  const auto [u, values, vh] = linalg_svd(where(is_singular, matrices, stand_in), false);
  const Tensor others = product_gradient(values.new_zeros(values.sizes().drop_last(1)) + 1, values,
                                         {-1}, false, true);
  const Tensor phase = std::get<0>(linalg_slogdet(matmul(u, vh))).conj();
  return where(is_singular, per_matrix(phase) * matmul(u * others.unsqueeze(-2), vh), by_inverse);
}

// A zero pivot becomes a tiny one, which cancels between the determinant and the inverse.
Tensor cofactors(const Tensor& packed, const Tensor& pivots) {
  if (packed.numel() == 0) return packed;
  const Tensor size = packed.triu().abs().amax({-2, -1}).unsqueeze(-1);
  const Tensor tiny = where(size == 0, 1, size) * epsilon_of(packed.dtype());
  const Tensor nudged = packed.clone();
  const Tensor diagonal = diagonal_of(nudged);
  diagonal.copy_(where(diagonal == 0, tiny, diagonal));
  return per_matrix(_signed_pivot(diagonal, pivots).prod(-1).conj()) *
         adjoint_inverse({}, nudged, pivots, false);
}

Tensor slogdet_gradient(const Tensor& sign_grad, const Tensor& logarithm_grad, const Tensor& sign,
                        const Tensor& adjoint_inverse) {
  Tensor weight = logarithm_grad.defined() ? logarithm_grad : zeros_like(sign.real());
  if (sign.is_complex() && sign_grad.defined())
    weight = complex(weight, (sign_grad * sign.conj()).imag());
  return per_matrix(weight) * adjoint_inverse;
}

// Ordered so that no product is larger than the matrices.
Tensor pinv_gradient(const Tensor& grad, const Tensor& matrices, const Tensor& inverse) {
  if (matrices.size(-2) < matrices.size(-1))
    return pinv_gradient(grad.adjoint(), matrices.adjoint(), inverse.adjoint()).adjoint();
  const Tensor mirrored = inverse.adjoint();
  const Tensor pulled = matmul(inverse, grad.adjoint());
  const Tensor off_range = grad.adjoint() - matmul(matrices, pulled);
  const Tensor off_rows = pulled - matmul(pulled, matmul(inverse, matrices));
  return matmul(off_range, matmul(inverse, mirrored)) +
         matmul(mirrored, off_rows - pulled.adjoint());
}

// The exponential of [[A, G], [0, A]] has the derivative along G in its corner. G is scaled down
// for that, since its size would cost accuracy.
Tensor matrix_exp_gradient(const Tensor& grad, const Tensor& matrices) {
  if (grad.numel() == 0) return grad;
  const int64_t size = matrices.size(-1);
  const Tensor norm = grad.detach().abs().sum(-2, true).amax(-1, true);
  const Tensor scale = where(norm == 0, 1, norm);
  const Tensor mirrored = matrices.adjoint();
  const Tensor blocks =
      cat({cat({mirrored, grad / scale}, -1), cat({zeros_like(mirrored), mirrored}, -1)}, -2);
  return linalg_matrix_exp(blocks).narrow(-2, 0, size).narrow(-1, size, size) * scale;
}

}  // namespace keyrail::autograd

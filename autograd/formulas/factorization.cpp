#include <keyrail/core/check.hpp>

#include "formulas/formulas.hpp"

namespace keyrail::autograd {
namespace {

Tensor plus(const Tensor& total, const Tensor& term) {
  return total.defined() ? total + term : term;
}

/// The Hermitian matrix with this lower triangle.
Tensor mirrored(const Tensor& x) {
  const Tensor below = x.tril(-1);
  return below + below.adjoint() + diag_embed(diagonal_of(x).real());
}

Tensor skew(const Tensor& x) { return x - x.adjoint(); }

/// x[i, j] / (values[j] - values[i]) off the diagonal, and 0 on it.
Tensor over_gaps(const Tensor& x, const Tensor& values) {
  const Tensor is_diagonal = eye(values.size(-1), bool_, values.device());
  return where(is_diagonal, 0,
               x / where(is_diagonal, 1, values.unsqueeze(-2) - values.unsqueeze(-1)));
}

/// x times the inverse of the adjoint of a triangular matrix.
Tensor over_adjoint_upper(const Tensor& x, const Tensor& upper) {
  return linalg_solve_triangular(upper.adjoint(), x, false, false);
}

}  // namespace

Tensor cholesky_gradient(const Tensor& grad, const Tensor& lower) {
  const Tensor upper = lower.adjoint();
  const Tensor half = matmul(upper, grad).tril() * 0.5;
  const Tensor middle = half + half.tril(-1).adjoint();
  return linalg_solve_triangular(lower, linalg_solve_triangular(upper, middle, true), false, false);
}

// Beyond the leading square, a wide U is L^-1 times the rest, and a tall L is the rest times U^-1.
Tensor lu_gradient(const Tensor& grad, const Tensor& packed, const Tensor& pivots) {
  const int64_t rank = pivots.size(-1);
  const auto corner = [&](const Tensor& x) { return x.narrow(-2, 0, rank).narrow(-1, 0, rank); };
  const Tensor square = corner(packed);
  const auto under_lower = [&](const Tensor& x) {
    return linalg_solve_triangular(square.adjoint(), x, true, true, true);
  };
  const int64_t longer = packed.size(-1) > rank ? -1 : -2;
  Tensor lower_grad = corner(grad);
  Tensor upper_grad = lower_grad;
  Tensor rest = grad.slice(longer, rank);
  if (packed.size(-1) > rank) {
    rest = under_lower(rest);
    lower_grad = lower_grad - matmul(rest, packed.slice(-1, rank).adjoint());
  } else if (packed.size(-2) > rank) {
    rest = over_adjoint_upper(rest, square);
    upper_grad = upper_grad - matmul(packed.slice(-2, rank).adjoint(), rest);
  }
  const Tensor middle = matmul(_with_unit_diagonal(square).adjoint(), lower_grad).tril(-1) +
                        matmul(upper_grad, square.triu().adjoint()).triu();
  const Tensor permuted = cat({over_adjoint_upper(under_lower(middle), square), rest}, longer);
  const Tensor order = _pivot_order(pivots, packed.size(-2)).unsqueeze(-1).expand(packed.sizes());
  return empty_like(permuted).scatter_(-2, order, permuted);
}

Tensor qr_gradient(Tensor q_grad, Tensor r_grad, const Tensor& q, const Tensor& r,
                   std::string_view mode) {
  check<Error>(mode != "r", "the derivative needs Q, which the mode 'r' leaves out");
  const int64_t rank = r.size(-2);
  check<Error>(rank <= r.size(-1), "the further columns of a complete Q have no derivative");
  if (!q_grad.defined()) q_grad = zeros_like(q);
  if (!r_grad.defined()) r_grad = zeros_like(r);
  const Tensor rest = matmul(q, r_grad.slice(-1, rank));
  if (r.size(-1) > rank)
    q_grad = q_grad + matmul(q, matmul(r.slice(-1, rank), r_grad.slice(-1, rank).adjoint()));
  const Tensor square = r.narrow(-1, 0, rank);
  const Tensor middle =
      matmul(square, r_grad.narrow(-1, 0, rank).adjoint()) - matmul(q_grad.adjoint(), q);
  const Tensor first = over_adjoint_upper(q_grad + matmul(q, mirrored(middle)), square);
  return r.size(-1) > rank ? cat({first, rest}, -1) : first;
}

Tensor eigh_gradient(const Tensor& values_grad, const Tensor& vectors_grad, const Tensor& values,
                     const Tensor& vectors) {
  const Tensor inverse = vectors.adjoint();
  Tensor left = values_grad.defined() ? vectors * values_grad.unsqueeze(-2) : Tensor();
  if (vectors_grad.defined())
    left = plus(left, matmul(vectors, over_gaps(skew(matmul(inverse, vectors_grad)), 2 * values)));
  return matmul(left, inverse);
}

Tensor eig_gradient(const Tensor& values_grad, const Tensor& vectors_grad, const Tensor& values,
                    const Tensor& vectors) {
  const Tensor adjoint = vectors.adjoint();
  Tensor right = values_grad.defined() ? values_grad.unsqueeze(-1) * adjoint : Tensor();
  if (vectors_grad.defined()) {
    const Tensor pulled = matmul(adjoint, vectors_grad);
    // The vectors keep their length.
    const Tensor turning =
        pulled - matmul(adjoint, vectors) * diagonal_of(pulled).real().unsqueeze(-2);
    right = plus(right, matmul(over_gaps(turning, values.conj()), adjoint));
  }
  return std::get<0>(_solve(adjoint, right, false));
}

Tensor svd_gradient(Tensor u_grad, const Tensor& values_grad, Tensor vh_grad, Tensor u,
                    const Tensor& values, Tensor vh) {
  // The further vectors of full matrices are arbitrary, and count as constants.
  const int64_t rank = values.size(-1);
  u = u.narrow(-1, 0, rank);
  vh = vh.narrow(-2, 0, rank);
  const Tensor across = values.unsqueeze(-2);
  const Tensor down = values.unsqueeze(-1);
  if (!u_grad.defined() && !vh_grad.defined()) return matmul(u * values_grad.unsqueeze(-2), vh);

  u_grad = u_grad.defined() ? u_grad.narrow(-1, 0, rank) : zeros_like(u);
  vh_grad = vh_grad.defined() ? vh_grad.narrow(-2, 0, rank) : zeros_like(vh);
  const Tensor left = matmul(u.adjoint(), u_grad);
  const Tensor right = matmul(vh, vh_grad.adjoint());
  Tensor middle = over_gaps(skew(left) * across + down * skew(right), values.square());
  if (values_grad.defined()) middle = middle + diag_embed(values_grad);
  if (u.is_complex()) middle = middle + diag_embed(diagonal_of(skew(left - right)) / (4 * values));
  if (vh.size(-1) > rank)
    return matmul(u, matmul(middle, vh) + (vh_grad - matmul(right.adjoint(), vh)) / down);
  const Tensor within = matmul(u, middle);
  return matmul(u.size(-2) > rank ? within + (u_grad - matmul(u, left)) / across : within, vh);
}

}  // namespace keyrail::autograd

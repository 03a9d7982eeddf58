#include <algorithm>
#include <keyrail/ops/formula_terms.hpp>
#include <keyrail/ops/operators.hpp>

#include "generated/definitions.hpp"

namespace keyrail {
namespace {

Tensor transposed(const Tensor& matrices) { return matrices.transpose(-2, -1); }

/// The batch shape of the solutions.
Dims check_system(const TensorHandle& matrices, const TensorHandle& sides, bool left = true) {
  check_matrices(matrices);
  check_same_dtype(matrices, sides);
  check(sides.dim() >= 2 && sides.size(left ? -2 : -1) == matrices.size(-2),
        "matrices of shape {} do not fit right-hand sides of shape {}", matrices.sizes(),
        sides.sizes());
  return broadcast_sizes(batch_of(matrices), batch_of(sides));
}

Tensor over_batch(const Tensor& matrices, IntList batch) {
  return batch_of(matrices) == batch ? matrices
                                     : matrices.expand(join(batch, matrices.sizes().last(2)));
}

bool is_batch_of_vectors(const Tensor& sides, const Tensor& matrices) {
  return sides.dim() == 1 || sides.sizes() == matrices.sizes().drop_last(1);
}

double default_tolerance(const Tensor& matrices) {
  return epsilon_of(matrices.dtype()) *
         static_cast<double>(std::max(matrices.size(-2), matrices.size(-1)));
}

/// Which of the singular values, or of the eigenvalues' sizes, count as other than zero.
Tensor significant(const Tensor& values, const Tensor& atol, const Tensor& rtol) {
  if (values.numel() == 0) return values > 0;
  const Tensor threshold = rtol * values.amax(-1);
  return values > (atol.defined() ? maximum(atol, threshold) : threshold).unsqueeze(-1);
}

Tensor number_like(const Tensor& matrices, std::optional<double> number) {
  return number ? full({}, *number, real_dtype(matrices.dtype()), matrices.device()) : Tensor();
}

}  // namespace

void shape_of_solution(Lowering& lowering, const Place& matrices, const Place& sides) {
  check_square(matrices);
  check_system(matrices, sides);
  check_shape(sides, "B", join(batch_of(matrices), sides.sizes().last(2)));
  if (sides.stride(-2) != 1) {
    lowering.add_output(sides.sizes(), sides.dtype());
  } else {
    add_matrices(lowering, batch_of(sides), sides.size(-2), sides.size(-1), sides.dtype());
  }
}

Tensor compose_solve_triangular(const Tensor& self, const Tensor& B, bool upper, bool left,
                                bool unitriangular) {
  check_square(self);
  const Dims batch = check_system(self, B, left);
  const Tensor matrices = over_batch(self, batch);
  const Tensor sides = over_batch(B, batch);
  if (left) return _solve_triangular(matrices, sides, upper, unitriangular);
  return transposed(
      _solve_triangular(transposed(matrices), transposed(sides), !upper, unitriangular));
}

Tensor compose_lu_solve(const Tensor& LU, const Tensor& pivots, const Tensor& B, bool left,
                        bool adjoint) {
  check_square(LU);
  const Dims batch = check_system(LU, B, left);
  check_shape(pivots, "pivots", LU.sizes().drop_last(1));
  if (!left) return compose_lu_solve(LU, pivots, B.adjoint(), true, !adjoint).adjoint();
  const Tensor sides = over_batch(B, batch);
  const Tensor order = _pivot_order(pivots, LU.size(-1)).unsqueeze(-1).expand(sides.sizes());
  const Tensor factors = over_batch(adjoint ? LU.adjoint() : LU, batch);
  const Tensor halfway =
      _solve_triangular(factors, adjoint ? sides : sides.gather(-2, order), false, !adjoint);
  const Tensor solution = _solve_triangular(factors, halfway, true, adjoint);
  return adjoint ? empty_like(solution).scatter_(-2, order, solution) : solution;
}

Tensor compose_solve(const Tensor& A, const Tensor& B, bool left) {
  check_square(A);
  if (is_batch_of_vectors(B, A)) {
    check(left, "with left=False the right-hand sides must be matrices, not the shape {}",
          B.sizes());
    return std::get<0>(_solve(A, B.unsqueeze(-1), true)).squeeze(-1);
  }
  check_system(A, B, left);
  if (left) return std::get<0>(_solve(A, B, true));
  return transposed(std::get<0>(_solve(transposed(A), transposed(B), true)));
}

Tensor compose_pinv(const Tensor& self, const Tensor& atol, const Tensor& rtol, bool hermitian) {
  hermitian ? check_square(self) : check_matrices(self);
  Tensor relative = rtol.defined() ? rtol : number_like(self, default_tolerance(self));
  if (atol.defined()) check_real(atol);
  check_real(relative);
  if (!rtol.defined() && atol.defined()) relative = where(atol > 0, 0, relative);
  const auto inverted = [&](const Tensor& values) {
    return where(significant(values.abs(), atol, relative), values.reciprocal(), 0).unsqueeze(-2);
  };
  if (hermitian) {
    const auto [values, vectors] = linalg_eigh(self);
    return matmul(vectors * inverted(values), vectors.adjoint());
  }
  const auto [u, values, vh] = linalg_svd(self, false);
  return matmul(vh.adjoint() * inverted(values), u.adjoint());
}

Tensor compose_pinv_of_numbers(const Tensor& self, std::optional<double> atol,
                               std::optional<double> rtol, bool hermitian) {
  check_matrices(self);
  return call_typed<Tensor>(op::linalg_pinv_atol_rtol_tensor,
                            {self, number_like(self, atol), number_like(self, rtol), hermitian});
}

void shape_of_least_squares(Lowering& lowering, const Place& matrices, const Place& sides) {
  check_system(matrices, sides);
  check_shape(sides, "B", join(batch_of(matrices), sides.sizes().last(2)));
  add_matrices(lowering, batch_of(matrices), matrices.size(-1), sides.size(-1), sides.dtype());
  lowering.add_output(batch_of(matrices), int64);
}

std::tuple<Tensor, Tensor, Tensor, Tensor> compose_lstsq(const Tensor& self, const Tensor& b,
                                                         std::optional<double> rcond,
                                                         std::optional<std::string_view> driver) {
  const std::string_view method = driver.value_or("gelsy");
  const bool has_values = method == "gelsd" || method == "gelss";
  check(has_values || method == "gelsy" || method == "gels",
        "the driver must be 'gels', 'gelsy', 'gelsd' or 'gelss', not '{}'", method);
  check_matrices(self);
  const bool has_vectors = is_batch_of_vectors(b, self);
  const Tensor given = has_vectors ? b.unsqueeze(-1) : b;
  const Dims batch = check_system(self, given);
  const Tensor matrices = over_batch(self, batch);
  const Tensor sides = over_batch(given, batch);
  const double tolerance = rcond.value_or(-1) < 0 ? default_tolerance(self) : *rcond;

  const auto nothing = [&](DType dtype) { return self.new_zeros({0}, real_dtype(dtype)); };
  const bool is_differentiated = may_be_differentiated(self) || may_be_differentiated(b);
  Tensor solution;
  Tensor rank;
  Tensor values = nothing(self.dtype());
  if (has_values || is_differentiated) {
    solution = matmul(linalg_pinv(matrices, {}, tolerance), sides);
    if (has_values) values = linalg_svdvals(matrices);
    const Tensor sizes = has_values ? values.detach() : _svdvals(matrices.detach());
    rank = significant(sizes, {}, number_like(self, tolerance)).sum(-1);
  } else {
    std::tie(solution, rank) = _least_squares(matrices, sides, tolerance);
  }
  const bool has_residuals = method != "gelsy" && self.size(-2) > self.size(-1) &&
                             (method == "gels" || (rank == self.size(-1)).all().item<bool>());
  const Tensor residuals = has_residuals
                               ? (matmul(matrices, solution) - sides).abs().square().sum(-2)
                               : nothing(self.dtype());
  return {has_vectors ? solution.squeeze(-1) : solution, residuals,
          method == "gels" ? nothing(int64) : rank, values};
}

}  // namespace keyrail

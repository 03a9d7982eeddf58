#include <algorithm>

#include "generated/definitions.hpp"

namespace keyrail {
namespace {

int64_t shorter_side(const TensorHandle& matrices) {
  return std::min(matrices.size(-2), matrices.size(-1));
}

void add_diagonals(Lowering& lowering, const Place& matrices, DType dtype) {
  lowering.add_output(join(batch_of(matrices), shorter_side(matrices)), dtype);
}

void check_reflectors(const TensorHandle& vectors, const TensorHandle& tau) {
  check_matrices(vectors);
  check_same_dtype(vectors, tau);
  check(tau.dim() == vectors.dim() - 1 && tau.sizes().drop_last(1) == batch_of(vectors) &&
            tau.size(-1) <= shorter_side(vectors),
        "factors of shape {} do not fit reflectors of shape {}", tau.sizes(), vectors.sizes());
}

/// Multiplies `target` from the left by the reflectors' product, or by its adjoint. A block of
/// reflectors is I - V (I + tau triu(V* V, 1))^-1 tau V*, so nearly all the work is matrix
/// products.
Tensor reflect(const Tensor& vectors, const Tensor& tau, Tensor target, bool is_adjoint) {
  constexpr int64_t kBlock = 128;
  const int64_t count = tau.size(-1);
  const int64_t blocks = (count + kBlock - 1) / kBlock;
  if (blocks == 0) return target.clone();
  for (int64_t step = 0; step < blocks; ++step) {
    const int64_t first = kBlock * (is_adjoint ? step : blocks - 1 - step);
    const int64_t end = std::min(first + kBlock, count);
    const Tensor v = _with_unit_diagonal(vectors.slice(-2, first).slice(-1, first, end));
    const Tensor factors = tau.slice(-1, first, end).unsqueeze(-1);
    const Tensor weighted = (is_adjoint ? factors.conj() : factors) * v.adjoint();
    const Tensor moved = target.slice(-2, first);
    const Tensor amounts = linalg_solve_triangular(matmul(weighted, v), matmul(weighted, moved),
                                                   !is_adjoint, true, true);
    const Tensor reflected = moved - matmul(v, amounts);
    target = first == 0 ? reflected : cat({target.slice(-2, 0, first), reflected}, -2);
  }
  return target;
}

}  // namespace

void check_matrices(const TensorHandle& matrices) {
  check<TypeError>(matrices.dtype() >= float32, "takes float32, float64 and complex dtypes, not {}",
                   matrices.dtype());
  check(matrices.dim() >= 2, "takes matrices, not the shape {}", matrices.sizes());
}

void check_square(const TensorHandle& matrices) {
  check_matrices(matrices);
  check(matrices.size(-1) == matrices.size(-2), "takes square matrices, not the shape {}",
        matrices.sizes());
}

void check_pivoting(bool pivot) { check(pivot, "there is no factorization without pivoting"); }

void check_no_driver(std::optional<std::string_view> driver) {
  check(!driver, "there is no choice of driver");
}

Tensor identities_like(const Tensor& matrices) {
  const Tensor identity = matrices.new_zeros(matrices.sizes().last(2));
  identity.diagonal().fill_(1);
  return identity.expand(matrices.sizes());
}

void add_matrices(Lowering& lowering, IntList batch, int64_t rows, int64_t columns, DType dtype) {
  Dims strides = contiguous_strides(join(batch, {columns, rows}));
  std::swap(strides[batch.size()], strides.back());
  lowering.add_output(join(batch, {rows, columns}), strides, dtype);
}

void shape_of_square(Lowering& lowering, const Place& matrices) {
  check_square(matrices);
  add_matrices(lowering, batch_of(matrices), matrices.size(-1), matrices.size(-1),
               matrices.dtype());
}

void shape_of_lu(Lowering& lowering, const Place& matrices) {
  check_matrices(matrices);
  add_matrices(lowering, batch_of(matrices), matrices.size(-2), matrices.size(-1),
               matrices.dtype());
  add_diagonals(lowering, matrices, int32);
}

void shape_of_pivot_order(Lowering& lowering, const Place& pivots, int64_t rows) {
  check<TypeError>(pivots.dtype() == int32, "the pivots must be int32, not {}", pivots.dtype());
  check(pivots.dim() > 0 && pivots.size(-1) <= rows, "pivots of shape {} do not fit {} rows",
        pivots.sizes(), rows);
  lowering.add_output(join(pivots.sizes().drop_last(1), rows), int64);
}

Triple compose_lu_unpack(const Tensor& LU_data, const Tensor& LU_pivots, bool unpack_data,
                         bool unpack_pivots) {
  check(LU_data.dim() >= 2, "takes matrices, not the shape {}", LU_data.sizes());
  const int64_t rows = LU_data.size(-2);
  const int64_t rank = shorter_side(LU_data);
  Tensor permutation = LU_data.new_zeros({0});
  if (unpack_pivots) {
    check_shape(LU_pivots, "LU_pivots", join(batch_of(LU_data), rank));
    permutation = LU_data.new_zeros(join(batch_of(LU_data), {rows, rows}));
    permutation.scatter_(-2, _pivot_order(LU_pivots, rows).unsqueeze(-2), 1);
  }
  if (!unpack_data) return {permutation, LU_data.new_zeros({0}), LU_data.new_zeros({0})};
  return {permutation, _with_unit_diagonal(LU_data.narrow(-1, 0, rank)),
          LU_data.narrow(-2, 0, rank).triu()};
}

void shape_of_reflectors(Lowering& lowering, const Place& self) {
  check_matrices(self);
  add_matrices(lowering, batch_of(self), self.size(-2), self.size(-1), self.dtype());
  add_diagonals(lowering, self, self.dtype());
}

void shape_of_reflector_product(Lowering& lowering, const Place& input, const Place& tau) {
  check_reflectors(input, tau);
  check(input.size(-2) >= input.size(-1), "the shape {} has more columns than rows", input.sizes());
  add_matrices(lowering, batch_of(input), input.size(-2), input.size(-1), input.dtype());
}

Tensor compose_householder_product(const Tensor& input, const Tensor& tau) {
  if (!may_be_differentiated(input) && !may_be_differentiated(tau)) return _orgqr(input, tau);
  check_reflectors(input, tau);
  check(input.size(-2) >= input.size(-1), "the shape {} has more columns than rows", input.sizes());
  // Without reflectors the result is constant, yet must have its place in the graph.
  if (tau.size(-1) == 0) return _with_unit_diagonal(input).triu();
  return reflect(input, tau, identities_like(input), false);
}

Tensor compose_ormqr(const Tensor& self, const Tensor& input2, const Tensor& input3, bool left,
                     bool transpose) {
  check_reflectors(self, input2);
  check_same_dtype(self, input3);
  check(input3.dim() == self.dim() && batch_of(input3) == batch_of(self) &&
            input3.size(left ? -2 : -1) == self.size(-2),
        "reflectors of shape {} do not fit the shape {}", self.sizes(), input3.sizes());
  if (left) return reflect(self, input2, input3, transpose);
  return reflect(self, input2, input3.adjoint(), !transpose).adjoint();
}

Pair compose_qr(const Tensor& A, std::string_view mode) {
  check(mode == "reduced" || mode == "complete" || mode == "r",
        "the mode must be 'reduced', 'complete' or 'r', not '{}'", mode);
  const auto [packed, tau] = geqrf(A);
  const int64_t rank = mode == "complete" ? A.size(-2) : shorter_side(A);
  const Tensor triangle = packed.narrow(-2, 0, rank).triu();
  if (mode == "r") return {A.new_zeros({0}), triangle};
  const int64_t missing = rank - A.size(-1);
  return {
      _orgqr(missing > 0 ? constant_pad_nd(packed, {0, missing}) : packed.narrow(-1, 0, rank), tau),
      triangle};
}

void shape_of_eigh(Lowering& lowering, const Place& matrices, std::string_view triangle,
                   bool with_vectors) {
  check_square(matrices);
  check(triangle.size() == 1 && std::string_view("LUlu").contains(triangle),
        "'UPLO' must be 'L' or 'U', not '{}'", triangle);
  add_diagonals(lowering, matrices, real_dtype(matrices.dtype()));
  if (with_vectors) shape_of_square(lowering, matrices);
}

void shape_of_eig(Lowering& lowering, const Place& matrices, bool with_vectors) {
  check_square(matrices);
  const DType dtype = complex_dtype(matrices.dtype());
  add_diagonals(lowering, matrices, dtype);
  if (with_vectors)
    add_matrices(lowering, batch_of(matrices), matrices.size(-1), matrices.size(-1), dtype);
}

void shape_of_singular_values(Lowering& lowering, const Place& A) {
  check_matrices(A);
  add_diagonals(lowering, A, real_dtype(A.dtype()));
}

void shape_of_svd(Lowering& lowering, const Place& A, bool full_matrices,
                  std::optional<std::string_view> driver) {
  check_matrices(A);
  check_no_driver(driver);
  const auto kept = [&](int64_t dim) { return full_matrices ? A.size(dim) : shorter_side(A); };
  add_matrices(lowering, batch_of(A), A.size(-2), kept(-2), A.dtype());
  shape_of_singular_values(lowering, A);
  add_matrices(lowering, batch_of(A), kept(-1), A.size(-1), A.dtype());
}

Triple compose_empty_svd(const Tensor& matrices, bool full_matrices) {
  const auto basis = [&](int64_t dim) {
    const int64_t size = matrices.size(dim);
    return identities_like(
               matrices.new_zeros(join(batch_of(matrices), {size, full_matrices ? size : 0})))
        .contiguous();
  };
  return {basis(-2), matrices.new_zeros(join(batch_of(matrices), 0), real_dtype(matrices.dtype())),
          basis(-1).transpose(-2, -1)};
}

}  // namespace keyrail

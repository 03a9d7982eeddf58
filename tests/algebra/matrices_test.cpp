// What PyTorch's samples cannot compare: vectors that are not unique, their gradients, and errors.
#include <fstream>
#include <keyrail/keyrail.hpp>
#include <sstream>

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"

namespace keyrail {
namespace {

testing::AssertionResult near(const Tensor& actual, const Tensor& expected) {
  const double tolerance = real_dtype(actual.dtype()) == float32 ? 2e-3 : 1e-10;
  if (allclose(actual, expected, tolerance, tolerance)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << actual << "\nis not\n" << expected;
}

testing::AssertionResult has_orthonormal_columns(const Tensor& x) {
  return near(matmul(x.adjoint(), x), eye(x.size(-1), x.dtype()));
}

class Matrices : public testing::TestWithParam<DType> {
 protected:
  Matrices() { manual_seed(7); }

  /// Batches of several sizes and layouts.
  static Tensors samples(bool are_square) {
    Tensors all;
    for (const Dims& shape :
         {Dims{1, 1}, Dims{3, 5, 2}, Dims{2, 1, 4, 9}, Dims{150, 140}, Dims{70, 8, 8}}) {
      const Dims sizes = are_square ? join(IntList(shape).drop_last(1), *(shape.end() - 2)) : shape;
      all.push_back(randn(sizes, GetParam()));
      all.push_back(randn(join(sizes, 2), GetParam()).select(-1, 1).transpose(-2, -1));
    }
    return all;
  }
};

TEST_P(Matrices, SingularVectorsRebuildTheMatrix) {
  for (const Tensor& a : samples(false)) {
    for (const bool full : {false, true}) {
      const auto [u, values, vh] = linalg_svd(a, full);
      const int64_t rank = values.size(-1);
      EXPECT_EQ(u.size(-1), full ? a.size(-2) : rank);
      EXPECT_TRUE(has_orthonormal_columns(u));
      EXPECT_TRUE(has_orthonormal_columns(vh.adjoint()));
      EXPECT_TRUE(
          near(matmul(u.narrow(-1, 0, rank) * values.unsqueeze(-2), vh.narrow(-2, 0, rank)), a));
      EXPECT_TRUE(near(linalg_svdvals(a), values));
    }
  }
}

TEST_P(Matrices, EigenvectorsKeepTheirDirection) {
  for (const Tensor& a : samples(true)) {
    const auto [values, vectors] = linalg_eig(a);
    EXPECT_TRUE(near(matmul(a.to(vectors.dtype()), vectors), vectors * values.unsqueeze(-2)));
    EXPECT_TRUE(near(vectors.linalg_vector_norm(2, -2), ones({}, real_dtype(a.dtype()))));
    EXPECT_TRUE(near(linalg_eigvals(a).sum(-1), values.sum(-1)));

    const Tensor hermitian = a + a.adjoint();
    const auto [real_values, basis] =
        linalg_eigh(hermitian.triu() + full_like(a, NAN).tril(-1), "U");
    EXPECT_TRUE(has_orthonormal_columns(basis));
    EXPECT_TRUE(near(matmul(hermitian, basis), basis * real_values.unsqueeze(-2)));
    EXPECT_TRUE(near(linalg_eigvalsh(hermitian), real_values));
  }
}

TEST_P(Matrices, ReflectorsApplyInBlocksAsTheirProductDoes) {
  for (const Tensor& a : samples(false)) {
    const auto [q, r] = linalg_qr(a, "complete");
    EXPECT_TRUE(has_orthonormal_columns(q));
    EXPECT_TRUE(near(matmul(q, r), a));
    const auto [vectors, tau] = geqrf(a);
    EXPECT_TRUE(near(ormqr(vectors, tau, r), a));
    EXPECT_TRUE(near(ormqr(vectors, tau, a, true, true), r));
    EXPECT_TRUE(near(ormqr(vectors, tau, a.adjoint(), false), r.adjoint()));
  }
}

TEST_P(Matrices, TheExponentialOfAHermitianMatrixIsThatOfItsEigenvalues) {
  for (const double scale : {1e-4, 0.2, 3.0}) {
    const Tensor root = randn({3, 6, 6}, GetParam()) * scale;
    const Tensor a = -matmul(root, root.adjoint());
    const auto [values, vectors] = linalg_eigh(a);
    EXPECT_TRUE(near(a.linalg_matrix_exp(),
                     matmul(vectors * values.exp().unsqueeze(-2), vectors.adjoint())));
  }
}

TEST_P(Matrices, LeastSquaresReportRankAndResiduals) {
  const Tensor a = tensor({{1, 2}, {2, 4}, {3, 6}}, GetParam());
  const Tensor b = tensor({1, 2, 3}, GetParam());
  for (const char* driver : {"gelsy", "gelsd"}) {
    const auto [solution, residuals, rank, values] = linalg_lstsq(a, b, {}, driver);
    EXPECT_TENSOR(solution, {0.2, 0.4});
    EXPECT_TENSOR(rank, 1);
    EXPECT_EQ(residuals.numel(), 0);
  }
  const auto [solution, residuals, rank, values] =
      linalg_lstsq(ones({3, 1}, GetParam()), b, {}, "gelss");
  EXPECT_TENSOR(solution, {2});
  EXPECT_TENSOR(residuals, {2});
  EXPECT_TENSOR(values.square(), {3});
}

INSTANTIATE_TEST_SUITE_P(All, Matrices, testing::Values(float32, float64, complex64, complex128));

void check_derivatives(const std::function<Tensors(const Tensor&)>& function, const Tensor& point) {
  const auto on_list = [&](TensorList inputs) { return function(inputs[0]); };
  EXPECT_NO_THROW(autograd::gradcheck(on_list, {point.requires_grad_()})) << point.sizes();
  EXPECT_NO_THROW(autograd::gradgradcheck(on_list, {point})) << point.sizes();
}

// Each function is blind to the phases of the vectors.
TEST(MatrixDerivatives, OfVectors) {
  manual_seed(1);
  for (const DType dtype : {float64, complex128}) {
    for (const Dims& shape : {Dims{3, 3}, Dims{2, 3}, Dims{3, 2}}) {
      check_derivatives(
          [](const Tensor& a) -> Tensors {
            const auto [u, values, vh] = linalg_svd(a, false);
            return {matmul(u, vh), u.abs(), vh.abs(), values};
          },
          randn(shape, dtype));
    }
    check_derivatives(
        [](const Tensor& a) -> Tensors {
          const auto [values, vectors] = linalg_eigh(a + a.adjoint());
          return {values, vectors * vectors[0].conj()};
        },
        randn({3, 3}, dtype));
    check_derivatives(
        [](const Tensor& a) -> Tensors {
          const auto [values, vectors] = linalg_eig(a);
          return {values, vectors * vectors[0].conj()};
        },
        randn({3, 3}, dtype));
  }
}

TEST(MatrixDerivatives, OfHermitianInputs) {
  manual_seed(2);
  for (const DType dtype : {float64, complex128}) {
    for (const bool upper : {false, true}) {
      check_derivatives(
          [&](const Tensor& a) -> Tensors {
            const Tensor definite = matmul(a, a.adjoint()) + eye(3, dtype);
            const Tensor factor = definite.linalg_cholesky(upper);
            return {factor, factor.cholesky_inverse(upper), a.cholesky_solve(factor, upper),
                    linalg_pinv(definite, {}, {}, true)};
          },
          randn({3, 3}, dtype));
    }
  }
}

TEST(MatrixDerivatives, ADeterminantOfZeroHasAGradient) {
  const Tensor a =
      tensor({{{1, 2}, {2, 4}}, {{1, 0}, {0, 1}}, {{0, 0}, {0, 0}}}, float64).requires_grad_();
  for (const bool again : {false, true}) {
    EXPECT_TENSOR(autograd::grad({linalg_det(a).sum()}, {a}, {.create_graph = again})[0],
                  {{{4, -2}, {-2, 1}}, {{1, 0}, {0, 1}}, {{0, 0}, {0, 0}}});
  }
  check_derivatives([](const Tensor& x) -> Tensors { return {linalg_det(x)}; },
                    tensor({{1, 2, 0}, {2, 4, 0}, {1, 0, 3}}, float64));
}

TEST(MatrixErrors, NameTheOperatorAndTheBatchElement) {
  const Tensor batch = eye(2).repeat({3, 1, 1});
  batch[2][1][1] = 0;
  EXPECT_REFUSED(linalg_inv(batch), "linalg_inv: batch element 2 is singular: pivot 2 is zero");
  EXPECT_REFUSED(linalg_solve(batch[2], ones({2})), "linalg_solve: the matrix is singular");
  EXPECT_REFUSED(linalg_lu_factor(batch), "batch element 2 is singular");
  EXPECT_REFUSED(batch.linalg_cholesky(),
                 "linalg_cholesky: batch element 2 is not positive definite");
  EXPECT_TENSOR(linalg_det(batch), {1, 1, 0});
  batch[1][1][0] = NAN;
  EXPECT_REFUSED(batch.linalg_cholesky(), "batch element 1 is not positive definite");
  EXPECT_REFUSED(linalg_svd(batch), "linalg_svd: batch element 1 has a NaN or an infinity");
  EXPECT_REFUSED(linalg_eig(batch), "batch element 1 has a NaN");
  EXPECT_REFUSED(linalg_eigh(batch), "batch element 1 has a NaN");
  EXPECT_REFUSED(linalg_lstsq(batch, batch), "batch element 1 has a NaN");
  EXPECT_REFUSED(linalg_lu_solve(eye(2), tensor({1, 3}, int32), eye(2)), "has the pivot 3");
  EXPECT_REFUSED(linalg_inv(ones({2, 3})), "takes square matrices");
  EXPECT_REFUSED(linalg_inv(ones({2, 2}, float16)), "not float16");
  EXPECT_REFUSED(func::vmap([](const Tensor& x) { return x.linalg_matrix_exp(); })(eye(2)),
                 "takes matrices");
}

TEST(Lapack, TakesAWorkspaceWhoseSizeNoFloatHolds) {
  const Tensor values = arange(2895).to(float32);
  EXPECT_TRUE(equal(std::get<0>(linalg_eigh(diag_embed(values))), values));
}

TEST(Lapack, IsLoadedOnFirstUseAndStartsNoThreads) {
  const auto read = [](const char* path) {
    return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
  };
  const auto threads = [&] {
    const std::string status = read("/proc/self/status");
    return std::stoi(status.substr(status.find("Threads:") + 8));
  };
  const auto run = [&] {
    set_thread_count(2);
    const Tensor a = randn({1000, 1000});
    const bool is_early = read("/proc/self/maps").contains("lapack");
    linalg_inv(a);
    std::_Exit(is_early ? 1 : threads() > 2 ? 2 : 0);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // a process that has run no other test
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace keyrail

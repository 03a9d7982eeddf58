// Triangular and least-squares systems.
#include <keyrail/sdk/error.hpp>

#include "library/library.hpp"
#include "library/matrices.hpp"

namespace keyrail::cpu {
namespace {

MatrixCopy::Layout layout_of(const sdk::Tensor& matrices) {
  return lies_as(matrices, MatrixCopy::kByRows) ? MatrixCopy::kByRows : MatrixCopy::kByColumns;
}

int width_of(const sdk::Tensor& sides) {
  if (sides.sizes.back() > INT32_MAX)
    throw sdk::Error(KR_VALUE_ERROR, "'B' must have fewer than 2^31 columns");
  return static_cast<int>(sides.sizes.back());
}

/// (A, B, upper, unitriangular) -> X. Both A and X may lie by rows or by columns.
template <class T>
class SolveTriangular final : public MatrixKernel {
 public:
  explicit SolveTriangular(const sdk::Call& call)
      : MatrixKernel(call),
        width_(width_of(call.tensor(1))),
        layout_(layout_of(call.output(0))),
        is_transposed_(layout_of(call.tensor(0)) != layout_),
        is_upper_(call.flag(2) != is_transposed_),
        is_unit_(call.flag(3)),
        sides_(call.tensor(1), layout_) {
    if (!lies_as(call.tensor(0), layout_of(call.tensor(0)))) scratch_ = reserve_each<T>(area());
  }

  void launch(sdk::Launch launch) override {
    const T* matrices =
        scratch_ ? input_.to(scratch_->template in<T>(launch), launch) : launch.data<T>(0);
    T* solutions = sides_.to(output<T>(launch, 0), launch);
    const bool by_rows = layout_ == MatrixCopy::kByRows;
    const T one = 1;
    for_each_matrix(
        [&](int64_t i) {
          KEYRAIL_CBLAS(T, trsm)
          (by_rows ? CblasRowMajor : CblasColMajor, CblasLeft, is_upper_ ? CblasUpper : CblasLower,
           is_transposed_ ? CblasTrans : CblasNoTrans, is_unit_ ? CblasUnit : CblasNonUnit, rows_,
           width_, as_factor(one), matrices + i * area(), rows_, solutions + i * rows_ * width_,
           by_rows ? width_ : rows_);
        },
        width_ - columns_);
  }

 private:
  int width_;
  MatrixCopy::Layout layout_;
  bool is_transposed_;
  bool is_upper_;
  bool is_unit_;
  MatrixCopy sides_;
  std::optional<Region> scratch_;
};

/// (A, B, rcond) -> solution, rank
template <class T>
class LeastSquares final : public MatrixKernel {
 public:
  explicit LeastSquares(const sdk::Call& call)
      : MatrixKernel(call),
        width_(width_of(call.tensor(1))),
        height_(std::max(rows_, columns_)),
        rcond_(static_cast<Real<T>>(call.real(2))),
        sides_(call.tensor(1), MatrixCopy::kByColumns, height_),
        matrices_(reserve_each<T>(area())),
        solutions_(reserve_each<T>(int64_t{height_} * width_)) {}

  void launch(sdk::Launch launch) override {
    T* matrices = input_.to(matrices_.in<T>(launch), launch);
    T* all = sides_.to(solutions_.in<T>(launch), launch);
    for_each_matrix(
        [&](int64_t i) {
          T* sides = all + i * height_ * width_;
          check_finite(i, matrices + i * area(), area());
          for (int64_t j = 0; j < width_; ++j) {
            check_finite(i, sides + j * height_, rows_);
            std::fill(sides + j * height_ + rows_, sides + (j + 1) * height_, T{});
          }
          std::vector<int> order(columns_);
          int rank = 0;
          check_converged(i, KEYRAIL_LAPACKE(T, gelsy)(LAPACK_COL_MAJOR, rows_, columns_, width_,
                                                       matrices + i * area(), rows_, sides, height_,
                                                       order.data(), rcond_, &rank));
          for (int64_t j = 0; j < width_; ++j)
            std::copy_n(sides + j * height_, columns_,
                        output<T>(launch, 0) + (i * width_ + j) * columns_);
          output<int64_t>(launch, 1)[i] = rank;
        },
        width_);
  }

 private:
  int width_;
  int height_;  // a column of the sides becomes one of the solution
  Real<T> rcond_;
  MatrixCopy sides_;
  Region matrices_;
  Region solutions_;
};

}  // namespace

sdk::KernelPtr prepare_solve_triangular(const sdk::Call& call) {
  return make_typed<SolveTriangular>(call);
}
sdk::KernelPtr prepare_least_squares(const sdk::Call& call) {
  return make_typed<LeastSquares>(call);
}

}  // namespace keyrail::cpu

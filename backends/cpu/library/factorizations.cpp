// Cholesky, LU and QR factors.
#include <keyrail/sdk/error.hpp>

#include "library/library.hpp"
#include "library/matrices.hpp"

namespace keyrail::cpu {
namespace {

/// (self, upper) -> factor
template <class T>
class Cholesky final : public MatrixKernel {
 public:
  explicit Cholesky(const sdk::Call& call) : MatrixKernel(call), is_upper_(call.flag(1)) {}

  void launch(sdk::Launch launch) override {
    T* all = input_.to(output<T>(launch, 0), launch);
    for_each_matrix([&](int64_t i) {
      T* a = all + i * area();
      int order =
          KEYRAIL_LAPACKE(T, potrf_work)(LAPACK_COL_MAJOR, is_upper_ ? 'U' : 'L', rows_, a, rows_);
      for (int64_t j = 0; j < rows_; ++j) {
        T* column = a + j * rows_;
        if (order == 0 && std::isnan(std::real(column[j]))) order = static_cast<int>(j) + 1;
        is_upper_ ? std::fill(column + j + 1, column + rows_, T{})
                  : std::fill(column, column + j, T{});
      }
      if (order > 0)
        refuse(i, "is not positive definite, from its leading minor of order " +
                      std::to_string(order));
    });
  }

 private:
  bool is_upper_;
};

/// (A, refuses_singular) -> LU, pivots
template <class T>
class Lu final : public MatrixKernel {
 public:
  explicit Lu(const sdk::Call& call) : MatrixKernel(call), refuses_singular_(call.flag(1)) {}

  void launch(sdk::Launch launch) override {
    T* all = input_.to(output<T>(launch, 0), launch);
    for_each_matrix([&](int64_t i) {
      const int zero =
          KEYRAIL_LAPACKE(T, getrf_work)(LAPACK_COL_MAJOR, rows_, columns_, all + i * area(), rows_,
                                         output<int>(launch, 1) + i * shorter());
      if (zero > 0 && refuses_singular_)
        refuse(i, "is singular: pivot " + std::to_string(zero) + " is zero");
    });
  }

 private:
  bool refuses_singular_;
};

/// (pivots, rows) -> order
class PivotOrder final : public DenseKernel {
 public:
  explicit PivotOrder(const sdk::Call& call)
      : swaps_(call.tensor(0).sizes.back()),
        rows_(call.integer(1)),
        count_(call.tensor(0).numel() / swaps_),
        pivots_(input(call, 0, {}, KR_INT32)),
        output_slot_(call.output(0).slot) {}

  void launch(sdk::Launch launch) override {
    const int* pivot = pivots_.read<int>(launch);
    auto* order = launch.data<int64_t>(output_slot_);
    for (int64_t i = 0; i < count_; ++i, order += rows_) {
      std::iota(order, order + rows_, 0);
      for (int64_t row = 0; row < swaps_; ++row, ++pivot) {
        if (*pivot < 1 || *pivot > rows_) {
          throw sdk::Error(KR_VALUE_ERROR, "batch element " + std::to_string(i) +
                                               " has the pivot " + std::to_string(*pivot) +
                                               ", but its rows are 1 to " + std::to_string(rows_));
        }
        std::swap(order[row], order[*pivot - 1]);
      }
    }
  }

 private:
  int64_t swaps_;
  int64_t rows_;
  int64_t count_;
  Staged pivots_;
  int output_slot_;
};

/// Enough for LAPACK to work in blocks of columns.
int64_t block_workspace(int rows, int columns) { return int64_t{std::min(64, rows)} * columns; }

/// (self) -> reflectors, tau
template <class T>
class Reflectors final : public MatrixKernel {
 public:
  using MatrixKernel::MatrixKernel;

  void launch(sdk::Launch launch) override {
    T* all = input_.to(output<T>(launch, 0), launch);
    for_each_with_work<T>(block_workspace(rows_, columns_), [&](int64_t i, std::span<T> work) {
      KEYRAIL_LAPACKE(T, geqrf_work)
      (LAPACK_COL_MAJOR, rows_, columns_, all + i * area(), rows_,
       output<T>(launch, 1) + i * shorter(), work.data(), std::ssize(work));
    });
  }
};

/// (reflectors, tau) -> Q
template <class T>
class ReflectorProduct final : public MatrixKernel {
 public:
  explicit ReflectorProduct(const sdk::Call& call)
      : MatrixKernel(call),
        reflectors_(static_cast<int>(call.tensor(1).sizes.back())),
        factors_(as_columns(call.tensor(1))),
        scratch_(reserve_each<T>(reflectors_)) {}

  void launch(sdk::Launch launch) override {
    T* all = input_.to(output<T>(launch, 0), launch);
    const T* tau = factors_.to(scratch_.in<T>(launch), launch);
    for_each_with_work<T>(block_workspace(rows_, columns_), [&](int64_t i, std::span<T> work) {
      KEYRAIL_ROUTINE(T, LAPACKE_, orgqr_work, ungqr_work)
      (LAPACK_COL_MAJOR, rows_, columns_, reflectors_, all + i * area(), rows_,
       tau + i * reflectors_, work.data(), std::ssize(work));
    });
  }

 private:
  static MatrixCopy as_columns(const sdk::Tensor& vectors) {
    std::vector<int64_t> sizes(vectors.sizes.begin(), vectors.sizes.end());
    std::vector<int64_t> strides(vectors.strides.begin(), vectors.strides.end());
    sizes.push_back(1);
    strides.push_back(0);
    return MatrixCopy({sizes, strides, vectors.dtype, vectors.slot});
  }

  int reflectors_;
  MatrixCopy factors_;
  Region scratch_;
};

}  // namespace

sdk::KernelPtr prepare_cholesky(const sdk::Call& call) { return make_typed<Cholesky>(call); }
sdk::KernelPtr prepare_lu(const sdk::Call& call) { return make_typed<Lu>(call); }
sdk::KernelPtr prepare_pivot_order(const sdk::Call& call) {
  return std::make_unique<PivotOrder>(call);
}
sdk::KernelPtr prepare_reflectors(const sdk::Call& call) { return make_typed<Reflectors>(call); }
sdk::KernelPtr prepare_reflector_product(const sdk::Call& call) {
  return make_typed<ReflectorProduct>(call);
}

}  // namespace keyrail::cpu

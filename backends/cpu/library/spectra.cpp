// Eigenvalues and singular values, with or without their vectors.
#include <cctype>

#include "library/library.hpp"
#include "library/matrices.hpp"

namespace keyrail::cpu {
namespace {

/// (self, UPLO) -> values[, vectors]
template <class T>
class Eigh final : public MatrixKernel {
 public:
  explicit Eigh(const sdk::Call& call)
      : MatrixKernel(call),
        triangle_(static_cast<char>(std::toupper(call.string(1)[0]))),
        scratch_(reserve_each<T>(call.raw().output_count > 1 ? 0 : area())) {}

  void launch(sdk::Launch launch) override {
    T* vectors = output<T>(launch, 1);
    T* all = input_.to(vectors != nullptr ? vectors : scratch_.in<T>(launch), launch);
    for_each_matrix(
        [&](int64_t i) {
          T* a = all + i * area();
          for (int64_t j = 0; j < rows_; ++j) {
            triangle_ == 'U' ? check_finite(i, a + j * rows_, j + 1)
                             : check_finite(i, a + j * rows_ + j, rows_ - j);
          }
          check_converged(i, solve(a, vectors != nullptr, output<Real<T>>(launch, 0) + i * rows_));
        },
        kEffort * columns_);
  }

 private:
  static constexpr int64_t kEffort = 8;

  /// LAPACK's own query for the workspace rounds a large size down to a float.
  int solve(T* a, bool with_vectors, Real<T>* values) const {
    const int64_t n = rows_;
    const int64_t square = with_vectors ? area() : 0;
    const int64_t count = (kIsComplex<T> ? 1 : 2) * square + 70 * n + 1;
    const auto work = std::make_unique_for_overwrite<T[]>(count);
    std::vector<int> integers(5 * n + 3);
    const auto run = [&](auto... reals) {
      return KEYRAIL_ROUTINE(T, LAPACKE_, syevd_work, heevd_work)(
          LAPACK_COL_MAJOR, with_vectors ? 'V' : 'N', triangle_, rows_, a, rows_, values,
          work.get(), count, reals..., integers.data(), std::ssize(integers));
    };
    if constexpr (kIsComplex<T>) {
      std::vector<Real<T>> reals(2 * square + 5 * n + 1);
      return run(reals.data(), std::ssize(reals));
    } else {
      return run();
    }
  }

  char triangle_;
  Region scratch_;
};

/// (self) -> values[, vectors]
template <class T>
class Eig final : public MatrixKernel {
 public:
  explicit Eig(const sdk::Call& call) : MatrixKernel(call), scratch_(reserve_each<T>(area())) {}

  void launch(sdk::Launch launch) override {
    T* all = input_.to(scratch_.in<T>(launch), launch);
    auto* vectors = output<Complex>(launch, 1);
    for_each_matrix(
        [&](int64_t i) {
          check_finite(i, all + i * area(), area());
          check_converged(i, solve(all + i * area(), output<Complex>(launch, 0) + i * rows_,
                                   vectors != nullptr ? vectors + i * area() : nullptr));
        },
        kEffort * columns_);
  }

 private:
  using Complex = std::complex<Real<T>>;
  static constexpr int64_t kEffort = 32;

  int solve(T* a, Complex* values, Complex* vectors) const {
    const char job = vectors != nullptr ? 'V' : 'N';
    const int n = rows_;
    if constexpr (kIsComplex<T>) {
      return KEYRAIL_LAPACKE(T, geev)(LAPACK_COL_MAJOR, 'N', job, n, a, n, values, nullptr, 1,
                                      vectors, n);
    } else {
      std::vector<T> parts(2 * int64_t{n} + (vectors != nullptr ? area() : 0));
      T* real = parts.data();
      T* imag = real + n;
      const T* packed = imag + n;
      const int info = KEYRAIL_LAPACKE(T, geev)(LAPACK_COL_MAJOR, 'N', job, n, a, n, real, imag,
                                                nullptr, 1, imag + n, n);
      for (int64_t j = 0; j < n; ++j) values[j] = {real[j], imag[j]};
      // Two columns hold the real and imaginary parts of a pair of conjugate vectors.
      for (int64_t j = 0; j < n && vectors != nullptr && info == 0; ++j) {
        const T* first = packed + (imag[j] < 0 ? j - 1 : j) * n;
        for (int64_t k = 0; k < n; ++k)
          *vectors++ = {first[k], imag[j] == 0 ? 0 : imag[j] > 0 ? first[n + k] : -first[n + k]};
      }
      return info;
    }
  }

  Region scratch_;
};

/// (A, full_matrices, driver) -> U, S, Vh, or (A) -> S
template <class T>
class Svd final : public MatrixKernel {
 public:
  explicit Svd(const sdk::Call& call)
      : MatrixKernel(call),
        job_(call.raw().output_count == 1 ? 'N'
             : call.flag(1)               ? 'A'
                                          : 'S'),
        scratch_(reserve_each<T>(area())) {}

  void launch(sdk::Launch launch) override {
    T* all = input_.to(scratch_.in<T>(launch), launch);
    const int64_t left_vectors = job_ == 'A' ? rows_ : shorter();
    const int right_vectors = job_ == 'A' ? columns_ : shorter();
    for_each_matrix(
        [&](int64_t i) {
          check_finite(i, all + i * area(), area());
          T* u = job_ == 'N' ? nullptr : output<T>(launch, 0) + i * rows_ * left_vectors;
          T* vh = job_ == 'N' ? nullptr : output<T>(launch, 2) + i * right_vectors * columns_;
          check_converged(i, KEYRAIL_LAPACKE(T, gesdd)(
                                 LAPACK_COL_MAJOR, job_, rows_, columns_, all + i * area(), rows_,
                                 output<Real<T>>(launch, job_ == 'N' ? 0 : 1) + i * shorter(), u,
                                 rows_, vh, right_vectors));
        },
        kEffort * columns_);
  }

 private:
  static constexpr int64_t kEffort = 16;

  char job_;
  Region scratch_;
};

}  // namespace

sdk::KernelPtr prepare_eigh(const sdk::Call& call) { return make_typed<Eigh>(call); }
sdk::KernelPtr prepare_eig(const sdk::Call& call) { return make_typed<Eig>(call); }
sdk::KernelPtr prepare_svd(const sdk::Call& call) { return make_typed<Svd>(call); }

}  // namespace keyrail::cpu

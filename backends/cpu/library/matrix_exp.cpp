// The exponential of a matrix: Taylor's series for a small multiple of it, squared back up.
#include <array>
#include <limits>

#include "library/library.hpp"
#include "library/matrices.hpp"

namespace keyrail::cpu {
namespace {

/// (self) -> exponential
template <class T>
class MatrixExp final : public MatrixKernel {
 public:
  using MatrixKernel::MatrixKernel;

  void launch(sdk::Launch launch) override {
    T* all = input_.to(output<T>(launch, 0), launch);
    for_each_with_work<T>(
        (kPowers + 1) * area(),
        [&](int64_t i, std::span<T> work) { exponentiate(all + i * area(), work.data()); },
        16 * int64_t{columns_});
  }

 private:
  /// The series is a polynomial in A^4, whose coefficients are polynomials in A.
  static constexpr int kPowers = 4;
  static constexpr int kDegree = sizeof(Real<T>) == sizeof(float) ? 12 : 20;

  /// Up to this norm the rest of the series is below the rounding error.
  static constexpr double kReach = 1.4;

  static constexpr auto kCoefficients = [] {
    std::array<double, kDegree + 1> coefficients{1};
    for (int k = 1; k <= kDegree; ++k) coefficients[k] = coefficients[k - 1] / k;
    return coefficients;
  }();

  double norm_of(const T* a) const {
    double largest = 0;
    for (const T* column = a; column != a + area(); column += rows_) {
      double sum = 0;
#pragma omp simd reduction(+ : sum)
      for (int k = 0; k < rows_; ++k) sum += std::abs(column[k]);
      if (!(sum <= largest) && !std::isnan(largest)) largest = sum;
    }
    return largest;
  }

  void multiply(const T* a, const T* b, T kept, T* product) const {
    const T one = 1;
    KEYRAIL_CBLAS(T, gemm)
    (CblasColMajor, CblasNoTrans, CblasNoTrans, rows_, rows_, rows_, as_factor(one), a, rows_, b,
     rows_, as_factor(kept), product, rows_);
  }

  /// The terms of the degrees `first` to `first + 3`, over A^first, and `last` times A^4.
  void combine(const T* powers, int first, double last, T* sum) const {
    const auto factor = [&](int k) {
      return static_cast<Real<T>>(k < kPowers ? kCoefficients[first + k] : last);
    };
    const int64_t n = area();
    for (int64_t k = 0; k < n; ++k) {
      sum[k] = factor(1) * powers[k] + factor(2) * powers[n + k] + factor(3) * powers[2 * n + k] +
               factor(4) * powers[3 * n + k];
    }
    for (int64_t k = 0; k < n; k += rows_ + 1) sum[k] += factor(0);
  }

  void exponentiate(T* a, T* powers) const {
    const int64_t n = area();
    if (n == 1) return void(*a = std::exp(*a));
    const double norm = norm_of(a);
    if (!std::isfinite(norm))
      return void(std::fill_n(a, n, std::numeric_limits<Real<T>>::quiet_NaN()));
    const int squarings = norm > kReach ? std::ilogb(norm / kReach) + 1 : 0;
    const auto shrink = static_cast<Real<T>>(std::ldexp(1.0, -squarings));
    std::transform(a, a + n, powers, [&](T x) { return x * shrink; });
    for (int k = 1; k < kPowers; ++k) multiply(powers + (k - 1) * n, powers, 0, powers + k * n);

    T* current = a;
    T* next = powers + kPowers * n;
    combine(powers, kDegree - kPowers, kCoefficients[kDegree], current);
    for (int first = kDegree - 2 * kPowers; first >= 0; first -= kPowers) {
      combine(powers, first, 0, next);
      multiply(current, powers + (kPowers - 1) * n, 1, next);
      std::swap(current, next);
    }
    for (int k = 0; k < squarings; ++k, std::swap(current, next))
      multiply(current, current, 0, next);
    if (current != a) std::copy_n(current, n, a);
  }
};

}  // namespace

sdk::KernelPtr prepare_matrix_exp(const sdk::Call& call) { return make_typed<MatrixExp>(call); }

}  // namespace keyrail::cpu

#include <keyrail/keyrail.hpp>
#include <numbers>
#include <random>

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"

namespace keyrail {
namespace {

/// By the definition.
Tensor slow_transform(const Tensor& x, int64_t dim) {
  const int64_t n = x.size(dim);
  const Tensor turns = outer(arange(n), arange(n)).remainder(n).to(float64) / n;
  const Tensor basis = polar(ones_like(turns), -2 * std::numbers::pi * turns);
  return matmul(x.to(complex128).transpose(dim, -1), basis).transpose(dim, -1);
}

TEST(Fourier, AnyLengthInAnyLayout) {
  std::mt19937 random(0);
  const auto pick = [&](std::initializer_list<int64_t> sizes) {
    return sizes.begin()[random() % sizes.size()];
  };
  for (int round = 0; round < 200 && !HasFailure(); ++round) {
    const DType dtype = round % 2 == 0 ? float32 : float64;
    Dims sizes = {pick({1, 2, 3, 17}), pick({1, 5, 16, 40}), pick({1, 2, 9, 32})};
    const int64_t dim = pick({0, 1, 2});
    const int64_t n = sizes[dim] = pick({1, 2, 3, 8, 15, 64, 97, 211});
    const auto arranged = [&](DType wanted) {
      if (round % 3 == 0) return randn(sizes, wanted);
      if (round % 3 == 1) return randn(join(sizes, 2), wanted).select(-1, 0);
      return randn({sizes[2], sizes[0], sizes[1]}, wanted).permute({1, 2, 0});
    };
    const double tolerance = dtype == float32 ? 1e-4 : 1e-12;
    const auto expect_near = [&](const Tensor& actual, const Tensor& expected) {
      EXPECT_TRUE(allclose(actual, expected, tolerance, tolerance))
          << IntList(sizes) << " along " << dim;
    };
    const Tensor z = arranged(complex_dtype(dtype));
    expect_near(z.fft_fft({}, dim), slow_transform(z, dim));
    expect_near(z.fft_fft({}, dim).fft_ifft({}, dim), z);
    const Tensor x = arranged(dtype);
    expect_near(x.fft_rfft({}, dim), slow_transform(x, dim).narrow(dim, 0, n / 2 + 1));
    expect_near(x.fft_rfft({}, dim, "ortho").fft_irfft(n, dim, "ortho"), x);
    expect_near(x.fft_rfftn().fft_irfftn(sizes), x);
    expect_near(z.fft_fft2(), z.fft_fft({}, 1).fft_fft({}, 2));
  }
}

TEST(Fourier, FrequenciesAndShifts) {
  EXPECT_TENSOR(fft_fftfreq(5, 0.1), {0, 2, 4, -4, -2});
  EXPECT_TENSOR(fft_fftfreq(4), {0, 0.25, -0.5, -0.25});
  EXPECT_TENSOR(fft_rfftfreq(4), {0, 0.25, 0.5});
  EXPECT_TENSOR(fft_fftfreq(5, 0.1).fft_fftshift(), {-4, -2, 0, 2, 4});
  EXPECT_TENSOR(arange(5).fft_fftshift().fft_ifftshift(), {0, 1, 2, 3, 4});
}

TEST(Fourier, RefusesBadLengths) {
  EXPECT_REFUSED(ones({4}).fft_fft(0), "fft_fft: cannot transform 0 points");
  EXPECT_REFUSED(ones({1}).fft_irfft(), "cannot transform 0 points");
  EXPECT_REFUSED(ones({4}).fft_fftn({2, 2}), "only 1 dimensions");
  EXPECT_REFUSED(ones({4}).fft_fft({}, 0, "unit"), "'norm' must be");
  EXPECT_REFUSED(ones({4}, complex64).fft_rfft(), "takes float32 and float64");
}

TEST(Fourier, AFewLongLinesGiveWhatTheyDoAmongMany) {
  for (const int64_t points : {4096, 67 * 101, 70 * 130}) {
    for (const auto& [dtype, tolerance] : {std::pair(complex64, 1e-5), {complex128, 1e-13}}) {
      const Tensor many = randn({2 * points, 6}, dtype).slice(0, 0, {}, 2);
      const Tensor few = many.narrow(1, 0, 3);
      const auto gap = [](const Tensor& a, const Tensor& b) {
        return (a - b.narrow(1, 0, 3)).abs().max().item<double>();
      };
      EXPECT_LT(gap(fft_fft(few, {}, 0, "ortho"), fft_fft(many, {}, 0, "ortho")), tolerance)
          << points;
      EXPECT_LT(gap(fft_ifft(few, {}, 0, "ortho"), fft_ifft(many, {}, 0, "ortho")), tolerance)
          << points;
    }
  }
}

}  // namespace
}  // namespace keyrail

#include <complex>
#include <functional>
#include <keyrail/keyrail.hpp>
#include <sstream>

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"
#include "support/opaque_device.hpp"

namespace keyrail {
namespace {

using namespace std::complex_literals;
using Complex = std::complex<double>;

TEST(Complex, PromotesAsPyTorchDoes) {
  EXPECT_EQ(tensor({1.0, 2i}).dtype(), complex64);
  EXPECT_EQ((ones({2}, float64) * 1i).dtype(), complex128);
  EXPECT_EQ((ones({2}, int64) * 1i).dtype(), complex64);
  EXPECT_EQ((ones({2}) + ones({}, complex128)).dtype(), complex64);
  EXPECT_EQ((ones({2}, float64) + ones({2}, complex64)).dtype(), complex128);
  EXPECT_EQ(ones({2}, complex128).abs().dtype(), float64);
  EXPECT_EQ(ones({2}, complex64).var().dtype(), float32);
}

TEST(Complex, NeverLosesAnImaginaryPartUnasked) {
  const Tensor z = tensor({1.0 + 2i});
  EXPECT_EQ(z.item<Complex>(), 1.0 + 2i);
  EXPECT_REFUSED(z.item<double>(), "1+2j is no real number");
  EXPECT_REFUSED(ones({1}).mul_(z), "cannot write complex64");
  EXPECT_REFUSED(ones({1}).fill_(1i), "no real number");
  EXPECT_REFUSED(ones({1}).add(ones({1}), 1i), "'alpha' must be real");
  EXPECT_REFUSED(z.max(), "max: complex numbers have no order");
  EXPECT_REFUSED(z.sort(), "does not take complex numbers");
  EXPECT_REFUSED(z.floor(), "floor: does not take complex numbers");
  EXPECT_REFUSED(z < z, "does not take complex numbers");
  EXPECT_TENSOR(z.to(float32), {1});
}

TEST(Complex, FunctionsFollowTheStandardLibraryOnBothSidesOfTheirCuts) {
  std::vector<Complex> points;
  for (const double x : {-300.0, -2.5, -1.0 - 1e-9, -0.4, -1e-9, 1e-9, 0.3, 0.999, 1.7, 40.0}) {
    for (const double y : {-7.0, -0.6, -1e-10, -0.0, 0.0, 1e-10, 0.8, 1.5})
      points.emplace_back(x, y);
  }
  struct Case {
    const char* name;
    Tensor (*ours)(const Tensor&);
    Complex (*theirs)(const Complex&);
  };
#define BOTH(name) \
  Case { #name, name, std::name<double> }
  for (const Case& each :
       {BOTH(sqrt), BOTH(exp), BOTH(log), BOTH(sin), BOTH(cos), BOTH(tan), BOTH(sinh), BOTH(cosh),
        BOTH(tanh), BOTH(asin), BOTH(acos), BOTH(atan), BOTH(asinh), BOTH(acosh), BOTH(atanh)}) {
    const std::vector<Complex> found = each.ours(tensor(points)).to_vector<Complex>();
    for (std::size_t i = 0; i < points.size(); ++i) {
      const Complex expected = each.theirs(points[i]);
      EXPECT_LE(std::abs(found[i] - expected), 1e-13 * std::max(std::abs(expected), 1e-2))
          << each.name << points[i] << " is " << found[i] << ", not " << expected;
    }
  }
#undef BOTH
}

TEST(Complex, SizesDoNotOverflowOnTheWay) {
  const Tensor huge = tensor({3e30 + 4e30i, 3e-30 + 4e-30i});
  EXPECT_TENSOR(huge.abs() / tensor({1e30, 1e-30}), {5, 5});
  EXPECT_TENSOR(huge / huge.conj(), {-0.28 + 0.96i, -0.28 + 0.96i});
  EXPECT_TENSOR(tensor({1e-8i}).log1p().imag() * 1e8, {1});
  EXPECT_TENSOR(tensor({1000.0 + 1i}).tanh(), {1});
  EXPECT_TENSOR(tensor({0i, 0i}).pow(tensor({0i, 2.0 + 1i})), {1, 0});
}

TEST(Complex, PartsAreViews) {
  const Tensor z = zeros({2}, complex64);
  z.imag().fill_(3);
  z.view_as_real()[1][0] = 5;
  EXPECT_TENSOR(z, {3i, 5.0 + 3i});
  EXPECT_TENSOR(z.add_(z.imag()), {3.0 + 3i, 8.0 + 3i});
  EXPECT_EQ(to_string(z.conj()), "tensor([3.-3.j, 8.-3.j])");
  EXPECT_REFUSED(zeros({2, 2}).t().view_as_complex(), "not side by side");
  EXPECT_REFUSED(zeros({3}).slice(0, 1).view_as_complex(), "at even positions");
}

TEST(Complex, AGradientPointsUphill) {
  const Tensor z = tensor({3.0 + 4i}).requires_grad_();
  z.abs().square().sum().backward();
  EXPECT_TENSOR(z.grad(), {6.0 + 8i});
  EXPECT_REFUSED(z.sum().backward(), "a complex output needs a gradient");
}

TEST(Complex, WritesThroughViewsOfTheOtherKindAreDifferentiated) {
  const auto function = [](TensorList x) -> Tensors {
    const Tensor z = x[0].clone();
    const Tensor stale = z.real();
    z.imag().mul_(x[1].select(1, 0));
    z.mul_(2.0 - 1i);
    const Tensor pairs = x[1].clone();
    const Tensor stale_pairs = pairs.view_as_complex();
    pairs.view_as_complex().slice(0, 1).mul_(x[0].slice(0, 1));
    pairs.exp_();
    return {z, stale * 1, pairs, stale_pairs * 1};
  };
  const Tensors inputs = {randn({3}, complex128).requires_grad_(),
                          randn({3, 2}, float64).requires_grad_()};
  EXPECT_NO_THROW(autograd::gradcheck(function, inputs));
  EXPECT_NO_THROW(autograd::gradgradcheck(function, inputs));
}

TEST(Complex, ScalarsChangeUnderOnePlan) {
  const Tensor z = randn({100}, complex64);
  Complex factor;
  const auto eager = [&] { return ((z * factor).exp() + z.conj()).sum().abs(); };
  const auto captured = capture(eager);
  for (int call = 0; call < 4; ++call) {
    factor = {0.1 * call, 0.5 - 0.2 * call};
    EXPECT_TRUE(allclose(captured(), eager()));
  }
  EXPECT_EQ(captured.report().plans, 1);
}

TEST(Complex, RunsOnADeviceWithoutKernels) {
  set_fallback(Fallback::kAllow);
  const Tensor z = tensor({{1.0 + 1i, 2i}, {3.0, -1i}}, {}, test::opaque_device());
  EXPECT_TENSOR(z.t().mul(z)[0], {2i, 6i});
  EXPECT_TENSOR(mm(z, z)[0], {8i, 2i});
  EXPECT_TENSOR(linalg_det(z), 1.0 - 7i);
}

TEST(Complex, NormalNumbersHaveUnitVariance) {
  manual_seed(3);
  const Tensor z = randn({40000}, complex64);
  EXPECT_NEAR(z.real().var().item<double>(), 0.5, 0.02);
  EXPECT_NEAR(z.var().item<double>(), 1, 0.03);
}

TEST(Complex, RangesStepInBothParts) {
  using C = std::complex<double>;
  EXPECT_TENSOR(view_as_real(arange(C(0, 1), C(2, 5), C(1, 2))).flatten(), {0, 1, 1, 3});
  EXPECT_TENSOR(view_as_real(arange(2, complex64)).flatten(), {0, 0, 1, 0});
  EXPECT_THROW(arange(0, C(3, 6), C(1, 1)), ValueError);
  EXPECT_THROW(arange(0, C(3, 1), 1), ValueError);
  EXPECT_THROW(arange(0, 0, C(0, 0)), ValueError);
}

TEST(Complex, DropoutKeepsOrDropsBothParts) {
  manual_seed(1);
  const Tensor z = dropout(complex(ones({64}), ones({64})), 0.5, true);
  EXPECT_TRUE(equal(z.real(), z.imag()));
  EXPECT_TENSOR(stack({z.real().min(), z.real().max()}), {0, 2});
}

TEST(Complex, IsFiniteEvenIfItsModulusIsNot) {
  EXPECT_FALSE(complex(tensor({3e38}), tensor({3e38})).isinf().item<bool>());
}

}  // namespace
}  // namespace keyrail

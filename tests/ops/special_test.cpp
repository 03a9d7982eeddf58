// Special functions where their formulas change, cancel or overflow. The values are mpmath's.
#include <array>
#include <cmath>
#include <keyrail/autograd/autograd.hpp>
#include <keyrail/ops/formula_terms.hpp>

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"

namespace keyrail {
namespace {

using Unary = Tensor (*)(const Tensor&);
using Binary = Tensor (*)(const Tensor&, const Tensor&);

constexpr DType kPrecisions[] = {float32, float64};

void expect_near(const Tensor& actual, double expected, double units) {
  const double unit = actual.dtype() == float64 ? 0x1p-52 : 0x1p-23;
  EXPECT_NEAR(actual.item<double>(), expected, std::abs(expected) * units * unit) << actual.dtype();
}

/// Each row holds the arguments and then the result.
void expect_values(Unary function, const std::vector<std::array<double, 2>>& rows,
                   double units = 4) {
  for (const DType dtype : kPrecisions) {
    for (const auto& [x, y] : rows) expect_near(function(full({}, x, dtype)), y, units);
  }
}

void expect_values(Binary function, const std::vector<std::array<double, 3>>& rows, double units) {
  for (const DType dtype : kPrecisions) {
    for (const auto& [a, b, y] : rows)
      expect_near(function(full({}, a, dtype), full({}, b, dtype)), y, units);
  }
}

template <int kOrder>
Tensor polygamma_of(const Tensor& x) {
  return polygamma(kOrder, x);
}

TEST(Special, ErrorFunctionsHoldInTheirTails) {
  expect_values(special_erfcx, {{-9.125, 2.902895922731152e+36},
                                {-0.5, 1.952360489182557},
                                {0.25, 0.7703465477309968},
                                {3, 0.17900115118138996},
                                {0x1p20, 5.380531154131887e-07}});
  expect_values(erfinv, {{0x1p-100, 6.991097746438969e-31},
                         {-0.5, -0.4769362762044699},
                         {0.96875, 1.523019401996956},
                         {0x1.fffffep-1, 3.832506856900711}});
  expect_values(special_ndtri, {{0x1p-120, -12.626696560491395},
                                {0x1p-30, -6.009353565530744},
                                {0.125, -1.150349380376008},
                                {0x1.00001p-1, 1.1952535031469333e-06},
                                {0x1.fffp-1, 3.668329285121323}});
  expect_values(special_log_ndtr, {{-0x1p20, -549755813902.7819},
                                   {-20, -203.91715537109727},
                                   {-1, -1.8410216450092636},
                                   {0.5, -0.3689464152886564},
                                   {11.375, -2.7851429007937067e-30}});
}

TEST(Special, BesselFunctionsHoldInBothRanges) {
  expect_values(i0, {{0.5, 1.0634833707413236},
                     {-7.875, 380.41638669723227},
                     {8, 427.5641157218048},
                     {91, 1.3892714060989622e+38}});
  expect_values(special_i1, {{0x1p-60, 4.336808689942018e-19},
                             {-7.875, -355.3713613782626},
                             {8, 399.8731367825601},
                             {-91, -1.3816168414593216e+38}});
  expect_values(
      special_i0e,
      {{-3, 0.2430003541618254}, {12, 0.11642622121344044}, {0x1p80, 3.6283589033831295e-13}});
  expect_values(
      special_i1e,
      {{-3, -0.19682671329730086}, {12, 0.11146429929018098}, {0x1p80, 3.6283589033831295e-13}});
}

TEST(Special, GammaFunctionsHoldAtRootsAndBesidePoles) {
  expect_values(lgamma, {{0x1p-100, 69.31471805599453},
                         {0x1.00001p0, -5.504750066148867e-07},
                         {0x1.ffffp0, -6.451101907750592e-06},
                         {-0x1.80002p1, 10.684884989164198},
                         {-20.25, -41.60096191534053}});
  expect_values(digamma, {{0x1p-40, -1099511627776.5771},
                          {0x1.762d86p0, -1.203605254910667e-08},
                          {3, 0.9227843350984671},
                          {0x1p50, 34.657359027997266},
                          {-0x1.80002p1, 262145.25610620127},
                          {-20.125, 10.611077432912593}});
  expect_values(polygamma_of<1>, {{0x1p-30, 1.152921504606847e+18},
                                  {1, 1.6449340668482264},
                                  {0x1p100, 7.888609052210118e-31},
                                  {-100.25, 19.729283325349364}});
  expect_values(polygamma_of<2>, {{0.5, -16.82879664423432},
                                  {0x1p40, -8.2718061255378e-25},
                                  {-0x1p-20, 2.305843009213694e+18},
                                  {-7.75, -124.03974558822776}});
  expect_values(polygamma_of<40>, {{4, -1.6874527830517943e+23}, {30, -3.042973522079723e-13}}, 40);
  expect_values(special_zeta,
                {{2, 1, 1.6449340668482264},
                 {0x1.0001p0, 3, 65535.07722206425},
                 {3.5, 0.125, 1448.9224454756913},
                 {30, 2, 9.313274324196682e-10},
                 {2, 0x1p40, 9.094947017733418e-13},
                 {3, -4.25, -61.99063218366379}},
                4);
}

TEST(Special, IncompleteGammaHoldsForEveryMethod) {
  expect_values(igamma,
                {{0.5, 0x1p-40, 1.0761062308265404e-06},
                 {3, 1, 0.08030139707139419},
                 {20, 19, 0.4393926106084916},
                 {2, 6, 0.9826487347633355},
                 {30, 25, 0.18210391597745512},
                 {4096, 4000, 0.06594852822202155},
                 {64, 16, 1.360134316631902e-19}},
                100);
  expect_values(igammac,
                {{0x1p-30, 0.5, 5.213297857431621e-10},
                 {0.125, 1.125, 0.025367388598510957},
                 {3, 1, 0.9196986029286058},
                 {24, 24, 0.472849720547744},
                 {2, 60, 5.341471565244877e-25},
                 {30, 40, 0.043228682151735566},
                 {0x1p20, 1050624, 0.022802831737478893}},
                100);
  expect_values(_standard_gamma_grad,
                {{0x1p-7, 0x1p-60, 4.5546226080239714e-15},
                 {0.5, 2, 2.511889376362068},
                 {3, 1, 0.5787730491540525},
                 {3, 7, 1.5664583693744545},
                 {30, 25, 0.9166815997356572},
                 {4096, 4200, 1.0126304113507238}},
                30);
}

TEST(Special, AgreeWithTheCLibrary) {
  for (int step = -288; step <= 288; ++step) {
    const double x = step / 32.0;
    expect_values(erfc, {{x, std::erfc(x)}});
    expect_values(exp2, {{x * 13, std::exp2(x * 13)}}, 2);
    expect_values(lgamma, {{x + 9.5, std::lgamma(x + 9.5)}});
  }
  expect_near(erfc(full({}, 26.25, float64)), std::erfc(26.25), 4);
}

TEST(Special, TakeTheirLimits) {
  const Tensor x = tensor({-kInfinity, -1.0, 0.0, 1.0, kInfinity, kNotANumber});
  EXPECT_TENSOR(x.erfc(), {2.0, 1.8427008, 1.0, 0.1572992, 0.0, kNotANumber});
  EXPECT_TENSOR(x.erfinv(), {kNotANumber, -kInfinity, 0.0, kInfinity, kNotANumber, kNotANumber});
  EXPECT_TENSOR(x.lgamma(), {kInfinity, kInfinity, kInfinity, 0.0, kInfinity, kNotANumber});
  EXPECT_TENSOR(x.digamma(),
                {kNotANumber, kNotANumber, -kInfinity, -0.5772157, kInfinity, kNotANumber});
  EXPECT_TENSOR(x.i0(), {kInfinity, 1.2660659, 1.0, 1.2660659, kInfinity, kNotANumber});
  EXPECT_TENSOR(igamma(ones({}), x), {kNotANumber, kNotANumber, 0.0, 0.6321206, 1.0, kNotANumber});
  EXPECT_TENSOR(logaddexp(x, x), {-kInfinity, kLn2 - 1, kLn2, kLn2 + 1, kInfinity, kNotANumber});
  EXPECT_TENSOR(polygamma(101, ones({})), kInfinity);
  EXPECT_TENSOR(xlogy(0, x), {0.0, 0.0, 0.0, 0.0, 0.0, kNotANumber});
  EXPECT_TENSOR(special_zeta(x, 1),
                {kNotANumber, kNotANumber, kNotANumber, kInfinity, 1.0, kNotANumber});
}

TEST(Elementary, PowersOfTwoAndTheirPartsAreExact) {
  for (int n = -149; n < 128; ++n) {
    const Tensor power = full({}, n, float32).exp2();
    EXPECT_EQ(power.item<float>(), std::ldexp(1.0F, n));
    const auto [mantissa, exponent] = (-power).frexp();
    EXPECT_EQ(mantissa.item<float>(), -0.5);
    EXPECT_EQ(exponent.item<int>(), n + 1);
  }
  for (const double scale : {0x1p-120, 1.0, 0x1p120})
    expect_values(hypot, {{3 * scale, -4 * scale, 5 * scale}}, 0);
}

TEST(Elementary, NextafterStepsInEachDtype) {
  const struct {
    DType dtype;
    double least, step, most;
  } formats[] = {{float16, 0x1p-24, 0x1p-10, 65504},
                 {bfloat16, 0x1p-133, 0x1p-7, 0x1.fep127},
                 {float32, 0x1p-149, 0x1p-23, 0x1.fffffep127},
                 {float64, 0x1p-1074, 0x1p-52, 0x1.fffffffffffffp1023}};
  for (const auto& [dtype, least, step, most] : formats) {
    const Tensor from = tensor({0.0, least, 1.0, -1.0, kInfinity, most, 2.0}, dtype);
    const Tensor to = tensor({-1.0, 1.0, 2.0, 0.0, 0.0, kInfinity, 2.0}, dtype);
    const Tensor next =
        tensor({-least, 2 * least, 1 + step, step / 2 - 1, most, kInfinity, 2.0}, dtype);
    EXPECT_TRUE(equal(nextafter(from, to), next)) << dtype;
  }
}

Tensor slope_of(const Tensor& y, const Tensor& x) {
  return autograd::grad({y.sum()}, {x}, {.create_graph = true})[0];
}

TEST(Special, DerivativesHoldWhereQuotientsWouldNot) {
  const Tensor zero = zeros({}).requires_grad_();
  EXPECT_TENSOR(slope_of(slope_of(zero.sinc(), zero), zero), -3.2898681);
  EXPECT_TENSOR(slope_of(zero.special_i1(), zero), 0.5);
  const Tensor far = full({}, -1e4).requires_grad_();
  EXPECT_TENSOR(slope_of(far.special_log_ndtr(), far), 1e4);
  const Tensor pair = tensor({kNotANumber, 1.0}).requires_grad_();
  EXPECT_TENSOR(slope_of(fmax(pair, pair.detach().flip(0)), pair), {0, 1});
}

TEST(Special, IncompleteGammaHasASlopeByItsShape) {
  const Tensor a = tensor({0.5, 4.0, 50.0}, float64).requires_grad_();
  const Tensor x = tensor({2.0, 3.0, 45.0}, float64);
  const Tensor rise = igamma(a + 1e-6, x) - igamma(a - 1e-6, x);
  EXPECT_TRUE(allclose(slope_of(igamma(a, x), a), rise / 2e-6, 1e-6));
  EXPECT_TRUE(allclose(slope_of(igammac(a, x), a), rise / -2e-6, 1e-6));
  EXPECT_REFUSED(slope_of(special_zeta(a, x), a), "no derivative by 'self'");
}

TEST(FakeQuantization, RoundsClampsAndPassesGradientsInside) {
  const Tensor x = tensor({-1.0, 0.125, 0.375, 0.6, 9.0}).requires_grad_();
  const Tensor y = fake_quantize_per_tensor_affine(x, 0.25, 1, 0, 5);
  EXPECT_TENSOR(y, {-0.25, 0.0, 0.5, 0.5, 1.0});
  EXPECT_TENSOR(slope_of(y, x), {0, 1, 1, 1, 0});
  const Tensor rows = tensor({{0.3, 2.6}, {0.3, 2.6}});
  const Tensor scales = tensor({0.25, 1.0});
  EXPECT_TENSOR(fake_quantize_per_channel_affine(rows, scales, tensor({1, 0}, int32), 0, 0, 5),
                {{0.25, 1.0}, {0.0, 3.0}});
  EXPECT_REFUSED(fake_quantize_per_channel_affine(rows, scales, tensor({1, 9}, int32), 0, 0, 5),
                 "fake_quantize_per_channel_affine: the zero point 9");
  EXPECT_REFUSED(fake_quantize_per_tensor_affine(x, 1, 0, 3, 2), "'quant_min' is 3");
}

TEST(Hypot, HasAGradientNearTheLargestFloat) {
  const Tensor x = tensor({3e37}).requires_grad_();
  (hypot(x, tensor({4e37})) * 100).sum().backward();
  EXPECT_TENSOR(x.grad(), {60});
}

}  // namespace
}  // namespace keyrail

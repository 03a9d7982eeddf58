#include <cmath>

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"

namespace keyrail {
namespace {

/// Numbers of every size and both signs, and those beside 1 and beside overflow.
std::vector<double> far_and_wide() {
  std::vector<double> values{0, 1, 1 - 0x1p-20, 1 + 0x1p-20, 89.4, 710.4, INFINITY, NAN};
  for (int power = -250; power < 250; ++power) values.push_back(std::pow(1.41, power));
  for (const double value : std::vector(values)) values.push_back(-value);
  return values;
}

TEST(Elementwise, InverseAndHyperbolicFunctionsHoldOverTheWholeRange) {
  struct Function {
    Tensor (*ours)(const Tensor&);
    double (*exact)(double);
  };
  const Function functions[] = {{asin, std::asin},  {acos, std::acos},   {sinh, std::sinh},
                                {cosh, std::cosh},  {asinh, std::asinh}, {acosh, std::acosh},
                                {atanh, std::atanh}};
  for (const DType dtype : {float32, float64}) {
    const Tensor x = tensor(far_and_wide(), dtype);
    for (const Function& function : functions) {
      std::vector<double> expected = x.to_vector<double>();
      for (double& value : expected) value = function.exact(value);
      EXPECT_TRUE(allclose(function.ours(x), tensor(expected, dtype),
                           dtype == float32 ? 1e-6 : 2e-15, 0, true))
          << "function " << &function - functions << " in " << dtype;
    }
  }
}

TEST(Elementwise, Activations) {
  const Tensor x = tensor({-100.0, -1.0, 0.5, 100.0});
  EXPECT_TENSOR(x.elu(2, 3, 0.5), {-6, 6 * std::expm1(-0.5), 1.5, 300});
  EXPECT_TENSOR(x.mish(), {0, -0.3034015, 0.3752452, 100});
  EXPECT_TENSOR(x.hardsigmoid(), {0, 1.0 / 3, 3.5 / 6, 1});
  EXPECT_TENSOR(x.hardswish(), {0, -1.0 / 3, 3.5 / 12, 100});
  EXPECT_TENSOR(x.glu(), {-62.245933, -1});
  EXPECT_TENSOR(x.to(int8).hardtanh(-1.5, 2.5), {-1, -1, 0, 2});
  EXPECT_REFUSED(ones({3}).glu(), "glu: dimension -1 of the shape [3] is odd");
}

TEST(Elementwise, BoundsAndReplacements) {
  const Tensor x = tensor({NAN, INFINITY, -INFINITY, 2.0});
  EXPECT_TENSOR(x.to(float16).nan_to_num(), {0, 65504, -65504, 2});
  EXPECT_TENSOR(x.nan_to_num(INFINITY, -INFINITY, 1), {INFINITY, -INFINITY, 1, 2});
  EXPECT_EQ(x.to(float64).nan_to_num()[1].item<double>(), std::numeric_limits<double>::max());
  EXPECT_TENSOR(x.clamp(tensor({0, 0, 0, 5}), tensor(3)), {NAN, 3, 0, 3});
  EXPECT_TENSOR(x.sign(), {0, 1, -1, 1});
}

TEST(Elementwise, IntegerPowersWrapExactly) {
  for (const int64_t exponent : {int64_t{5}, int64_t{16}, int64_t{77}, INT64_MAX}) {
    std::vector<int64_t> expected;
    for (int64_t base = -4; base < 6; ++base) {
      std::uint64_t power = 1;
      for (int bit = 62; bit >= 0; --bit) power *= power * ((exponent >> bit & 1) != 0 ? base : 1);
      expected.push_back(static_cast<int64_t>(power));
    }
    EXPECT_EQ(arange(-4, 6).pow(exponent).to_vector<int64_t>(), expected);
    EXPECT_EQ(arange(-4, 6).pow(full({10}, exponent)).to_vector<int64_t>(), expected);
  }
}

TEST(Elementwise, WholeFloatPowersAreExact) {
  const Tensor bases = arange(1, 30).unsqueeze(1);
  EXPECT_TRUE(equal(bases.to(float32).pow(arange(5.0)), bases.pow(arange(5)).to(float32)));
}

TEST(Elementwise, TruncatedDivisionOfHalvesStartsFromTheirQuotient) {
  const Tensor a = tensor({251}, bfloat16);
  EXPECT_TENSOR(a.div(tensor({2.28125}, bfloat16), "trunc"), {110});
  EXPECT_TENSOR(a.div(tensor({2.328125}, bfloat16), "trunc"), {108});  // from 107.8
}

TEST(Elementwise, NumbersAsOperands) {
  const Tensor x = tensor({12, -7});
  EXPECT_TENSOR(x & 10, {8, 8});
  EXPECT_TENSOR(x | 3, {15, -5});
  EXPECT_TENSOR(x ^ 5, {9, -4});
  EXPECT_TENSOR(x ^ x.flip(0), {-11, -11});
  EXPECT_TENSOR(x.fmod(5), {2, -2});
  EXPECT_TENSOR(x.div(5, "floor"), {2, -2});
  EXPECT_TENSOR(x.fill(tensor(2.9)), {2, 2});
  EXPECT_TENSOR(x.fill_(x[1]), {-7, -7});
}

TEST(Creation, IntegerRangesDropTheFractionsOfTheirArguments) {
  EXPECT_TENSOR(arange(0.5, 5, 1.5, int64), {0, 1, 2});
  EXPECT_TENSOR(arange(-1.5, 2.5, 1, int32), {-1, 0, 1, 2});
  EXPECT_TENSOR(linspace(-2.5, 4.3, 6, int64), {-2, 0, 0, 1, 2, 4});
  EXPECT_EQ(linspace(0.1, 0.7, 8, float64)[-1].item<double>(), 0.7);
}

}  // namespace
}  // namespace keyrail

// Each distribution's moments and shape. The bounds are about five standard errors wide.
#include <cmath>
#include <keyrail/autograd/autograd.hpp>
#include <keyrail/ops/formula_terms.hpp>

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"

namespace keyrail {
namespace {

constexpr int64_t kCount = 100000;

class Distribution : public testing::TestWithParam<DType> {
 protected:
  void SetUp() override { manual_seed(5); }
  static Tensor filled(double value = 0) { return full(kCount, value, GetParam()); }
};

INSTANTIATE_TEST_SUITE_P(In, Distribution, testing::Values(float32, float64),
                         [](const auto& each) { return std::string(to_string(each.param)); });

void expect_mean(const Tensor& values, double expected) {
  const auto [deviation, mean] = values.to(float64).std_mean();
  EXPECT_NEAR(mean.item<double>(), expected, 5 * deviation.item<double>() / std::sqrt(kCount));
}

void expect_moments(const Tensor& draws, double mean, double variance) {
  expect_mean(draws, mean);
  expect_mean((draws.to(float64) - mean).square(), variance);
}

/// Kolmogorov and Smirnov's test. `share_up_to` is the distribution function.
void expect_distribution(const Tensor& draws, auto share_up_to) {
  const auto [values, unused, counts] = _unique2(draws.to(float64), true, false, true);
  const Tensor seen = counts.cumsum(0).to(float64) / kCount;
  EXPECT_LT((share_up_to(values) - seen).abs().max().template item<double>(),
            2.6 / std::sqrt(kCount));
}

Tensor normal_share(const Tensor& x) { return 0.5 * erfc(x * -kHalfRoot2); }

TEST_P(Distribution, Exponential) {
  for (const double rate : {1e-6, 1.0, 1e6}) {
    const Tensor draws = filled().exponential_(rate);
    expect_moments(draws, 1 / rate, 1 / (rate * rate));
    expect_distribution(draws, [&](const Tensor& x) { return -expm1(x * -rate); });
    EXPECT_GT(draws.min().item<double>(), 0);
  }
}

TEST_P(Distribution, Geometric) {
  for (const double p : {1e-5, 0.3, 0.99}) {
    const Tensor draws = filled().geometric_(p);
    expect_moments(draws, 1 / p, (1 - p) / (p * p));
    expect_distribution(draws, [&](const Tensor& k) { return 1 - pow(1 - p, k); });
  }
}

TEST_P(Distribution, Cauchy) {
  expect_distribution(filled().cauchy_(3, 0.5),
                      [](const Tensor& x) { return atan((x - 3) * 2) / std::numbers::pi + 0.5; });
}

TEST_P(Distribution, LogNormal) {
  expect_moments(filled().log_normal_(0, 0.5), std::exp(0.125), std::exp(0.5) - std::exp(0.25));
  expect_distribution(filled().log_normal_(-4, 9),
                      [](const Tensor& x) { return normal_share((x.log() + 4) / 9); });
}

TEST_P(Distribution, NormalWithParametersByElement) {
  const Tensor mean = filled().uniform_(-9, 9);
  const Tensor deviation = filled().uniform_(0.1, 5);
  for (const Tensor& standard :
       {(normal(mean, deviation) - mean) / deviation, (normal(mean, 3.0) - mean) / 3,
        (normal(2.0, deviation) - 2) / deviation}) {
    expect_moments(standard, 0, 1);
    expect_distribution(standard, normal_share);
  }
}

TEST_P(Distribution, Gamma) {
  for (const double shape : {0.1, 0.9, 1.0, 4.5, 1e3, 1e7}) {
    const Tensor draws = _standard_gamma(filled(shape));
    expect_moments(draws, shape, shape);
    expect_distribution(draws, [&](const Tensor& x) { return igamma(full_like(x, shape), x); });
  }
  EXPECT_GT(_standard_gamma(filled(1e-6)).min().item<double>(), 0);
}

// The mean is the shape, and the mean square is shape (shape + 1).
TEST_P(Distribution, GammaHasUnbiasedGradients) {
  for (const double value : {0.3, 5.0, 200.0}) {
    const Tensor shape = filled(value).requires_grad_();
    expect_mean(autograd::grad({_standard_gamma(shape).sum()}, {shape})[0], 1);
    expect_mean(autograd::grad({_standard_gamma(shape).square().sum()}, {shape})[0], 2 * value + 1);
  }
}

TEST_P(Distribution, Poisson) {
  for (const double rate : {0.01, 1.0, 9.9, 10.0, 37.5, 1e4, 5e6}) {
    const Tensor draws = poisson(filled(rate));
    expect_moments(draws, rate, rate);
    expect_distribution(draws, [&](const Tensor& k) { return igammac(k + 1, full_like(k, rate)); });
  }
  EXPECT_EQ(poisson(filled(0)).max().item<double>(), 0);
}

TEST_P(Distribution, BernoulliWithProbabilitiesByElement) {
  const Tensor draws =
      empty({kCount, 4}, int64).bernoulli_(tensor({0.0, 0.01, 0.7, 1.0}, GetParam()));
  for (const auto& [column, p] : {std::pair(0, 0.0), {1, 0.01}, {2, 0.7}, {3, 1.0}})
    expect_mean(draws.select(1, column), p);
}

TEST_P(Distribution, RreluDrawsASlopeForEachNegativeElement) {
  const Tensor x = filled(-1).requires_grad_();
  const Tensor y = x.rrelu(0.25, 0.75, true);
  expect_distribution(-y.detach(), [](const Tensor& slope) { return 2 * slope - 0.5; });
  EXPECT_TRUE(equal(autograd::grad({y.sum()}, {x})[0], -y));
  EXPECT_TRUE(equal(filled(2).rrelu(0.25, 0.75, true), filled(2)));
}

void expect_uniform(const Tensor& draws, double first, double count) {
  expect_distribution(draws, [&](const Tensor& k) { return (k - first + 1) / count; });
}

TEST(RandomIntegers, AreUniformOverRangesOfEveryWidth) {
  manual_seed(6);
  expect_uniform(empty(kCount, bool_).random_(), 0, 2);
  expect_uniform(empty(kCount, int8).random_(), 0, 128);
  expect_uniform(empty(kCount, int32).random_(), 0, 0x1p31);
  expect_uniform(empty(kCount, int64).random_(), 0, 0x1p63);
  expect_uniform(empty(kCount, bfloat16).random_(), 0, 257);
  expect_uniform(empty(kCount).random_(7), 0, 7);
  expect_uniform(empty(kCount, int16).random_(-5, 6), -5, 11);
  expect_uniform(empty(kCount, int64).random_(3LL << 61), 0, 0x3p61);
  expect_uniform(empty(kCount, int64).random_(INT64_MIN, std::nullopt), -0x1p63, 0x1p64);
}

TEST(RandomIntegers, AreNotRoundedOutOfTheirRange) {
  const Tensor draws = empty(1000, bfloat16).random_(1001, 1016);
  EXPECT_TENSOR(draws.min(), 1004);
  EXPECT_TENSOR(draws.max(), 1012);
  EXPECT_REFUSED(draws.random_(1001, 1004), "holds no integer");
  EXPECT_EQ(empty(1000, uint8).geometric_(1e-9).min().item<int>(), 255);
}

TEST(Distributions, RefuseInvalidParameters) {
  const Tensor x = empty(3);
  EXPECT_REFUSED(x.exponential_(0), "exponential_: 'lambd' must be positive");
  EXPECT_REFUSED(x.cauchy_(0, -1), "'sigma' must be positive");
  EXPECT_REFUSED(x.log_normal_(0, kNotANumber), "'std' must be positive");
  EXPECT_REFUSED(x.geometric_(1), "between 0 and 1");
  EXPECT_REFUSED(x.random_(4, 4), "is empty");
  EXPECT_REFUSED(empty(3, uint8).random_(-1, 4), "does not fit in uint8");
  EXPECT_REFUSED(x.rrelu(0.5, 0.25), "no finite range");
  EXPECT_REFUSED(normal(x, -1.0), "is negative");
  const Tensor bad = tensor({1.0, 0.5, -1.0});
  EXPECT_REFUSED(normal(0.0, bad), "element 2");
  EXPECT_REFUSED(poisson(bad), "poisson: the rate of element 2");
  EXPECT_REFUSED(_standard_gamma(bad), "the shape of element 2");
  EXPECT_REFUSED(x.bernoulli_(bad), "element 2 is no probability");
}

}  // namespace
}  // namespace keyrail

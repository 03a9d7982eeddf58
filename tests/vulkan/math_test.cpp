// The backend's own float32 functions, against the C library's in float64.
#include <gtest/gtest.h>

#include <bit>
#include <cfloat>
#include <cmath>
#include <keyrail/keyrail.hpp>
#include <numbers>
#include <random>

namespace keyrail::test {
namespace {

using Floats = std::vector<float>;

Floats special_values() {
  Floats values;
  for (const float x : {0.F, FLT_MIN, 1e-20F, .5F, 1 - FLT_EPSILON / 2, 1.F, 1 + FLT_EPSILON, 2.F,
                        2.5F, 3.F, 88.72283F, 88.72284F, 16777215.F, 1e30F, FLT_MAX, INFINITY, NAN})
    values.insert(values.end(), {x, -x});
  return values;
}

/// Spread evenly over all bit patterns, but for subnormal ones, which a device may take for zero.
Floats whole_range(std::uint32_t stride) {
  Floats values;
  for (std::uint64_t bits = 0; bits <= UINT32_MAX; bits += stride) {
    const auto x = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    if (std::fpclassify(x) != FP_SUBNORMAL) values.push_back(x);
  }
  return values;
}

Floats single_arguments() {
  Floats values = whole_range(4099);
  for (const float x : special_values()) values.push_back(x);
  for (int i = 1; i < 20000; ++i) values.push_back(static_cast<float>(i * std::numbers::pi / 2));
  return values;
}

struct Pairs {
  Pairs() {
    for (const float x : special_values()) {
      for (const float y : special_values()) add(x, y);
    }
    const Floats all = whole_range(16411);
    std::mt19937 random(1);
    std::uniform_real_distribution<float> spread(-1, 1);
    for (const float x : all) {
      add(x, all[random() % all.size()]);
      add(x, x * 4 * spread(random));
      // Powers from underflow to overflow, of any base and of one near 1.
      add(x, std::round(100 * spread(random) / std::log(std::abs(x))));
      const float base = 1 + spread(random) / 2;
      add(base, 100 * spread(random) / std::log(base));
    }
  }

  void add(float x, float y) {
    if (std::fpclassify(y) == FP_SUBNORMAL) return;
    first.push_back(x);
    second.push_back(y);
  }

  Floats first;
  Floats second;
};

double error_in_ulps(float actual, double exact) {
  const auto rounded = static_cast<float>(exact);
  if (std::isnan(exact) || std::isnan(actual))
    return std::isnan(exact) && std::isnan(actual) ? 0 : INFINITY;
  if (std::signbit(actual) != std::signbit(exact)) return INFINITY;
  if (actual == rounded || (actual == 0 && std::abs(exact) < FLT_MIN)) return 0;
  return std::abs(actual - exact) / std::ldexp(1.0, std::max(std::ilogb(exact), -126) - 23);
}

Tensor on_vulkan(const Floats& values) { return tensor(values, float32, Device("vulkan")); }

void expect_within(double ulps, const Tensor& result, const Floats& x, const Floats& y,
                   const std::function<double(double, double)>& exact) {
  const Tensor host = result.to(Device("cpu"));
  const float* actual = host.data_ptr<float>();
  double worst = 0;
  std::size_t at = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double error = error_in_ulps(actual[i], exact(x[i], y[i]));
    if (error > worst) std::tie(worst, at) = std::pair(error, i);
  }
  testing::Test::RecordProperty("ulps", std::to_string(worst));
  EXPECT_LE(worst, ulps) << std::setprecision(9) << "at " << x[at] << ", " << y[at] << " it is "
                         << actual[at] << ", not " << exact(x[at], y[at]);
}

#define TEST_UNARY(name, ulps)                                                                    \
  TEST(VulkanMath, name) {                                                                        \
    const Floats x = single_arguments();                                                          \
    expect_within(ulps, name(on_vulkan(x)), x, x, [](double a, double) { return std::name(a); }); \
  }

#define TEST_BINARY(name, ulps)                                        \
  TEST(VulkanMath, name) {                                             \
    const auto [x, y] = Pairs();                                       \
    expect_within(ulps, name(on_vulkan(x), on_vulkan(y)), x, y,        \
                  [](double a, double b) { return std::name(a, b); }); \
  }

TEST_UNARY(sqrt, 4)
TEST_UNARY(exp, 4)
TEST_UNARY(expm1, 4)
TEST_UNARY(log, 4)
TEST_UNARY(log1p, 4)
TEST_UNARY(sin, 4)
TEST_UNARY(cos, 4)
TEST_UNARY(tanh, 4)
TEST_UNARY(erf, 4)
TEST_UNARY(floor, 0)
TEST_UNARY(trunc, 0)
TEST(VulkanMath, div) {
  const auto [x, y] = Pairs();
  expect_within(4, on_vulkan(x) / on_vulkan(y), x, y, std::divides());
}

TEST_BINARY(atan2, 4)
TEST_BINARY(pow, 16)
TEST_BINARY(fmod, 0)

TEST(VulkanMath, SomeFunctionsSeeSubnormalsOnAnyDevice) {
  const Floats x = {FLT_TRUE_MIN, 3e-42F, -1e-39F, 7e-39F, 1.F, -FLT_MAX};
  const Floats y = {1.F, 1e-43F, 3e-40F, FLT_TRUE_MIN, 7e-39F, 3e-42F};
  expect_within(4, log(on_vulkan(x)), x, x, [](double a, double) { return std::log(a); });
  const Tensor rest = fmod(on_vulkan(x), on_vulkan(y)).to(Device("cpu"));
  for (std::size_t i = 0; i < x.size(); ++i)
    EXPECT_EQ(rest.data_ptr<float>()[i], std::fmod(x[i], y[i]));
}

}  // namespace
}  // namespace keyrail::test

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"

namespace keyrail {
namespace {

// Philox 4x32-10 gives 6627e8d5 e169c58d ... for a counter and key of zeros.
TEST(Random, IsPhilox) {
  Generator generator(0);
  EXPECT_EQ(randint(INT64_MAX, {1}, {}, {}, &generator).item<int64_t>(), 0x6627e8d5e169c58d >> 1);
}

TEST(Random, OneSeedGivesOneStreamOnEveryDeviceAndLayout) {
  const auto draw = [](const Tensor& target) {
    Generator generator(42);
    return target.uniform_(0, 1, &generator).to("cpu");
  };
  const Tensor expected = draw(empty({300, 200}));
  EXPECT_TRUE(equal(draw(empty({200, 300}).t()), expected));
  EXPECT_TRUE(equal(draw(empty({300, 200}, float32, "reference")), expected));
}

TEST(Random, ContinuesFromASavedState) {
  manual_seed(3);
  const Tensor first = randn({5});
  const Generator::State state = default_generator().state();
  const Tensor second = randn({5});
  default_generator().set_state(state);
  EXPECT_TRUE(equal(randn({5}), second));
  EXPECT_FALSE(equal(first, second));
}

TEST(Random, HasTheRightMomentsAndRanges) {
  manual_seed(1);
  constexpr int64_t kCount = 200000;
  for (const DType dtype : {float32, float64, float16, bfloat16}) {
    const Tensor uniform = rand(kCount, dtype).to(float64);
    EXPECT_NEAR(uniform.mean().item<double>(), 0.5, 0.005);
    EXPECT_GE(uniform.min().item<double>(), 0);
    EXPECT_LT(uniform.max().item<double>(), 1);
    const Tensor normal = randn(kCount, dtype).to(float64);
    EXPECT_NEAR(normal.mean().item<double>(), 0, 0.01);
    EXPECT_NEAR(normal.var().item<double>(), 1, 0.02);
    EXPECT_NEAR(normal.pow(4).mean().item<double>(), 3, 0.1);
  }
  EXPECT_TRUE(
      allclose(one_hot(randint(-2, 3, kCount) + 2).mean(0, false, float32), full({5}, 0.2), 0.03));
  EXPECT_TRUE(equal(std::get<0>(randperm(1000).sort()), arange(1000)));
  const Tensor dropped = dropout(ones(kCount), 0.25, true);
  EXPECT_NEAR((dropped == 0).mean(float32).item<double>(), 0.25, 0.005);
  EXPECT_TENSOR(dropped.max(), 4.0 / 3);
}

TEST(Random, RefusesImpossibleParameters) {
  EXPECT_REFUSED(empty({1}).uniform_(2, 1), "uniform_: [2, 1) is no finite range");
  EXPECT_REFUSED(empty({1}).normal_(0, -1), "negative");
  EXPECT_REFUSED(dropout(ones({1}), 1.5, true), "1.5 is no probability");
  EXPECT_REFUSED(randint(3, 3, {1}), "must hold from 1");
  EXPECT_REFUSED(randint(300, {1}, int8), "299 does not fit in int8");
  EXPECT_REFUSED(randperm(300, int8), "299 does not fit in int8");
  EXPECT_REFUSED(randn({1}, int64), "takes floating dtypes");
}

}  // namespace
}  // namespace keyrail

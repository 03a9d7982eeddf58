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

/// How often each of 0 to `count` - 1 occurs, as a share.
Tensor shares(const Tensor& values, int64_t count) {
  return one_hot(values.flatten(), count).mean(0, false, float64);
}

TEST(Random, IntegersCoverRangesOfEveryWidth) {
  manual_seed(2);
  for (const int64_t count : {int64_t{6}, int64_t{INT32_MAX} - 1, int64_t{3} << 40}) {
    const Tensor thirds = (randint(-5, count - 5, 60000) + 5).floor_divide(count / 3);
    EXPECT_TRUE(allclose(shares(thirds, 3), full({3}, 1.0 / 3, float64), 0.03)) << count;
  }
}

TEST(Random, PermutationsAreUniformAndTheSameOnEveryDevice) {
  manual_seed(3);
  Tensors codes;
  for (int i = 0; i < 6000; ++i) codes.push_back((randperm(3) * tensor({3, 1, 0})).sum());
  const Tensor expected = tensor({0, 1, 1, 1, 0, 1, 1, 1}, float64) / 6;
  EXPECT_TRUE(allclose(shares(stack(codes), 8), expected, 0.12));
  for (const int64_t n : {0, 1, 2, 3, 17, 700}) {
    Generator first(n);
    Generator second(n);
    const Tensor other = randperm(n, int16, "reference", &second).to("cpu");
    EXPECT_TRUE(equal(randperm(n, int16, "cpu", &first), other)) << n;
  }
}

TEST(Random, DrawsFollowTheirWeights) {
  manual_seed(4);
  const Tensor p = tensor({0.1, 0.0, 0.6, 0.3, 0.0}, float64);
  const Tensor rows = p.expand({30000, 5});
  EXPECT_TRUE(allclose(rows.bernoulli().mean(0), p, 0.05));
  EXPECT_TRUE(allclose(shares((p * 5e38).to(float32).multinomial(30000, true), 5), p, 0.05));
  const Tensor orders = rows.to(float32).multinomial(3);
  EXPECT_TRUE(allclose(shares(orders.select(1, 0), 5), p, 0.05));
  EXPECT_TRUE((std::get<0>(orders.sort()) == tensor({0, 2, 3})).all().item<bool>());
  // The second is 0 if the first is 2 or 3, and 0 then beats the other of them.
  EXPECT_NEAR(shares(orders.select(1, 1), 5)[0].item<double>(), 0.6 / 4 + 0.3 / 7, 0.01);
}

TEST(Random, DropoutReturnsItsMask) {
  const Tensor x = arange(1.0, 1001.0);
  const auto [dropped, mask] = native_dropout(x, 0.5, {});
  EXPECT_TRUE(equal(dropped, 2 * x * mask));
  EXPECT_NEAR(mask.sum().item<double>(), 500, 100);
  const auto [kept, all] = native_dropout(x, 0.5, false);
  EXPECT_TRUE(equal(kept, x) && !kept.is_same(x) && all.all().item<bool>());
}

TEST(Random, RefusesImpossibleParameters) {
  EXPECT_REFUSED(empty({1}).uniform_(2, 1), "uniform_: [2, 1) is no finite range");
  EXPECT_REFUSED(empty({1}).normal_(0, -1), "negative");
  EXPECT_REFUSED(dropout(ones({1}), 1.5, true), "1.5 is no probability");
  EXPECT_REFUSED(randint(3, 3, {1}), "is empty");
  EXPECT_REFUSED(randint(300, {1}, int8), "299 does not fit in int8");
  EXPECT_REFUSED(randperm(300, int8), "299 does not fit in int8");
  EXPECT_REFUSED(tensor({0.5, NAN}).bernoulli(), "bernoulli: element 1 is no probability");
  EXPECT_REFUSED(tensor({1.0, -1.0}).multinomial(1), "a weight is negative");
  EXPECT_REFUSED(zeros({2}).multinomial(1, true), "all the weights of a row are 0");
  EXPECT_REFUSED(ones({2}).multinomial(3), "cannot draw 3 of 2 categories");
  EXPECT_REFUSED(randn({1}, int64), "takes floating dtypes");
}

TEST(Randint, NeverRoundsUpToItsBound) {
  EXPECT_LT(randint(4096, {100000}, float16).max().item<double>(), 4096);
}

}  // namespace
}  // namespace keyrail

// The conformance suite holds backends against each other. These pin what the operators mean.
#include <cmath>

#include "support/expect_tensor.hpp"

namespace keyrail {
namespace {

TEST(Values, Division) {
  const Tensor a = tensor({7, -7, 7, -7});
  const Tensor b = tensor({2, 2, -2, -2});
  for (const DType dtype : {int8, int64, float32}) {
    EXPECT_TENSOR(div(a.to(dtype), b.to(dtype), "floor"), {3, -4, -4, 3});
    EXPECT_TENSOR(div(a.to(dtype), b.to(dtype), "trunc"), {3, -3, -3, 3});
    EXPECT_TENSOR(remainder(a.to(dtype), b.to(dtype)), {1, 1, -1, -1});
    EXPECT_TENSOR(fmod(a.to(dtype), b.to(dtype)), {1, -1, 1, -1});
  }
  EXPECT_TENSOR(tensor({1.0, -1.0, 0.0}).floor_divide(0), {INFINITY, -INFINITY, NAN});
  EXPECT_TENSOR(tensor({1.0}, float64).floor_divide(0.1), {9});
}

TEST(Values, PowersAndRounding) {
  EXPECT_EQ(tensor({3}).pow(39).item<int64_t>(), 4052555153018976267);
  EXPECT_TENSOR(tensor({2, 1, -1, -1}).pow(tensor({-1, -5, -3, -2})), {0, 1, -1, 1});
  EXPECT_TENSOR(pow(2, tensor({0.5, -1.0})), {std::sqrt(2), 0.5});
  EXPECT_TENSOR(tensor({0.5, 1.5, -2.5}).round(), {0, 2, -2});
  EXPECT_TENSOR(tensor({0.5, -1.5}).ceil(), {1, -1});
}

TEST(Values, Activations) {
  const Tensor x = tensor({-1.0, 0.5});
  EXPECT_TENSOR(x.gelu(), {-0.1586553, 0.3457312});
  EXPECT_TENSOR(x.gelu("tanh"), {-0.158808, 0.345714});
  EXPECT_TENSOR(x.silu(), {-0.2689414, 0.3112297});
  EXPECT_TENSOR((x * 200).softplus(), {0, 100});
  EXPECT_TENSOR((x * 200).sigmoid(), {0, 1});
  EXPECT_TENSOR((x * 200).log_sigmoid(), {-200, 0});
  EXPECT_TENSOR(x.log_softmax(0), {-1.7014133, -0.2014133});
}

TEST(Values, Reductions) {
  const Tensor x = tensor({{3.0, 1.0, 3.0}, {0.0, NAN, 5.0}});
  EXPECT_TENSOR(x.argmax(1), {0, 1});
  EXPECT_TENSOR(x[0].var(), 4.0 / 3);
  EXPECT_TENSOR(x[0].std({}, 0), std::sqrt(8.0 / 9));
  EXPECT_TENSOR(x[0].cumprod(0), {3, 3, 9});
  EXPECT_TENSOR(x.argsort(1, true), {{0, 2, 1}, {1, 2, 0}});
  EXPECT_TENSOR(std::get<0>(x[0].topk(2, 0, false)), {1, 3});
  EXPECT_TENSOR(tensor({{1000.0, 1000.0}, {-INFINITY, -INFINITY}}).logsumexp(1),
                {1000 + std::log(2), -INFINITY});
  EXPECT_TENSOR(empty({2, 0}).sum(1), {0, 0});
  EXPECT_TENSOR(empty({0}).prod(), 1);
  EXPECT_TENSOR(empty({0}).mean(), NAN);
}

TEST(Values, IndexingAndJoining) {
  const Tensor x = arange(6).view({2, 3});
  EXPECT_TENSOR(x.gather(1, tensor({{2}, {0}})), {{2}, {3}});
  EXPECT_TENSOR(x.index_add(1, tensor({0, 0}), x.slice(1, 1), 10), {{30, 1, 2}, {93, 4, 5}});
  EXPECT_TENSOR(x.scatter(0, tensor({{1, 0}}), 9), {{0, 9, 2}, {9, 4, 5}});
  EXPECT_TENSOR(x.flip({0, 1}), {{5, 4, 3}, {2, 1, 0}});
  EXPECT_TENSOR(x.triu(1), {{0, 1, 2}, {0, 0, 5}});
  EXPECT_TENSOR(x.constant_pad_nd({1, -1}, 7), {{7, 0, 1}, {7, 3, 4}});
  EXPECT_TENSOR(stack({x[0], x[1]}, 1), {{0, 3}, {1, 4}, {2, 5}});
  EXPECT_TENSOR(arange(5, 0, -2), {5, 3, 1});
  EXPECT_TENSOR(linspace(0, 1, 3), {0, 0.5, 1});
}

TEST(Values, ProductsAndWindows) {
  const Tensor x = arange(9.0).view({1, 3, 3});
  EXPECT_TENSOR(matmul(x, tensor({1.0, 0.0, -1.0})), {{-2, -2, -2}});
  EXPECT_TENSOR(addmm(full({1}, NAN), x[0].slice(0, 0, 1), x[0], 0, 2), {{30, 36, 42}});
  EXPECT_TENSOR(conv2d(x, ones({1, 1, 2, 2}), tensor({0.5}), 2, 1), {{{0.5, 3.5}, {9.5, 24.5}}});
  EXPECT_TENSOR(convolution(tensor({{{1.0, 2.0}}}), ones({1, 1, 3}), {}, 2, 0, 1, true, 1, 1),
                {{{1, 1, 3, 2, 2, 0}}});
  EXPECT_TENSOR(std::get<1>((-x).max_pool2d_with_indices(2, {}, 0, 1, true)), {{{0, 2}, {6, 8}}});
  EXPECT_TENSOR(x.avg_pool2d(2, 2, 1), {{{0, 0.75}, {2.25, 6}}});
  EXPECT_TENSOR(x.avg_pool2d(2, 2, 1, false, false), {{{0, 1.5}, {4.5, 6}}});
  EXPECT_TENSOR(x.adaptive_avg_pool2d({2, 1}), {{{2.5}, {5.5}}});
}

TEST(Values, Attention) {
  const Tensor query = tensor({{0.0}, {std::log(3)}});
  const Tensor key = tensor({{0.0}, {1.0}});
  const Tensor value = tensor({{4.0}, {8.0}});
  EXPECT_TENSOR(scaled_dot_product_attention(query, key, value), {{6}, {7}});
  EXPECT_TENSOR(scaled_dot_product_attention(query, key, value, {}, 0, true), {{4}, {7}});
  EXPECT_TENSOR(
      scaled_dot_product_attention(query, key, value, tensor({{false, false}, {false, true}})),
      {{0}, {8}});
}

TEST(Values, NormsAndLosses) {
  const Tensor x = tensor({{1.0, 10.0}, {3.0, 30.0}});
  const Tensor mean = zeros({2});
  const Tensor variance = ones({2});
  EXPECT_TENSOR(batch_norm(x, tensor({2.0, 1.0}), {}, mean, variance, true, 0.5, 0),
                {{-2, -1}, {2, 1}});
  EXPECT_TENSOR(mean, {1, 10});
  EXPECT_TENSOR(variance, {1.5, 100.5});
  EXPECT_TENSOR(batch_norm(x, {}, ones({2}), mean, full({2}, 4.0), false, 0.5, 0),
                {{1, 1}, {2, 11}});
  EXPECT_TENSOR(layer_norm(x, 2, {}, {}, 0), {{-1, 1}, {-1, 1}});
  EXPECT_TENSOR(nll_loss(x, tensor({0, 1}), tensor({1.0, 3.0})), -91.0 / 4);
  EXPECT_TENSOR(nll_loss(x, tensor({-100, 1})), -30);
  EXPECT_TENSOR(cross_entropy_loss(tensor({{0.0, std::log(3)}}), tensor({1}), {}, Reduction::kMean,
                                   -100, 0.5),
                0.25 * std::log(4) + 0.75 * std::log(4.0 / 3));
  EXPECT_TENSOR(binary_cross_entropy_with_logits(tensor({0.0, 200.0}), tensor({1.0, 0.0}), {}, {},
                                                 Reduction::kNone),
                {std::log(2), 200});
}

TEST(Values, Log2IsExactAtPowersOfTwo) {
  for (const DType dtype : {float32, float64}) {
    for (int power = -126; power < 128; ++power) {
      EXPECT_EQ(tensor(std::ldexp(1.0, power), dtype).log2().item<double>(), power);
    }
  }
  EXPECT_TENSOR(tensor({0.0, -2.0, 3.0, INFINITY}).log2(), {-INFINITY, NAN, 1.5849625, INFINITY});
}

TEST(Values, TopKIsTheStartOfAStableSort) {
  const Tensor x = randint(9, {3, 200, 2}, float32) - 4;
  x[0][7] = NAN;
  x[1] = -INFINITY;
  for (const bool largest : {true, false}) {
    for (const int64_t k : {0, 1, 6, 200}) {
      const Tensor positions = std::get<1>(x.topk(k, 1, largest));
      EXPECT_TRUE(equal(positions, x.argsort(1, largest).narrow(1, 0, k))) << k;
      EXPECT_TRUE(positions.is_contiguous());
    }
  }
}

TEST(Values, FmodIsExactBesideEachMultipleOfTheDivisor) {
  constexpr float kDivisor = 0.3F;
  std::vector<float> values;
  std::vector<float> expected;
  for (int count = 1; count < 100000000; count += count / 100 + 1) {
    const float multiple = count * kDivisor;
    for (const float towards : {0.0F, multiple, INFINITY}) {
      values.push_back(-std::nextafter(multiple, towards));
      expected.push_back(std::fmod(values.back(), kDivisor));
    }
  }
  EXPECT_EQ(tensor(values).fmod(kDivisor).to_vector<float>(), expected);
}

}  // namespace
}  // namespace keyrail

#include <keyrail/keyrail.hpp>
#include <thread>

#include "support/error_message.hpp"

namespace keyrail {
namespace {

TEST(Autocast, NarrowsProductsAndWidensSums) {
  const Tensor x = randn({4, 4});
  for (const DType dtype : {bfloat16, float16}) {
    const AutocastGuard precision(dtype);
    const Tensor y = linear(x, x, x[0]);
    EXPECT_EQ(y.dtype(), dtype);
    EXPECT_EQ(matmul(y, x).relu().dtype(), dtype);
    EXPECT_EQ(conv1d(x, x.unsqueeze(-1)).dtype(), dtype);
    EXPECT_EQ(y.softmax(-1).dtype(), float32);
    EXPECT_EQ(mse_loss(y, x).dtype(), float32);
    EXPECT_EQ(linalg_inv(y).dtype(), float32);
    EXPECT_EQ(linalg_pinv(y).dtype(), float32);
    EXPECT_EQ(mm(x.to(float64), x.to(float64)).dtype(), float64);
    EXPECT_EQ(x.clone().addmm_(x, x).dtype(), float32);
  }
  EXPECT_EQ(mm(x, x).dtype(), float32);
  EXPECT_REFUSED(set_autocast_dtype(float32), "takes bfloat16 or float16");
}

TEST(Autocast, StaysOutOfOtherOperatorsThreadsAndInnerScopes) {
  const Tensor z = randn({8, 8}, complex64);
  const Tensor x = randn({8, 8});
  const Tensor product = mm(z, z);
  const Tensor inverse = linalg_pinv(x);
  const AutocastGuard precision;
  EXPECT_TRUE(equal(mm(z, z), product));
  EXPECT_TRUE(equal(linalg_pinv(x), inverse));
  std::jthread([&] { EXPECT_EQ(mm(x, x).dtype(), float32); }).join();
  const AutocastGuard off(std::nullopt);
  EXPECT_EQ(mm(x, x).dtype(), float32);
}

TEST(Autocast, DerivativesAreThoseOfExplicitConversions) {
  const Tensor x = randn({2, 2, 16, 8}).requires_grad_();
  const Tensor tangent = randn_like(x);
  const auto attend = [](const Tensor& y) { return scaled_dot_product_attention(y, y, y); };
  const auto by_hand = [&](const Tensor& y) {
    return scaled_dot_product_attention(y.to(bfloat16), y.to(bfloat16), y.to(bfloat16))
        .to(float32)
        .exp()
        .sum();
  };
  const auto automatic = [&](const Tensor& y) {
    const AutocastGuard precision;
    return autograd::checkpoint(attend, y).exp().sum();
  };
  EXPECT_TRUE(equal(autograd::grad({automatic(x)}, {x})[0], autograd::grad({by_hand(x)}, {x})[0]));
  EXPECT_TRUE(
      equal(func::jvp(automatic, x, tangent).second, func::jvp(by_hand, x, tangent).second));

  const Tensor loss = matmul(x, x.adjoint()).square().sum();
  const Tensor exact = autograd::grad({loss}, {x}, {.retain_graph = true})[0];
  const AutocastGuard during_backward;
  EXPECT_TRUE(equal(autograd::grad({loss}, {x})[0], exact));
}

// Whole numbers keep the products exact, so that any misplaced element shows.
TEST(Autocast, LargeProductsAndConvolutionsAreExactOnWholeNumbers) {
  const auto whole = [](IntList sizes) { return randint(-1, 2, sizes, float32).requires_grad_(); };
  const Tensors inputs = {whole({70, 48}), whole({90, 48}), whole({90}), whole({2, 16, 9, 9}),
                          whole({24, 16, 3, 3})};
  const auto everything = [&] {
    const Tensor rows = linear(inputs[0], inputs[1], inputs[2]);
    const Tensor scaled = addmm(inputs[2], inputs[0], inputs[1].t(), 2, -1);
    const Tensor image = conv2d(inputs[3], inputs[4], inputs[2].narrow(0, 0, 24), 2, 1);
    Tensors all = autograd::grad({rows.sum() + scaled.relu().sum() / 2 + image.sum()}, inputs);
    all.append({rows, scaled, image});
    return all;
  };
  const Tensors expected = everything();
  const AutocastGuard precision;
  const auto captured = capture(everything);
  for (const Tensors& actual : {everything(), captured(), captured(), captured()}) {
    for (std::size_t i = 0; i < expected.size(); ++i)
      EXPECT_TRUE(equal(actual[i], expected[i])) << i;
  }
}

}  // namespace
}  // namespace keyrail

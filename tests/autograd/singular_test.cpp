// Gradients at zeros, ties and bounds, where random samples never land.
#include <cmath>
#include <keyrail/autograd/autograd.hpp>

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"

namespace keyrail {
namespace {

Tensor leaf(const Literal& values) { return tensor(values, float64).requires_grad_(); }

Tensor slope(const Tensor& y, const Tensor& x, bool again = false) {
  return autograd::grad({y.sum()}, {x}, {.retain_graph = true, .create_graph = again})[0];
}

TEST(SingularPoints, ProductsWithZeros) {
  const Tensor x = leaf({{2, 3, 4}, {2, 0, 4}, {0, 3, 0}});
  const Tensor scattered = ones({3, 1}, float64).scatter_reduce(1, zeros({3, 3}, int64), x, "prod");
  for (const Tensor& y : {x.prod(1), scattered}) {
    EXPECT_TENSOR(slope(y, x), {{12, 8, 6}, {0, 8, 0}, {0, 0, 0}});
    EXPECT_TENSOR(slope(slope(y, x, true), x), {{7, 6, 5}, {4, 6, 2}, {3, 0, 3}});
  }
}

TEST(SingularPoints, TiesShare) {
  const Tensor x = leaf({1, 3, 3});
  EXPECT_TENSOR(slope(x.amax(), x), {0, 0.5, 0.5});
  EXPECT_TENSOR(slope(x.scatter_reduce(0, tensor({1, 1}), x, "amax"), x), {1, 1, 1});
  EXPECT_TENSOR(slope(x.linalg_vector_norm(INFINITY), x), {0, 0.5, 0.5});
  EXPECT_TENSOR(slope(x.clamp(tensor({1, 3, 0}), tensor({2, 3, 2})), x), {0.5, 1, 0});
  const Tensor with_nan = leaf({1, NAN});
  EXPECT_TENSOR(slope(with_nan.max(), with_nan), {0, 1});
}

TEST(SingularPoints, NormsAtZero) {
  const Tensor x = leaf({{0, 0}, {0, 2}});
  for (const double order : {0.5, 1.0, 2.0, 3.0}) {
    const Tensor gradient = slope(x.linalg_vector_norm(order, 1), x, true);
    EXPECT_TENSOR(gradient, {{0, 0}, {0, 1}}) << order;
    EXPECT_TRUE(slope(gradient, x).isfinite().all().item<bool>()) << order;
  }
}

TEST(SingularPoints, SubscriptsThatRepeatOrOverwrite) {
  const Tensor x = leaf({1, 2, 3});
  EXPECT_TENSOR(slope(x.get({tensor({0, 0, -1})}), x), {2, 0, 1});
  const Tensor y = x * 1;
  y.set({tensor({0})}, 5 * x[2]);
  y.set({x == 2}, 0);
  EXPECT_TENSOR(slope(y, x), {0, 0, 6});
  EXPECT_REFUSED(x.resize_({4}), "resize_: cannot resize a tensor that requires grad");
}

}  // namespace
}  // namespace keyrail

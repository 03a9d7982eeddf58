#include <cmath>
#include <keyrail/autograd/autograd.hpp>
#include <thread>

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"

namespace keyrail {
namespace {

using autograd::grad;

Tensor leaf(const Literal& values) { return tensor(values, float32).requires_grad_(); }

TEST(Backward, AccumulatesOverPathsAndPasses) {
  const Tensor x = leaf({1, 2});
  const Tensor y = x * 3;
  (y * y + y).sum().backward();
  EXPECT_TENSOR(x.grad(), {21, 39});
  (x * 2).backward(tensor({1.0, 10.0}));
  EXPECT_TENSOR(x.grad(), {23, 59});
  EXPECT_FALSE(y.grad().defined());
  EXPECT_TRUE(x.is_leaf() && !y.is_leaf());
}

TEST(Backward, GivesEachLeafItsOwnMemoryShapeAndDType) {
  const Tensor a = leaf({1, 2});
  const Tensor b = leaf({1, 2});
  const Tensor c = ones({}, float64).requires_grad_();
  const Tensor seed = ones({2});
  for (int pass = 0; pass < 2; ++pass) (a + b + c).backward(seed);
  EXPECT_TENSOR(a.grad(), {2, 2});
  EXPECT_TENSOR(b.grad(), {2, 2});
  EXPECT_TENSOR(c.grad(), 4);
  EXPECT_EQ(c.grad().dtype(), float64);
  EXPECT_TENSOR(seed, {1, 1});

  const Tensor transposed = ones({3, 2}).t().requires_grad_();
  transposed.sum().backward();
  EXPECT_EQ(transposed.grad().strides(), transposed.strides());
}

TEST(Grad, RunsOnlyWhatLeadsToItsInputs) {
  const Tensor x = leaf(2);
  const Tensor w = leaf(3);
  const Tensor broken = w.exp();
  broken.detach().add_(1);  // its backward would now fail
  const Tensor middle = x * x;
  const Tensors grads = grad({middle * 5 + broken}, {x, middle, x});
  EXPECT_TENSOR(grads[0], 20);
  EXPECT_TENSOR(grads[1], 5);
  EXPECT_TENSOR(grads[2], 20);
  EXPECT_FALSE(x.grad().defined());
  EXPECT_FALSE(grad({x * 2}, {w}, {.allow_unused = true})[0].defined());
  EXPECT_REFUSED(grad({x * 2}, {w}), "grad: the outputs do not depend on input 0");
}

TEST(Grad, DifferentiatesAnyNumberOfTimes) {
  const Tensor x = leaf(0.5);
  Tensor y = x.sin() * x.exp();
  for (int order = 0; order < 4; ++order) y = grad({y}, {x}, {.create_graph = true})[0];
  EXPECT_TENSOR(y, -4 * std::sin(0.5) * std::exp(0.5));
}

TEST(Backward, FreesTheGraphUnlessToldToKeepIt) {
  const Tensor x = leaf(2);
  const Tensor y = x * x;
  y.backward({}, true);
  y.backward();
  EXPECT_TENSOR(x.grad(), 8);
  EXPECT_REFUSED(y.backward(), "backward of mul.Tensor: an earlier backward pass has freed");
}

TEST(Backward, RefusesWhatHasNoGradient) {
  const Tensor x = leaf({1, 2});
  EXPECT_REFUSED(ones({}).backward(), "does not require grad");
  EXPECT_REFUSED((x * 2).backward(), "an output of shape [2] needs a gradient");
  EXPECT_REFUSED((x * 2).backward(ones({3})), "a gradient of shape [3] does not fit");
  EXPECT_REFUSED(arange(2).requires_grad_(), "int64 has no gradients");
  EXPECT_REFUSED((x * 2).requires_grad_(false), "detach it first");
  EXPECT_REFUSED(exp_out(empty({2}), x), "out= cannot be differentiated");
  EXPECT_FALSE((x > 1).requires_grad() || x.argmax().requires_grad() ||
               x.to(int64).requires_grad());
}

TEST(Backward, HoldsAtSingularPoints) {
  const Tensor constant = leaf({3, 3, 3});
  EXPECT_TENSOR(grad({constant.std()}, {constant})[0], {0, 0, 0});
  const Tensor exponent = leaf({1, 1});
  EXPECT_TENSOR(grad({tensor({0.0, 2.0}).pow(exponent).sum()}, {exponent})[0], {0, 1.386294});
  const Tensor x = leaf({0, 2, 2});
  EXPECT_TENSOR(grad({x.pow(0).sum()}, {x})[0], {0, 0, 0});
  EXPECT_TENSOR(grad({x.prod()}, {x})[0], {4, 0, 0});
  EXPECT_TENSOR(grad({x.cumprod(0).sum()}, {x})[0], {7, 0, 0});
  EXPECT_TENSOR(grad({x.max()}, {x})[0], {0, 0.5, 0.5});
  EXPECT_TENSOR(grad({x.abs().sum() + x.relu().sum()}, {x})[0], {0, 2, 2});
  EXPECT_TENSOR(grad({x.clamp(0, 3).sum() + x.clamp_max(2).sum()}, {x})[0], {1, 1, 1});
  EXPECT_TENSOR(grad({atan2(x, x).sum()}, {x})[0], {0, 0, 0});
}

TEST(Backward, SkipsThePaddingRowOfAnEmbedding) {
  const Tensor table = ones({3, 1}).requires_grad_();
  embedding(table, tensor({0, 1, 2, 2}), 1).sum().backward();
  EXPECT_TENSOR(table.grad(), {{1}, {0}, {2}});
}

TEST(GradMode, NestsAndIsPerThread) {
  const Tensor x = leaf(1);
  const NoGradGuard off;
  EXPECT_FALSE((x * 2).requires_grad());
  std::thread([&] { EXPECT_TRUE((x * 2).requires_grad()); }).join();
  const GradModeGuard on(true);
  EXPECT_TRUE((x * 2).requires_grad());
  {
    const InferenceMode inference;
    const GradModeGuard ignored(true);
    EXPECT_FALSE((x * 2).requires_grad());
  }
  EXPECT_TRUE(is_grad_enabled());
}

TEST(Backward, ThreadsShareALeaf) {
  const Tensor x = leaf({1});
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 500; ++i) (x * 2).backward();
      });
    }
  }
  EXPECT_TENSOR(x.grad(), {4000});
}

TEST(Hook, SeesAndReplacesAGradientAndMayThrow) {
  const Tensor x = leaf({1, 2});
  const Tensor y = x * 3;
  bool fails = true;
  autograd::register_hook(y, [&](const Tensor& g) { return fails ? g.view({5}) : g * 10; });
  EXPECT_REFUSED(y.sum().backward({}, true), "backward of mul.Scalar");
  EXPECT_TRUE(is_grad_enabled());
  fails = false;
  y.sum().backward();
  EXPECT_TENSOR(x.grad(), {30, 30});
}

TEST(SetData, MovesALeafWithItsGradient) {
  const Tensor x = leaf({1, 2});
  x.sum().backward();
  x.set_data(x.to(float64));
  x.square().sum().backward();
  EXPECT_EQ(x.grad().dtype(), float64);
  EXPECT_TENSOR(x.grad(), {3, 5});
}

TEST(Options, OwnTheirGradients) {
  const Tensor x = ones({2}).requires_grad_();
  const autograd::Options braced{.grad_outputs = {tensor({3.0, 4.0})}};
  const autograd::Options listed{.grad_outputs = std::vector{ones({2})}};
  EXPECT_TENSOR(autograd::grad({x * 2}, {x}, braced)[0], {6, 8});
  EXPECT_TENSOR(autograd::grad({x * 2}, {x}, listed)[0], {2, 2});
}

}  // namespace
}  // namespace keyrail

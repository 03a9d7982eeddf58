#include <keyrail/autograd/autograd.hpp>
#include <latch>
#include <random>
#include <thread>

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"

namespace keyrail {
namespace {

TEST(InPlace, OnASavedValueIsAnErrorThatNamesTheOperator) {
  const Tensor x = ones({2}).requires_grad_();
  const Tensor y = x.exp();
  y.add_(1);
  EXPECT_REFUSED(y.sum().backward(),
                 "backward of exp: its result (float32[2]) was changed in place");
  const Tensor factor = ones({2});
  const Tensor z = x * factor;
  factor[0].zero_();
  EXPECT_REFUSED(z.sum().backward(), "backward of mul.Tensor: 'other'");
}

TEST(InPlace, OnAValueThatNoGradientNeedsIsFine) {
  const Tensor x = ones({2}).requires_grad_();
  const Tensor y = x * 1;
  const Tensor z = y * full({2}, 3.0);
  y.zero_();
  z.sum().backward();
  EXPECT_TENSOR(x.grad(), {3, 3});
}

TEST(InPlace, OnALeafNeedsGradOff) {
  const Tensor x = ones({2}).requires_grad_();
  EXPECT_REFUSED(x.add_(1), "cannot write in place to a leaf");
  EXPECT_REFUSED(x[0].zero_(), "or to a view of one");
  const Tensor untracked = [&] {
    const NoGradGuard off;
    return x.add_(1).view({2});
  }();
  EXPECT_REFUSED(untracked.mul_(x), "made while grad was off");
  EXPECT_TENSOR(x, {2, 2});
}

TEST(InPlace, ThroughAViewGivesThePlainBaseAndItsOtherViewsAHistory) {
  const Tensor x = tensor({2.0, 3.0}).requires_grad_();
  const Tensor base = ones({2, 2});
  const Tensor column = base.select(1, 1);
  base[0].mul_(x);
  column.square().sum().backward();
  EXPECT_TENSOR(x.grad(), {0, 6});
}

TEST(InPlace, AStaleViewFollowsItsBaseAndItsHookFires) {
  const Tensor x = tensor({1.0, 2.0}).requires_grad_();
  const Tensor base = x * 1;
  const Tensor view = base.slice(0, 1);
  base.mul_(5);
  int fired = 0;
  autograd::register_hook(view, [&](const Tensor& /*grad*/) {
    ++fired;
    return Tensor();
  });
  view.sum().backward();
  EXPECT_EQ(fired, 1);
  EXPECT_TENSOR(x.grad(), {0, 5});
}

TEST(InPlace, AConstantWriteCutsTheGradient) {
  const Tensor x = ones({2}).requires_grad_();
  const Tensor y = x * 1;
  y[0].uniform_();
  y.sum().backward();
  EXPECT_TENSOR(x.grad(), {0, 1});
}

/// Views and writes of a random program, which the same seed repeats.
Tensor random_program(const Tensor& x, unsigned seed) {
  std::mt19937 random(seed);
  Tensors live = {x * 1, ones_like(x)};
  for (int step = 0; step < 12; ++step) {
    const Tensor t = live[random() % live.size()];
    const Tensor other = live[random() % live.size()];
    const int64_t dim = t.dim() > 0 ? random() % t.dim() : 0;
    switch (t.dim() > 0 ? random() % 9 : 4 + random() % 5) {
      case 0: live.push_back(t.transpose(0, dim)); break;
      case 1: live.push_back(t.select(dim, -1)); break;
      case 2: live.push_back(t.slice(dim, 0, {}, 2)); break;
      case 3: live.push_back(t.chunk(2, dim).back()); break;
      case 4: live.push_back(t.clone()); break;
      case 5: t.sin_(); break;
      case 6: t.mul_(other.mean()); break;
      case 7: t.add_(other.expand(join(2, other.sizes())).sum() / 16); break;
      default: t.copy_(other.clone().cos().mean());
    }
  }
  Tensor total = x.sum();
  for (const Tensor& t : live) total = total + (t * 0.7).sin().sum();
  return total;
}

TEST(InPlace, RandomProgramsMatchFiniteDifferencesToSecondOrder) {
  constexpr double kStep = 1e-6;
  for (unsigned seed = 0; seed < 400; ++seed) {
    manual_seed(seed);
    const Tensor point = rand({3, 2, 2}, float64).transpose(0, seed % 3);
    const Tensor direction = rand_like(point);
    const auto derivatives_at = [&](double distance) {
      const Tensor x = (point + distance * direction).requires_grad_();
      Tensors values = {random_program(x, seed)};
      for (int order = 0; order < 2; ++order) {
        const Tensor y = values.back() + 0 * x.square().sum();
        values.push_back((autograd::grad({y}, {x}, {.create_graph = true})[0] * direction).sum());
      }
      return stack(values).detach();
    };
    const Tensor slopes = (derivatives_at(kStep) - derivatives_at(-kStep)) / (2 * kStep);
    ASSERT_TRUE(allclose(derivatives_at(0).slice(0, 1), slopes.slice(0, 0, 2), 1e-6, 1e-6))
        << "seed " << seed;
  }
}

TEST(InPlace, ThroughAViewMadeWithGradOffIsRefusedAsItsBaseWouldMissTheGradient) {
  const Tensor x = ones({2}).requires_grad_();
  const Tensor base = zeros({2, 2});
  const auto [view, looked_up] = [&] {
    const NoGradGuard off;
    return std::pair(base[0], embedding(base, tensor({0, 1})));
  }();
  EXPECT_REFUSED(view.add_(x), "made while grad was off");
  view.add_(1);
  looked_up[0] = x * 3;  // a view only of the operator's own temporary
  looked_up.sum().backward();
  EXPECT_TENSOR(x.grad(), {3, 3});
}

TEST(InPlace, LeavesAStaleViewThatManyThreadsMayRead) {
  constexpr int kThreads = 4;
  constexpr int kViews = 5000;
  const Tensor weight = ones({kViews}).requires_grad_();
  const Tensors views = weight.unbind();
  weight.detach().mul_(2);
  std::latch start(kThreads);
  std::vector<Tensors> squares(kThreads);
  {
    std::vector<std::jthread> threads;
    for (Tensors& own : squares) {
      threads.emplace_back([&] {
        start.arrive_and_wait();
        for (const Tensor& view : views) own.push_back(view.square());
      });
    }
  }
  for (const Tensors& own : squares) stack(own).sum().backward();
  EXPECT_TRUE(equal(weight.grad(), full({kViews}, 4.0 * kThreads)));
}

}  // namespace
}  // namespace keyrail

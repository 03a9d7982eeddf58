#include <keyrail/autograd/autograd.hpp>
#include <keyrail/autograd/forward.hpp>
#include <keyrail/func/func.hpp>

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"

namespace keyrail {
namespace {

using autograd::DualLevel;

TEST(ForwardMode, PassesTangentsOn) {
  const DualLevel level;
  const Tensor x = level.make_dual(tensor({1.0, 2.0}), tensor({1.0, 10.0}));
  const Tensor y = (x * x).sum() + x;
  EXPECT_TENSOR(level.primal(y), {6, 7});
  EXPECT_TENSOR(level.tangent(y), {43, 52});
  EXPECT_FALSE(level.tangent(level.primal(y) * 2).defined());
  EXPECT_FALSE(level.tangent(x.detach() * 2).defined());
  EXPECT_FALSE(level.tangent(x > 1).defined());
}

TEST(ForwardMode, AWriteThroughAViewReachesTheBase) {
  const DualLevel level;
  const Tensor base = tensor({{1.0, 2.0}, {3.0, 4.0}});
  const Tensor view = base.t();
  view.mul_(level.make_dual(ones({2, 2}), tensor({{1.0, 2.0}, {3.0, 4.0}})));
  EXPECT_TENSOR(level.tangent(base), {{1, 6}, {6, 16}});
  view.mul_(2);
  EXPECT_TENSOR(level.tangent(base), {{2, 12}, {12, 32}});
}

TEST(ForwardMode, AnOlderViewFollowsItsBase) {
  const Tensor base = zeros({2, 2});
  const Tensor from_before = base[1];
  const DualLevel level;
  const Tensor row = base[0];
  base.add_(level.make_dual(ones({2, 2}), tensor({{1.0, 2.0}, {3.0, 4.0}})));
  EXPECT_TENSOR(level.tangent(row), {1, 2});
  EXPECT_TENSOR(level.tangent(from_before), {3, 4});
  row.zero_();
  EXPECT_TENSOR(level.tangent(base), {{0, 0}, {3, 4}});
}

TEST(ForwardMode, NeverWritesTheGivenTangent) {
  const DualLevel level;
  const Tensor tangent = ones({2});
  const Tensor x = level.make_dual(ones({2}), tangent);
  x[0].mul_(3);
  x.mul_(x);
  EXPECT_TENSOR(level.tangent(x), {18, 2});
  EXPECT_TENSOR(tangent, {1, 1});
}

TEST(ForwardMode, GoesThroughForeachOperators) {
  const DualLevel level;
  const Tensor a = ones({2});
  const Tensor b = level.make_dual(tensor({2.0, 3.0}), tensor({1.0, -1.0}));
  foreach_addcmul_({a}, {b}, {b}, 0.5);
  EXPECT_TENSOR(level.tangent(a), {2, -3});
}

TEST(ForwardMode, LevelsDoNotConfuseTheirTangents) {
  const auto inner = [](const Tensor& x) {
    return x * func::jvp([&](const Tensor& y) { return x + y; }, ones({}), ones({})).second;
  };
  EXPECT_TENSOR(func::jvp(inner, ones({}), ones({})).second, 1);
}

TEST(ForwardMode, TangentsEndWithTheirLevel) {
  const int64_t before = memory_stats("cpu").allocated_bytes;
  Tensor kept;
  {
    const DualLevel level;
    kept = level.make_dual(randn({1000}).requires_grad_(), randn({1000})).exp().detach();
  }
  EXPECT_FALSE(DualLevel().tangent(kept).defined());
  kept = {};
  EXPECT_EQ(memory_stats("cpu").allocated_bytes, before);
}

TEST(ForwardMode, TangentsHaveGradients) {
  const Tensor x = tensor({1.0, 2.0}).requires_grad_();
  func::jvp([](const Tensor& a) { return a.pow(3); }, x, ones({2})).second.sum().backward();
  EXPECT_TENSOR(x.grad(), {6, 12});
}

TEST(ForwardMode, RefusesWhatDoesNotFit) {
  const DualLevel level;
  EXPECT_REFUSED(level.make_dual(ones({2}), ones({3})), "make_dual: a tangent of shape [3]");
  EXPECT_REFUSED(level.make_dual(ones({2}, int64), ones({2})), "int64 has no tangents");
}

}  // namespace
}  // namespace keyrail

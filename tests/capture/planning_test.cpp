// What plans are made of, and what the report says of them.
#include <keyrail/keyrail.hpp>

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"

namespace keyrail::test {
namespace {

using testing::HasSubstr;
using testing::Not;

/// Checks `f` against its plan, and returns that.
CaptureReport::Part plan_of(auto f) {
  const auto captured = capture(f);
  for (int call = 0; call < 3; ++call) EXPECT_TRUE(allclose(captured(), f(), 1e-4, 1e-5));
  const CaptureReport report = captured.report();
  EXPECT_EQ(report.last_call.size(), 1);
  EXPECT_EQ(report.last_call.at(0).miss, "");
  return report.last_call.at(0);
}

TEST(Planning, FusesChainsSiblingsReductionsAndEpilogues) {
  const Tensor x = randn({6, 8});
  const Tensor w = randn({5, 8});
  EXPECT_EQ(plan_of([&] { return (x.sin() * 2 + x.cos()).t().relu(); }).kernels, 1);
  EXPECT_EQ(plan_of([&] { return (x.exp().sum(0) / x.abs().amax(0)).sqrt(); }).kernels, 1);
  EXPECT_EQ(plan_of([&] { return gelu(linear(x, w)) * w.select(1, 0); }).kernels, 1);
  EXPECT_EQ(plan_of([&] { return cat({x.sin(), x.cos()}, 1); }).kernels, 1);
  EXPECT_EQ(plan_of([&] { return (x.exp() / x.exp().sum()).log(); }).kernels, 2);
}

TEST(Planning, RemovesDeadAndRepeatedWork) {
  const Tensor x = randn({4, 4});
  const CaptureReport::Part plan = plan_of([&] {
    x.cumsum(0).sin();
    return mm(mm(x, x), mm(x, x));
  });
  EXPECT_EQ(plan.operators, 5);
  EXPECT_EQ(plan.kernels, 2);
  EXPECT_THAT(plan.text, Not(HasSubstr("cumsum")));
}

TEST(Planning, DoesNotTakeWorkAfterAWriteForARepeat) {
  const Tensor start = randn({4, 4});
  EXPECT_EQ(plan_of([&] {
              const Tensor x = start.clone();
              const Tensor first = mm(x, x);
              x.select(0, 1).neg_();
              return mm(first, mm(x, x));
            }).kernels,
            5);
}

TEST(Planning, KeepsTheRoundingOfNarrowTypes) {
  const Tensor x = tensor({1.0004, 70000.0});
  const auto f = capture([&] { return x.to(float16).to(float32) - 1; });
  for (int call = 0; call < 3; ++call) EXPECT_TENSOR(f(), {0, INFINITY});
}

TEST(Planning, TransposesASharedFactorOnce) {
  const Tensor x = randn({4, 8});
  const Tensor w = randn({8, 8}) / 3;
  const CaptureReport::Part plan = plan_of([&] {
    Tensor h = x;
    for (int step = 0; step < 5; ++step) h = linear(h, w).tanh();
    return h;
  });
  EXPECT_EQ(plan.kernels, 6);
  EXPECT_THAT(plan.text, HasSubstr("map [8, 8] copy_"));
}

TEST(Planning, SharesMemoryAmongTemporaries) {
  const Tensor x = randn({64, 64}) / 8;
  const CaptureReport::Part plan = plan_of([&] {
    Tensor h = x;
    for (int step = 0; step < 20; ++step) h = mm(h, x).softmax(1);
    return h.sum();
  });
  EXPECT_EQ(plan.arena_bytes, 2 * x.nbytes());
}

TEST(Planning, TakesManyWritesToOneBuffer) {
  const Tensor x = randn({300, 3});
  plan_of([&] {
    const Tensor result = zeros({3, 300});
    for (int i = 0; i < 300; ++i) result.select(1, i).add_(x[i] + result.select(1, i / 2).tanh());
    return result * 1;
  });
}

TEST(Planning, SplitsALongRecord) {
  const auto f = capture([](Tensor x) {
    for (int step = 0; step < 20000; ++step) x = x + 1;
    return x;
  });
  for (int call = 0; call < 3; ++call) EXPECT_TENSOR(f(zeros({})), 20000);
  EXPECT_EQ(f.report().last_call.at(0).split, "the record is full");
}

TEST(Report, SaysWhyACallMissed) {
  Tensor kept;
  const auto f = capture([&](const Tensor& x, const Tensor& y, bool keeps = false) {
    const Tensor sum = x + y;
    kept = keeps ? sum : Tensor();
    return sum.exp();
  });
  const auto miss = [&] { return f.report().last_call.at(0).miss; };
  const Tensor x = ones({2});
  f(x, ones({2}));
  EXPECT_EQ(miss(), "it has not been seen before");
  f(x, ones({2}));
  EXPECT_EQ(miss(), "it is seen for the second time");
  f(x, ones({2}));
  EXPECT_EQ(miss(), "");
  f(x, ones({2}), true);
  EXPECT_EQ(miss(), "other results are still held");
  f(x, x);
  EXPECT_THAT(miss(), HasSubstr("share memory in another way"));
  f(x, ones({3, 2}));
  EXPECT_EQ(miss(),
            "operator 0 is add.Tensor(float32[2], float32[3, 2]), and was "
            "add.Tensor(float32[2], float32[2])");
}

TEST(Report, ShowsSplitsAndPlans) {
  const auto f = capture([](const Tensor& x) {
    const Tensor total = x.exp().sum();
    return x * (total.item<double>() + 7);
  });
  for (int call = 0; call < 3; ++call) f(ones({2}));
  const CaptureReport report = f.report();
  ASSERT_EQ(report.last_call.size(), 2);
  EXPECT_EQ(report.last_call[0].split, "a value was read, or a pointer taken");
  EXPECT_EQ(report.last_call[1].split, "");
  EXPECT_EQ(report.last_call[0].text, "out2 = reduce [2] exp+sum(in0)\n");
  EXPECT_THAT(report.last_call[0].graphviz, HasSubstr("in0 -> k0;"));
  EXPECT_EQ(report.hits, 2);
}

TEST(Report, TheCacheIsBounded) {
  const auto f = capture([](int64_t size) { return (ones({size}) * 2).sum(); });
  for (int size = 2; size < 400; ++size) {
    for (int call = 0; call < 2; ++call) EXPECT_TENSOR(f(size), 2 * size);
  }
  EXPECT_EQ(f.report().plans, 128);
}

}  // namespace
}  // namespace keyrail::test

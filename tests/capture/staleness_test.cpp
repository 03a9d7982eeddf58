// A captured function does what it would do without capture, whatever has changed since.
#include <keyrail/dispatcher/registry.hpp>
#include <keyrail/keyrail.hpp>
#include <keyrail/ops/boxing.hpp>
#include <keyrail/ops/native.hpp>
#include <map>

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"
#include "support/opaque_device.hpp"

namespace keyrail::test {
namespace {

using testing::HasSubstr;

/// Enough for a record to be seen, planned and replayed.
constexpr int kCalls = 3;

class OnEveryBackend : public testing::TestWithParam<const char*> {
  void SetUp() override { set_default_device(GetParam()); }
  void TearDown() override { set_default_device("cpu"); }
};

INSTANTIATE_TEST_SUITE_P(Capture, OnEveryBackend,
                         testing::Values("cpu", "reference", "vulkan", "opencl"),
                         [](const auto& info) { return std::string(info.param); });

TEST_P(OnEveryBackend, AliasingChanges) {
  const auto f = capture([](const Tensor& x, const Tensor& y) { return x.mul_(2) + y; });
  for (int call = 0; call < kCalls; ++call) EXPECT_TENSOR(f(ones({4}), ones({4})), {3, 3, 3, 3});
  for (int call = 0; call < kCalls; ++call) {
    const Tensor whole = ones({8});
    EXPECT_TENSOR(f(whole.slice(0, 0, 4), whole.slice(0, 2, 6)), {4, 4, 3, 3});
    EXPECT_TENSOR(f(whole.slice(0, 4, 8), whole.slice(0, 3, 7)), {4, 4, 4, 4});
  }
}

TEST_P(OnEveryBackend, AScalarOrBranchChanges) {
  double bound = 0;
  bool negates = false;
  const auto f = capture([&](const Tensor& x) { return (negates ? -x : x + 0).clamp_max(bound); });
  for (int call = 0; call < 12; ++call) {
    bound = 0.3 * call;
    negates = call % 3 == 2;
    EXPECT_TENSOR(f(tensor({2.0})), {negates ? -2 : std::min(2.0, bound)});
  }
  EXPECT_EQ(f.report().plans, 2);
}

TEST_P(OnEveryBackend, AFusedReadDoesNotRaceWithAWrite) {
  const auto f = capture([](const Tensor& x) { x.copy_(x.transpose(1, 2) * 1); });
  const Tensor start = arange(80000 * 25, float32).view({80000, 5, 5});
  const Tensor x = start.clone();
  for (int call = 0; call < kCalls; ++call) f(x);
  EXPECT_TRUE(equal(x, start.transpose(1, 2)));
}

TEST_P(OnEveryBackend, AMovingWindowNeedsOnePlan) {
  const Tensor data = arange(640, float32);
  const Tensor copy = zeros({640});
  const auto f = capture([&](int64_t i) {
    const Tensor rows = data.slice(0, 64 * i, 64 * i + 64);
    copy.slice(0, 64 * i, 64 * i + 64).copy_(rows);
    return (rows - data.slice(0, 640 - 2 * i - 1, 640 - 2 * i)).sum();
  });
  for (int i = 0; i < 10; ++i) EXPECT_TENSOR(f(i), 64 * (64 * i + 31.5 - (639 - 2 * i)));
  EXPECT_TRUE(equal(copy, data));
  EXPECT_EQ(f.report().plans, 1);
}

TEST_P(OnEveryBackend, RandomNumbersMoveOn) {
  const auto f = [] { return dropout(ones({64}), 0.5, true); };
  const auto captured = capture(f);
  manual_seed(3);
  const std::vector<Tensor> expected{f(), f(), f(), f()};
  manual_seed(3);
  for (const Tensor& mask : expected) EXPECT_TRUE(equal(captured(), mask));
  EXPECT_FALSE(equal(expected[2], expected[3]));
}

TEST_P(OnEveryBackend, VersionsAreStillChecked) {
  const auto f = capture([](const Tensor& a, const Tensor& b) { return mm(a, b).sum(); });
  for (int call = 0; call < kCalls; ++call) {
    const Tensor b = ones({2, 2});
    const Tensor loss = f(ones({2, 2}).requires_grad_(), b);
    b.add_(1);
    EXPECT_REFUSED(loss.backward(), "changed in place");
  }
}

TEST_P(OnEveryBackend, AnOperatorThatCanRaiseIsKept) {
  const auto f = capture([](const Tensor& index) { ones({5}).index_select(0, index); });
  for (int call = 0; call < kCalls; ++call) f(tensor({4}));
  EXPECT_REFUSED((f(tensor({5})), default_device().synchronize()),
                 "index 5 is out of range for size 5");
}

TEST_P(OnEveryBackend, AFunctionThatIsFusedWithItselfIsRight) {
  const auto f = capture([](const Tensor& x) { return (x + x.tanh()).tanh(); });
  for (int call = 0; call < kCalls; ++call) EXPECT_TENSOR(f(tensor({0.3})), {0.530839});
}

/// Long enough for Vulkan to record it ahead, on addresses and scalars that begin to change late.
TEST_P(OnEveryBackend, ALongPlanFollowsItsInputs) {
  const auto f = [](Tensor x, const Tensor& w, double rate) {
    for (int layer = 0; layer < 6; ++layer) x = x + mm(x, w) * rate;
    return x;
  };
  const auto captured = capture(f);
  const Tensor data = rand({64, 4});
  const Tensor w = rand({4, 4}) / 4;
  std::vector<std::pair<Tensor, Tensor>> results;
  for (int call = 0; call < 12; ++call) {
    const Tensor x = data.narrow(0, call < 4 ? 0 : call, 16);
    const double rate = call < 8 ? 0.1 : 0.01 * call;
    results.emplace_back(captured(x, w, rate), f(x, w, rate));
  }
  for (const auto& [actual, expected] : results) EXPECT_TRUE(allclose(actual, expected));
}

TEST(Capture, GlobalStateChanges) {
  const Tensor w = ones({2}).requires_grad_();
  const auto f = capture([&] { return std::pair(arange(2) / 2, w * 2); });
  for (int call = 0; call < kCalls; ++call) f();
  set_default_dtype(float64);
  EXPECT_EQ(f().first.dtype(), float64);
  set_default_dtype(float32);
  EXPECT_TRUE(f().second.requires_grad());
  const NoGradGuard no_grad;
  EXPECT_FALSE(f().second.requires_grad());
}

TEST(Capture, BorrowedMemoryIsReadAtOnce) {
  float buffer[2];
  const auto f = capture([&] {
    buffer[0] = buffer[1] = 1;
    const Tensor x = from_blob(buffer, {2}, float32);
    const Tensor a = x * 2;
    buffer[0] = 5;
    return a + x * 2 * 10;
  });
  for (int call = 0; call < kCalls; ++call) EXPECT_TENSOR(f(), {102, 22});
}

TEST(Capture, ExportedMemoryIsReadAndWrittenAtOnce) {
  const auto f = capture([] {
    const Tensor x = ones({2}) + 1;
    const Tensor before = x * 1;
    float* elements = x.data_ptr<float>();
    elements[0] += 3;
    const Tensor between = x * 10;
    elements[0] = 0;
    x.add_(100);
    return before + between + elements[1];
  });
  for (int call = 0; call < kCalls; ++call) EXPECT_TENSOR(f(), {154, 124});
  EXPECT_THAT(to_string(f.report()), HasSubstr("a value was read, or a pointer taken"));
}

TEST(Capture, TwoImportsOfOneBufferAreAliases) {
  const auto f = capture([](float* buffer) {
    const Tensor alias = from_blob(buffer, {2}, float32);
    from_blob(buffer, {2}, float32).mul_(3);
    return alias + 1;
  });
  for (int call = 0; call < kCalls; ++call) {
    float buffer[] = {1, 2};
    EXPECT_TENSOR(f(buffer), {4, 7});
  }
}

TEST(Capture, WhatCameBeforeAThrowStaysDone) {
  const Tensor counter = zeros({});
  Tensor kept;
  const auto f = capture([&] {
    kept = counter.add_(1) * 2;
    throw std::logic_error("mine");
  });
  for (int call = 1; call <= kCalls; ++call) {
    EXPECT_THROW(f(), std::logic_error);
    EXPECT_TENSOR(counter, call);
    EXPECT_TENSOR(kept, 2 * call);
  }
}

TEST(Capture, AFailedPlanStopsWhereEagerWould) {
  const Tensor before = zeros({});
  const Tensor after = zeros({});
  Tensor result;
  const auto f = capture([&](int64_t index) {
    before.add_(1);
    result = ones({2}).index_select(0, full({1}, index)) * 2;
    after.add_(1);
  });
  EXPECT_REFUSED(f(2), "out of range");  // unplanned
  EXPECT_REFUSED(result.item(), "out of range");
  f(0);
  EXPECT_REFUSED(f(2), "out of range");
  EXPECT_REFUSED(result + 1, "out of range");
  EXPECT_REFUSED(capture([&] { return result + 1; })(), "out of range");
  EXPECT_TENSOR(before, 3);
  EXPECT_TENSOR(after, 1);
  f(1);
  EXPECT_TENSOR(result, {2});
}

TEST(Capture, TrainingGoesOnAfterAFailedFirstStep) {
  const Tensor w = zeros({1, 2}).requires_grad_();
  optim::Adam optimizer({w}, {.lr = 0.5});
  auto step = capture([&](int64_t label) {
    optimizer.zero_grad();
    cross_entropy_loss(w * 1, full({1}, label)).backward();
    optimizer.step();
  });
  EXPECT_REFUSED(step(7), "out of range");
  step(0);
  EXPECT_TENSOR(w, {{0.5, -0.5}});
}

struct Scaler {
  Tensor scale(const Tensor& x) { return x * ++factor; }
  int factor = 0;
};

TEST(Capture, TakesAnyCallable) {
  Scaler scaler;
  auto member = capture(&Scaler::scale);
  auto counting = capture([total = 0](const Tensor& x) mutable { return x + ++total; });
  auto outer = capture([&](const std::map<std::string, Tensor>& in) {
    return std::tuple(std::vector{counting(member(scaler, in.at("x")))}, std::string("text"));
  });
  for (int call = 1; call <= kCalls; ++call) {
    const auto [list, text] = outer(std::map<std::string, Tensor>{{"x", ones({})}});
    EXPECT_TENSOR(list[0], 2 * call);
  }
  EXPECT_EQ(outer.report().last_call.at(0).kernels, 1);
  const Tensor x = zeros({});
  EXPECT_EQ(&capture([](const Tensor& y) -> const Tensor& { return y.add_(1); })(x), &x);
  EXPECT_TENSOR(x, 1);
}

TEST(Capture, ABackwardPassFollowsItsScalarsAndChecks) {
  const Tensor w = tensor({1.0, 2.0}).requires_grad_();
  const Tensor data = arange(8, float32);
  const auto f = capture([&](int64_t start, double factor, bool spoils) {
    w.set_grad({});
    const Tensor x = data.narrow(0, start, 2);
    const Tensor loss = (w * x * factor).sum();
    if (spoils) x.add_(0);
    loss.backward();
    return loss;
  });
  for (int call = 0; call < 12; ++call) {
    const int start = call % 5;
    const double factor = call < 8 ? 0.3 : 0.7;
    const Tensor loss = f(start, factor, false);
    EXPECT_TENSOR(w.grad(), {start * factor, (start + 1) * factor});
    EXPECT_REFUSED(loss.backward(), "has freed the saved tensors");
  }
  EXPECT_REFUSED(f(0, 0.7, true), "changed in place");
}

TEST(Capture, ABackwardPassThatReadsValuesRunsEveryTime) {
  const Tensor w = ones({3}).requires_grad_();
  const auto f = capture([&](const Tensor& x) { return autograd::grad({(w * x).prod()}, {w})[0]; });
  for (int call = 0; call < 4; ++call) EXPECT_TENSOR(f(tensor({1.0, 2.0, 3.0})), {6, 6, 6});
  EXPECT_TENSOR(f(tensor({0.0, 2.0, 3.0})), {0, 0, 0});
}

TEST(Capture, HooksRunOnEveryCall) {
  const Tensor w = ones({2}).requires_grad_();
  std::vector<double> seen;
  const auto f = capture([&](double factor) {
    const Tensor h = w * 3;
    autograd::register_hook(h, [&](const Tensor& grad) {
      seen.push_back(grad.sum().item<double>());
      return grad * 10;
    });
    return autograd::grad({(h * factor).sum()}, {w})[0];
  });
  for (const double factor : {0.25, 0.75, 1.25})
    EXPECT_TENSOR(f(factor), {30 * factor, 30 * factor});
  EXPECT_EQ(seen, (std::vector{0.5, 1.5, 2.5}));
}

TEST(Capture, AnOperatorThatCannotBeRecordedRunsBetweenTwoPlans) {
  static const Operator& reverse = define_operator("capture_reverse(Tensor self) -> Tensor");
  const Registration kernel(reverse, backend_key("cpu"), make_handler(typed(+[](const Tensor& x) {
                              const Tensor result = empty_like(x);
                              std::reverse_copy(x.data_ptr<float>(),
                                                x.data_ptr<float>() + x.numel(),
                                                result.data_ptr<float>());
                              return result;
                            })));
  const auto f = capture(
      [](const Tensor& x) { return (Tensor(call(reverse, {x * 2 + 1})[0]).clone() * 10 + 1); });
  for (int call = 0; call < kCalls; ++call) EXPECT_TENSOR(f(tensor({1.0, 2.0})), {51, 31});
  const CaptureReport report = f.report();
  ASSERT_EQ(report.last_call.size(), 2);
  EXPECT_EQ(report.last_call[0].kernels + report.last_call[1].kernels, 2);
}

TEST(Capture, WorksAcrossDevicesAndThroughTheFallback) {
  set_fallback(Fallback::kAllow);
  const auto f = capture([](const Tensor& x) {
    const Tensor far = (x + 1).to(opaque_device()) * 2;
    return (far.to("reference") + 1).to("cpu") * x;
  });
  for (int call = 0; call < kCalls; ++call) EXPECT_TENSOR(f(tensor({1.0, 2.0})), {5, 14});
}

TEST(Capture, AnUnusedEmptyTensorGetsMemoryLater) {
  const Tensor x = capture([] { return empty({3}); })();
  EXPECT_TENSOR(x.fill_(2), {2, 2, 2});
}

TEST(Capture, UsingAFailedResultLeavesTheCaughtErrorAlone) {
  Tensor result;
  try {
    capture([&] { result = ones({2}).index_select(0, tensor({5})) + 1; })();
    FAIL();
  } catch (const IndexError& error) {
    const std::string before = error.what();
    EXPECT_THROW(result * 2, IndexError);
    EXPECT_EQ(error.what(), before);
  }
}

}  // namespace
}  // namespace keyrail::test

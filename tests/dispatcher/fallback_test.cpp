#include <keyrail/dispatcher/fallback.hpp>
#include <keyrail/plugins/settings.hpp>
#include <thread>

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"
#include "support/opaque_device.hpp"

namespace keyrail {
namespace {

using test::opaque_device;

int64_t calls_of(const std::string& op) {
  for (const FallbackCount& count : fallback_counts()) {
    if (count.backend == "opaque" && count.op == op) return count.calls;
  }
  return 0;
}

TEST(Fallback, IsCountedAndReportedOncePerOperator) {
  set_fallback(Fallback::kWarn);
  const Tensor x = tensor({0.0, 1.0}).to(opaque_device());
  testing::internal::CaptureStderr();
  const Tensor y = x.expm1().expm1();
  EXPECT_EQ(testing::internal::GetCapturedStderr(),
            "keyrail: expm1 runs on the CPU: opaque has no kernel for it\n");
  EXPECT_EQ(calls_of("expm1"), 2);
  EXPECT_EQ(y.device(), opaque_device());
  EXPECT_TENSOR(y, {0, 4.574942});
}

TEST(Fallback, CanBeForbidden) {
  set_fallback(Fallback::kAllow);
  const Tensor x = ones({2}, float32, opaque_device());
  x.neg();
  set_fallback(Fallback::kError);
  EXPECT_REFUSED(x.neg(), "neg: opaque has no kernel");
  EXPECT_TENSOR(x.view({1, 2}), {{1, 1}});
  set_fallback(Fallback::kWarn);
}

TEST(Fallback, WritesThroughViewsAndLeavesTheRest) {
  set_fallback(Fallback::kAllow);
  const Tensor x = arange(6.0).view({2, 3}).to(opaque_device());
  x.select(1, 1).mul_(x.select(1, 2));
  EXPECT_TENSOR(x, {{0, 2, 2}, {3, 20, 5}});
}

TEST(Fallback, LetsThreadsWriteBetweenEachOthersElements) {
  set_fallback(Fallback::kAllow);
  const Tensor x = zeros({3, 40, 2, 5}, int32, opaque_device());
  const auto count_in = [&](int64_t half) {
    const Tensor part = x.slice(2, half, half + 1).transpose(0, 3);
    for (int i = 0; i < 3000; ++i) part.add_(1);
  };
  std::thread other(count_in, 1);
  count_in(0);
  other.join();
  EXPECT_TRUE((x.to("cpu") == 3000).all().item<bool>());
}

TEST(Devices, MustAgreeButForHostScalars) {
  const Tensor there = ones({2}, float32, "reference");
  EXPECT_REFUSED(there + ones({2}),
                 "add.Tensor: the tensors must be on one device, but are on reference and cpu");
  EXPECT_REFUSED(ones({}).add_(there.sum()), "must be on one device");
  EXPECT_REFUSED(cat({there, ones({2})}), "must be on one device");
  const Tensor scale = full({}, 3.0).requires_grad_();
  (scale * there).sum().backward();
  EXPECT_EQ(scale.grad().device(), Device("cpu"));
  EXPECT_TENSOR(scale.grad(), 2);
}

TEST(Devices, CopiesAndGradientsCrossAnyTwo) {
  set_fallback(Fallback::kAllow);
  const Tensor x = tensor({{1.0, 2.0}, {3.0, 4.0}}).requires_grad_();
  const Tensor y =
      x.t().to("reference", float64).to(opaque_device(0)).select(1, 0).to(opaque_device(1));
  EXPECT_TENSOR(y, {1, 2});
  y.square().sum().backward();
  EXPECT_TENSOR(x.grad(), {{2, 4}, {0, 0}});
  EXPECT_TENSOR(zeros({2, 2}, int8, "reference").copy_(tensor({5.0, 6.0})), {{5, 6}, {5, 6}});
}

}  // namespace
}  // namespace keyrail

#include <keyrail/keyrail.hpp>
#include <thread>

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"

namespace keyrail::test {
namespace {

void on_another_thread(auto body) { std::thread(std::move(body)).join(); }

TEST(CaptureThreads, AnotherThreadSeesWhatIsPending) {
  const auto f = capture([](const Tensor& x) {
    const Tensor y = x * 2;
    on_another_thread([&] { EXPECT_TENSOR(y + 1, {3}); });
    const Tensor z = x * 3;
    on_another_thread([&] { x.add_(10); });
    const Tensor w = x * 1;
    on_another_thread(capture([&] { x.add_(100); }));
    return y + z + w + x;
  });
  for (int call = 0; call < 3; ++call) EXPECT_TENSOR(f(ones({1})), {2 + 3 + 11 + 111});
  EXPECT_EQ(f.report().last_call.at(0).split, "another thread used a tensor");
}

TEST(CaptureThreads, AFailureReachesBothThreads) {
  const auto f = capture([] {
    const Tensor y = ones({2}).index_select(0, full({1}, 2));
    on_another_thread([&] { EXPECT_REFUSED(y.item(), "out of range"); });
  });
  EXPECT_REFUSED(f(), "out of range");
}

TEST(CaptureThreads, ReadersOfOneTensorDoNotSplitEachOther) {
  const Tensor w = eye(8) * 2;
  const auto f = capture([&](const Tensor& x) { return mm(mm(x, w) + 1, w); });
  {
    std::vector<std::jthread> threads;
    for (int thread = 0; thread < 4; ++thread) {
      threads.emplace_back([&, thread] {
        for (int call = 0; call < 500; ++call)
          EXPECT_EQ(f(full({2, 8}, 1.0 * thread)).mean().item<double>(), 4 * thread + 2);
      });
    }
  }
  const CaptureReport report = f.report();
  EXPECT_EQ(report.hits + report.misses, 2000);
}

TEST(CaptureThreads, ThreadsWriteTheirOwnRowsOfOneTensor) {
  const Tensor table = zeros({4, 16});
  {
    std::vector<std::jthread> threads;
    for (int row = 0; row < 4; ++row) {
      threads.emplace_back([&, row] {
        const Tensor own = table[row];
        const auto f = capture([&] { own.add_(own * 0 + 1).add_(1); });
        for (int call = 0; call < 300; ++call) f();
      });
    }
  }
  EXPECT_TRUE(equal(table, full({4, 16}, 600.0)));
}

}  // namespace
}  // namespace keyrail::test

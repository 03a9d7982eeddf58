#include <gtest/gtest.h>

#include <keyrail/keyrail.hpp>

namespace keyrail::test {
namespace {

int64_t allocated() { return memory_stats("cpu").allocated_bytes; }

int64_t peak_of(auto step) {
  for (int call = 0; call < 3; ++call) step();
  empty_cache("cpu");
  reset_peak_memory("cpu");
  step();
  return memory_stats("cpu").peak_allocated_bytes;
}

TEST(CaptureMemory, AStepPeaksNoHigherThanEager) {
  for (const auto& [batch, width] : {std::pair(16, 512), {2048, 32}, {257, 131}}) {
    const nn::Sequential net(nn::Linear(width, width), nn::GELU(), nn::LayerNorm(width),
                             nn::Linear(width, width), nn::ReLU(), nn::Linear(width, 10));
    optim::Adam optimizer(net.parameters());
    const Tensor x = randn({batch, width});
    const Tensor y = randint(10, {batch});
    const auto step = [&] {
      optimizer.zero_grad();
      cross_entropy_loss(net(x), y).backward();
      optimizer.step();
    };
    const int64_t eager = peak_of(step);
    EXPECT_LE(peak_of(capture(step)), eager) << batch << " by " << width;
  }
}

TEST(CaptureMemory, AFirstCallPeaksNoHigherThanEager) {
  const Tensor x = ones({1 << 16});
  const auto chain = [&] {
    Tensor y = x;
    for (int step = 0; step < 50; ++step) y = y + 1;
  };
  const int64_t eager = peak_of(chain);
  EXPECT_LE(peak_of([&] { capture(chain)(); }), eager);
}

TEST(CaptureMemory, NothingStaysAfterACall) {
  const int64_t before = allocated();
  const auto f = capture([](Tensor x) {
    x = mm(x, x).softmax(0);
    return mm(x, x);
  });
  for (int call = 0; call < 4; ++call) f(ones({100, 100}));
  EXPECT_EQ(allocated(), before);
}

}  // namespace
}  // namespace keyrail::test

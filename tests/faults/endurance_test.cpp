#include <gtest/gtest.h>

#include <keyrail/keyrail.hpp>

#include "faults/countdown.hpp"

namespace keyrail::test {
namespace {

/// No two of the steps have the same shapes.
void expect_flat_memory(bool captured) {
  const nn::Sequential net(nn::Linear(2, 2), nn::Tanh());
  optim::Adam optimizer(net.parameters());
  const auto eager = [&](const Tensor& x) {
    optimizer.zero_grad();
    net(x).square().mean().backward();
    optimizer.step();
  };
  const auto planned = capture(eager);
  const Tensor data = randn({10, 10, 10, 10, 10, 2});
  const auto memory_after = [&](int64_t begin, int64_t end) {
    for (int64_t step = begin; step < end; ++step) {
      int64_t digits = step * 7919;  // shuffled, so that large shapes come early too
      Tensor x = data;
      for (int dim = 0; dim < 5; ++dim, digits /= 10) x = x.narrow(dim, 0, 1 + digits % 10);
      captured ? planned(x) : eager(x);
    }
    return heap_bytes() + memory_stats("cpu").reserved_bytes;
  };
  const int64_t settled = memory_after(0, 20'000);
  EXPECT_LT(memory_after(20'000, 100'000), settled + settled / 10);
}

TEST(Endurance, EagerMemoryStaysFlat) { expect_flat_memory(false); }
TEST(Endurance, CapturedMemoryStaysFlat) { expect_flat_memory(true); }

}  // namespace
}  // namespace keyrail::test

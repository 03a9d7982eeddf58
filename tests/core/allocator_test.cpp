#include <keyrail/ops/ops.hpp>
#include <random>
#include <thread>

#include "support/error_message.hpp"

namespace keyrail {
namespace {

int64_t allocated() { return memory_stats("cpu").allocated_bytes; }

TEST(Allocator, CountsWhatTensorsHold) {
  const int64_t before = allocated();
  reset_peak_memory("cpu");
  {
    const Tensor large = empty({1 << 20});
    const Tensor view = large.view({2, -1});
    EXPECT_EQ(allocated() - before, 4 << 20);
  }
  EXPECT_EQ(allocated(), before);
  EXPECT_GE(memory_stats("cpu").peak_allocated_bytes, before + (4 << 20));
}

TEST(Allocator, AsksTheBackendOnlyAtFirst) {
  const auto step = [] { (ones({300000}) + ones({7}).sum()).exp(); };
  step();
  const int64_t asked = memory_stats("cpu").backend_allocations;
  for (int i = 0; i < 50; ++i) step();
  EXPECT_EQ(memory_stats("cpu").backend_allocations, asked);
}

TEST(Allocator, LiveBlocksNeverShareMemoryAndAllComesBack) {
  empty_cache("cpu");
  const MemoryStats before = memory_stats("cpu");
  std::mt19937 random(7);
  std::vector<std::pair<Tensor, int>> live(40);
  for (int round = 0; round < 2000; ++round) {
    auto& [held, mark] = live[random() % live.size()];
    if (held.defined()) {
      ASSERT_TRUE((held == mark).all().item<bool>());
    }
    mark = round;
    held = full(random() % (1 << (random() % 18)), mark, int32);
    ASSERT_EQ(reinterpret_cast<std::uintptr_t>(held.data_ptr<int32_t>()) % 256, 0);
  }
  live.clear();
  empty_cache("cpu");
  EXPECT_EQ(allocated(), before.allocated_bytes);
  EXPECT_EQ(memory_stats("cpu").reserved_bytes, before.reserved_bytes);
}

TEST(Allocator, DoesNotHoardUnderGrowingSizes) {
  for (int64_t size = 1; size <= 20; ++size) empty({size * (64 << 20)}, uint8);
  EXPECT_LT(memory_stats("cpu").reserved_bytes, int64_t{23} * (64 << 20));
}

TEST(Allocator, TakesBackWhatAnotherThreadMade) {
  const int64_t before = allocated();
  Tensors made;
  std::thread([&] { made = {ones({3}), ones({100000})}; }).join();
  std::thread([&] { made.clear(); }).join();
  EXPECT_EQ(allocated(), before);
}

TEST(Allocator, RefusesWhatCannotExistAndGoesOn) {
  EXPECT_THROW(empty({int64_t{1} << 50}), OutOfMemoryError);
  EXPECT_REFUSED(ones({int64_t{1} << 50}), "ones: cannot allocate 4503599627370496 bytes on cpu");
  EXPECT_REFUSED(empty({INT64_MAX}, uint8), "cannot allocate");
  EXPECT_REFUSED(empty({int64_t{1} << 62}), "overflow a 64-bit byte count");
  EXPECT_REFUSED(empty({int64_t{1} << 32, int64_t{1} << 32}), "overflows a 64-bit element count");
  EXPECT_REFUSED(empty({0, int64_t{1} << 32, int64_t{1} << 32}), "overflows");
  EXPECT_REFUSED(empty({2, -1}), "negative size");
  EXPECT_REFUSED(empty(Dims(65, 1)), "limit of 64");
  EXPECT_REFUSED(ones({1}).expand({int64_t{1} << 50}).exp(), "exp: cannot allocate");
  EXPECT_EQ(ones({3}).sum().item<int>(), 3);
}

}  // namespace
}  // namespace keyrail

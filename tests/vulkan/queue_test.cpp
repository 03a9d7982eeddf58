// Barriers are counted because nothing else would miss one: a software renderer runs commands one
// by one, and the validation layers do not follow buffer addresses.
#include <keyrail/keyrail.hpp>

#include "driver.hpp"
#include "support/expect_tensor.hpp"

namespace keyrail::test {
namespace {

class VulkanQueue : public testing::Test {
 protected:
  /// Those between the commands of `work`, in a batch of their own.
  int barriers_in(const std::function<void()>& work) const {
    device.synchronize();
    const int before = driver.barriers;
    work();
    return driver.barriers - before - 1;  // a batch opens with one
  }

  const Device device{"vulkan"};
  Tensor a = ones({8}, float32, device);
  Tensor b = ones({8}, float32, device);
  Tensor c = ones({8}, float32, device);
};

TEST_F(VulkanQueue, PutsNoBarrierBetweenReadsOrApartWrites) {
  EXPECT_EQ(barriers_in([&] { b.add_(a), c.add_(a); }), 0);
  EXPECT_EQ(barriers_in([&] { a.slice(0, 0, 4).neg_(), a.slice(0, 4, 8).neg_(); }), 0);
}

TEST_F(VulkanQueue, PutsABarrierAtEachHazard) {
  EXPECT_EQ(barriers_in([&] { a.fill_(2), b.add_(a); }), 1) << "read after write";
  EXPECT_EQ(barriers_in([&] { b.add_(a), a.fill_(2); }), 1) << "write after read";
  EXPECT_EQ(barriers_in([&] { a.slice(0, 0, 5).fill_(1), a.slice(0, 4, 8).fill_(2); }), 1)
      << "write after write";
  EXPECT_EQ(barriers_in([&] { a.fill_(2), c.fill_(2), b.add_(a); }), 1) << "past another command";
  EXPECT_EQ(barriers_in([&] { a.fill_(2), c.fill_(2), a.neg_(), c.neg_(); }), 1) << "one for two";
}

TEST_F(VulkanQueue, OrdersTransfersLikeKernels) {
  const Tensor host = ones({8}, float32, Device("cpu"));
  EXPECT_EQ(barriers_in([&] { a.copy_(host), b.neg_(); }), 0);
  EXPECT_EQ(barriers_in([&] { a.copy_(host), b.add_(a); }), 1);
  EXPECT_EQ(barriers_in([&] { b.add_(a), a.copy_(host); }), 1);
  EXPECT_EQ(barriers_in([&] { a.neg_(), a[0].item<float>(); }), 2) << "one closes the batch";
}

TEST_F(VulkanQueue, SubmitsManyCommandsAtOnceAndWaitsOnlyToRead) {
  const Tensor host = zeros({8}, float32, Device("cpu"));
  device.synchronize();
  const int submissions = driver.submissions;
  const int waits = driver.waits;
  a.copy_(host);
  for (int i = 0; i < 100; ++i) a.add_(b);
  EXPECT_EQ(driver.waits, waits);
  EXPECT_EQ(a[0].item<float>(), 100);
  EXPECT_EQ(driver.submissions, submissions + 1);
}

TEST_F(VulkanQueue, KeepsUploadsApartAroundTheRing) {
  Tensor total = zeros({1}, int64, device);
  for (int i = 1; i <= 3000; ++i) total.add_(tensor({i}, int64, device));
  EXPECT_EQ(total.item<int64_t>(), 3000 * 3001 / 2);
}

}  // namespace
}  // namespace keyrail::test

#include <algorithm>
#include <numeric>
#include <random>

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"

namespace keyrail {
namespace {

TEST(View, ShowsTheRightElements) {
  const Tensor x = arange(12).view({3, 4});
  EXPECT_TENSOR(x.slice(1, -3, 100, 2), {{1, 3}, {5, 7}, {9, 11}});
  EXPECT_TENSOR(x.slice(0, 1, {}, INT64_MAX), {{4, 5, 6, 7}});
  EXPECT_TENSOR(x.select(1, -1), {3, 7, 11});
  EXPECT_TENSOR(x.diagonal(-1), {4, 9});
  EXPECT_TENSOR(x.view({3, 2, 2}).permute({2, 0, 1})[1], {{1, 3}, {5, 7}, {9, 11}});
  EXPECT_TENSOR(x.narrow(1, 0, 1).expand({-1, 2}), {{0, 0}, {4, 4}, {8, 8}});
  EXPECT_TENSOR(x.chunk(2)[1], {{8, 9, 10, 11}});
  EXPECT_TENSOR(x.t().reshape({2, -1})[0], {0, 4, 8, 1, 5, 9});
}

TEST(View, SharesWritesWithItsBase) {
  const Tensor x = zeros({2, 3});
  x.t()[1].fill_(1);
  x.flatten().split(4)[1].add_(2);
  EXPECT_TENSOR(x, {{0, 1, 0}, {0, 3, 2}});
}

/// A view is possible exactly if the elements' offsets step evenly along each new dimension.
TEST(View, SucceedsExactlyWhenStridesExist) {
  std::mt19937 random(5);
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    Dims sizes(1 + random() % 4);
    for (int64_t& size : sizes) size = 1 + random() % 4;
    Dims order(sizes.size());
    std::ranges::iota(order, 0);
    if (random() % 2 == 0) std::shuffle(order.begin(), order.end(), random);
    const Tensor x = arange(element_count(sizes))
                         .view(sizes)
                         .permute(order)
                         .slice(random() % sizes.size(), 0, {}, 1 + random() % 2);
    Dims shape;
    for (int64_t rest = x.numel(); rest > 1 || random() % 3 == 0;) {
      const int64_t size = 1 + random() % rest;
      if (rest % size != 0) continue;
      shape.push_back(size);
      rest /= size;
    }
    const Tensor offsets = x.contiguous().view(shape);
    bool is_even = true;
    for (int64_t d = 0; d < offsets.dim(); ++d) {
      const Tensor steps = offsets.slice(d, 1) - offsets.slice(d, 0, -1);
      is_even = is_even && (steps.numel() == 0 || equal(steps.amax(), steps.amin()));
    }
    if (is_even) {
      ASSERT_TRUE(equal(x.view(shape), offsets));
    } else {
      ASSERT_THROW(x.view(shape), ValueError);
      ++refused;
    }
    ASSERT_TRUE(equal(x.reshape(shape), offsets));
  }
  EXPECT_GT(refused, 300);
}

TEST(Layout, ElementwiseResultsKeepTheirInputsOrder) {
  const Tensor channels_last = ones({2, 4, 5, 3}).permute({0, 3, 1, 2});
  EXPECT_EQ(channels_last.exp().strides(), channels_last.strides());
  EXPECT_EQ((ones({3, 1, 1}) * channels_last).strides(), channels_last.strides());
  EXPECT_EQ(channels_last.to(float64).strides(), channels_last.strides());
  EXPECT_TRUE(channels_last.contiguous().is_contiguous());
  EXPECT_TRUE(ones({3}).expand({2, 3}).exp().is_contiguous());
}

TEST(View, RefusesWhatIsNotThere) {
  const Tensor x = ones({2, 3});
  EXPECT_REFUSED(x.view({4}), "view: the shape [4] does not fit the 6 elements of [2, 3]");
  EXPECT_REFUSED(x.view({-1, -1}), "more than one -1");
  EXPECT_REFUSED(x.t().view({6}), "use reshape");
  EXPECT_REFUSED(x.expand({4, 3}), "does not broadcast");
  EXPECT_REFUSED(x.permute({0, 0}), "appears twice");
  EXPECT_REFUSED(x[2], "select.int: index 2 is out of range for size 2");
  EXPECT_REFUSED(x.unsqueeze(3), "dimension 3 is out of range [-3, 2]");
  EXPECT_REFUSED(x.narrow(1, 2, 2), "out of range for size 3");
  EXPECT_REFUSED(x.split_with_sizes({1, 1}, 1), "do not divide up 3");
  EXPECT_REFUSED(x.as_strided({2, 3}, {3, 1}, 1), "leaves a storage of 6 elements");
  EXPECT_REFUSED(x.as_strided({3}, {INT64_MAX}), "overflows");
}

}  // namespace
}  // namespace keyrail

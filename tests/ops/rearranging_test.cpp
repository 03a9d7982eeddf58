#include <cmath>
#include <random>

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"

namespace keyrail {
namespace {

TEST(Rearranging, RollsAndRepeats) {
  const Tensor x = arange(6).view({2, 3});
  EXPECT_TENSOR(x.roll(2), {{4, 5, 0}, {1, 2, 3}});
  EXPECT_TENSOR(x.roll({1, INT64_MIN}, {0, 1}), {{5, 3, 4}, {2, 0, 1}});
  EXPECT_TENSOR(x[0].repeat({2, 2}), {{0, 1, 2, 0, 1, 2}, {0, 1, 2, 0, 1, 2}});
  EXPECT_TENSOR(x.t().repeat_interleave(2, 1), {{0, 0, 3, 3}, {1, 1, 4, 4}, {2, 2, 5, 5}});
  EXPECT_REFUSED(x.repeat({2}), "repeat: [2] has fewer numbers than the shape [2, 3]");
  EXPECT_REFUSED(x.repeat_interleave(-1), "cannot repeat -1 times");
}

TEST(Rearranging, ReplacesParts) {
  const Tensor x = zeros({2, 3});
  EXPECT_TENSOR(x.select_scatter(tensor({1, 2}), 1, -1), {{0, 0, 1}, {0, 0, 2}});
  EXPECT_TENSOR(x[0].slice_scatter(tensor({1, 2}), 0, {}, {}, 2), {1, 0, 2});
  EXPECT_TENSOR(x.index_copy(0, tensor({1}), ones({1, 3})), {{0, 0, 0}, {1, 1, 1}});
  EXPECT_TENSOR(x.to(int8).copy(tensor({1.5, 2.5, 3.5})), {{1, 2, 3}, {1, 2, 3}});
  EXPECT_TENSOR(x.sum(), 0);
  EXPECT_REFUSED(x.select_scatter(ones({1}), 0, 0), "'src' has the shape [1], not [3]");
  EXPECT_REFUSED(x[0].copy(x), "copy: ");
}

TEST(Rearranging, ScatterReduces) {
  const Tensor x = tensor({5, 5, 5});
  const Tensor index = tensor({0, 0, 1}, int32);
  const Tensor src = tensor({-2, -7, 9});
  EXPECT_TENSOR(x.scatter_reduce(0, index, src, "prod"), {70, 45, 5});
  EXPECT_TENSOR(x.scatter_reduce(0, index, src, "amax", false), {-2, 9, 5});
  EXPECT_TENSOR(x.scatter_reduce(0, index, src, "mean", false), {-5, 9, 5});
  EXPECT_TENSOR(src.gather(0, index), {-2, -2, -7});
  EXPECT_TENSOR(src.scatter_reduce_(0, index, src, "amin", false), {-7, 9, 9});
  EXPECT_REFUSED(x.scatter_reduce(0, index, src, "max"), "'reduce' must be 'sum', ");
}

TEST(Rearranging, OneHot) {
  EXPECT_TENSOR(tensor({2, 0}).one_hot(), {{0, 0, 1}, {1, 0, 0}});
  EXPECT_REFUSED(tensor({2}).one_hot(2), "one_hot: index 2 is out of range for size 2");
  EXPECT_REFUSED(ones({2}).one_hot(), "takes int64, not float32");
}

TEST(Rearranging, ResizingKeepsTheStartOfTheStorage) {
  const Tensor x = arange(6);
  const Tensor tail = x.slice(0, 2);
  EXPECT_TENSOR(x.resize_({2, 2}), {{0, 1}, {2, 3}});
  EXPECT_TENSOR(x.resize_({5}), {0, 1, 2, 3, 4});
  EXPECT_TENSOR(tail.resize_({3, 4})[0], {2, 3, 4, 5});
}

// The CPU has kernels of its own for these, where the reference runs the decompositions.
TEST(Rearranging, KernelsAgreeWithDecompositions) {
  std::mt19937 random(3);
  manual_seed(3);
  for (int round = 0; round < 150; ++round) {
    Dims sizes;
    for (const unsigned most : {3, 5, 70}) sizes.push_back(1 + random() % most);
    const Tensor x = randint(2, sizes, kRealDTypes[round % std::size(kRealDTypes)])
                         .transpose(random() % 3, random() % 3)
                         .slice(random() % 3, {}, {}, 1 + random() % 2);
    const Tensor other = x.to("reference");
    const Dims dims = round % 2 == 0 ? Dims{-1} : Dims{0, 1 + round % 4 / 2};
    ASSERT_TRUE(equal(x.flip(dims), other.flip(dims).to("cpu"))) << round;
    const int64_t size = random() % (x.numel() + 1);
    ASSERT_TRUE(equal(x.nonzero_static(size), other.nonzero_static(size).to("cpu"))) << round;
  }
}

TEST(Rearranging, LargeInputsOnSeveralThreads) {
  const Tensor positions = arange(301 * 1013).view({301, 1013});
  const Tensor mask = rand_like(positions, float32) < 0.3;
  const Tensor found = (mask.nonzero() * tensor({1013, 1})).sum(1);
  EXPECT_TRUE(equal(zeros_like(mask).flatten().index_put({found}, tensor(true)), mask.flatten()));
  EXPECT_TRUE(equal(searchsorted(found, found), arange(mask.sum().item())));
  EXPECT_TRUE(equal(positions.t().flip({0, 1}), (positions.numel() - 1 - positions).t()));
  const Tensor rows = randperm(1013);
  EXPECT_TRUE(equal(positions.t().index_select(0, rows), positions.index_select(1, rows).t()));
}

}  // namespace
}  // namespace keyrail

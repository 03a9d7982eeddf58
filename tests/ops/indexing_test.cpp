#include <cmath>
#include <random>

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"

namespace keyrail {
namespace {

Tensor counting(IntList sizes) { return arange(element_count(sizes)).view(sizes); }

TEST(Triangles, LargeMatricesAgreeWithAMask) {
  for (const Dims& sizes : {Dims{300, 257}, Dims{3, 70, 330}, Dims{2, 500, 66}}) {
    for (const DType dtype : {float32, int64, bool_, bfloat16}) {
      const Tensor dense = randint(1, 9, sizes).to(dtype);
      for (const Tensor& x : {dense, dense.transpose(-1, -2)}) {
        const Tensor above = arange(x.size(-1)) - arange(x.size(-2)).unsqueeze(1);
        for (const int64_t diagonal : {INT64_MIN, -69L, -1L, 0L, 2L, 256L, INT64_MAX}) {
          EXPECT_TRUE(equal(x.tril(diagonal), x * (above <= diagonal)));
          EXPECT_TRUE(equal(x.clone().triu_(diagonal), x * (above >= diagonal)));
        }
        if (dtype != float32) continue;
        const Tensor lower = std::get<1>(lu_unpack(x, empty({0}, int32), true, false));
        EXPECT_TRUE(equal(lower, (x * (above < 0) + (above == 0)).narrow(-1, 0, lower.size(-1))));
      }
    }
  }
}

TEST(Subscripts, NumbersSlicesAndTagsMakeViews) {
  const Tensor x = counting({2, 3, 4});
  EXPECT_TENSOR(x.get({-1, Slice{1}, Slice{{}, -1, 2}}), {{16, 18}, {20, 22}});
  EXPECT_TENSOR(x.get({kEllipsis, tensor(1), kNewAxis, 0}), {{4}, {16}});
  EXPECT_FALSE(x.get({kEllipsis}).is_same(x));
  x.get({0, kEllipsis}).zero_();
  EXPECT_TENSOR(x[0].sum(), 0);
}

TEST(Subscripts, TensorsStayInPlaceOnlyIfTheyAreNeighbours) {
  const Tensor x = counting({2, 3, 4});
  const Tensor i = tensor({1, 0, -1}, int32);
  EXPECT_TENSOR(x.get({Slice{}, i, i}), {{5, 0, 11}, {17, 12, 23}});
  EXPECT_TENSOR(x.get({i, Slice{0, 2}, i}), {{13, 17}, {0, 4}, {15, 19}});
  EXPECT_TENSOR(x.get({0, Slice{0, 2}, i}), {{1, 0, 3}, {5, 4, 7}});
  EXPECT_EQ(x.get({Slice{}, i.view({3, 1}), i}).sizes(), IntList({2, 3, 3}));
}

TEST(Subscripts, MasksAndFlags) {
  const Tensor x = counting({2, 3, 2});
  const Tensor mask = tensor({{true, false, false}, {false, false, true}});
  EXPECT_TENSOR(x.get({mask}), {{0, 1}, {10, 11}});
  EXPECT_TENSOR(x.get({mask, tensor({1, 0})}), {1, 10});
  EXPECT_TENSOR(x.get({kEllipsis, mask[1], 1}), {{5}, {11}});
  EXPECT_EQ(x.get({true}).sizes(), IntList({1, 2, 3, 2}));
  EXPECT_EQ(x.get({0, tensor(false)}).sizes(), IntList({0, 3, 2}));
  EXPECT_TENSOR(tensor(5).get({tensor(true)}), {5});
}

TEST(Subscripts, Writing) {
  const Tensor x = zeros({2, 3});
  x.set({0}, tensor({{{1, 2, 3}}}));
  x.set({1, tensor({0, 0, -1})}, tensor({4, 5, 6}));
  x.set({x == 2}, -1);
  x.set({false}, 9);
  EXPECT_TENSOR(x, {{1, -1, 3}, {5, 0, 6}});
  x.set({Slice{}, tensor({true, false, true})}, tensor({{7}, {8}}));
  x.set({tensor({1, 0})}, x);
  EXPECT_TENSOR(x, {{8, 0, 8}, {7, -1, 7}});
}

TEST(Subscripts, AgreeWithSelectingEachElement) {
  std::mt19937 random(1);
  manual_seed(1);
  for (int round = 0; round < 200; ++round) {
    Tensor x = counting({4, 5, 6, 3});
    for (int step = 0; step < 2; ++step) x = x.transpose(random() % 4, random() % 4);
    x = x.slice(random() % 4, 1, {}, 1 + random() % 2);
    const int64_t first = random() % 3;
    const int64_t second = first + 1 + random() % (3 - first);
    const Tensor a = randint(-x.size(first), x.size(first), {3});
    const Tensor b = randint(-x.size(second), x.size(second), {3});
    Tensors indices(second + 1);
    indices[first] = a;
    indices[second] = b;
    const Tensor items = x.index(indices);
    const Tensor sums = zeros_like(x);
    for (int64_t i = 0; i < 3; ++i) {
      const auto place = [&](const Tensor& whole) {
        return whole.select(second, b[i].item<int64_t>()).select(first, a[i].item<int64_t>());
      };
      ASSERT_TRUE(equal(items.select(second == first + 1 ? first : 0, i), place(x))) << round;
      place(sums) += place(x);
    }
    const Tensor expected = x + sums;
    ASSERT_TRUE(equal(x.index_put_(indices, items, true), expected)) << round;
  }
}

TEST(Subscripts, Refusals) {
  const Tensor x = ones({2, 3});
  EXPECT_THROW(x.get({tensor({2})}), IndexError);
  EXPECT_REFUSED(x.get({tensor({0}), tensor({-4})}), "index -4 is out of range for size 3");
  EXPECT_REFUSED(x.get({0, 0, 0}), "3 indices are too many for the shape [2, 3]");
  EXPECT_REFUSED(x.get({kEllipsis, kEllipsis}), "more than one ellipsis");
  EXPECT_REFUSED(x.get({x[0] > 0}), "a mask of shape [3] does not fit the shape [2, 3]");
  EXPECT_REFUSED(x.get({tensor(1.0)}), "must be integer or bool, not float32");
  EXPECT_REFUSED(x.get({Slice{{}, {}, -1}}), "the step must be positive");
  EXPECT_REFUSED(x.get({tensor({0, 1}), tensor({0, 1, 2})}), "do not broadcast");
  EXPECT_REFUSED(x.set({tensor({0})}, ones({2})), "index_put_: ");
}

TEST(Selection, ByMask) {
  const Tensor x = tensor({{0.0, 2.0, 0.0}, {NAN, -0.0, 1.0}});
  EXPECT_TENSOR(x.nonzero(), {{0, 1}, {1, 0}, {1, 2}});
  EXPECT_TENSOR(x.t().nonzero_static(4), {{0, 1}, {1, 0}, {2, 1}, {-1, -1}});
  EXPECT_EQ(tensor(3).nonzero().sizes(), IntList({1, 0}));
  EXPECT_TENSOR(x.masked_select(x > 0), {2, 1});
  EXPECT_TENSOR(x.masked_scatter(x == 0, arange(5.0, 9.0)), {{5, 2, 6}, {NAN, 7, 1}});
  EXPECT_TENSOR(x[0].masked_scatter(tensor(false), empty({0})), {0, 2, 0});
  EXPECT_REFUSED(x.masked_scatter(x == 0, ones({2})), "more elements than the source has");
}

TEST(Selection, SearchCountsWhatSortsBefore) {
  manual_seed(2);
  for (const char* device : {"cpu", "reference"}) {
    for (const int64_t length : {0, 1, 2, 7, 8, 100}) {
      const Tensor sorted = std::get<0>(randint(9, {3, length}, float32, device).sort());
      const Tensor values = randint(-1, 10, {3, 21}, float32, device);
      const Tensor differences = sorted.unsqueeze(1) - values.unsqueeze(2);
      EXPECT_TRUE(equal(searchsorted(sorted, values), (differences < 0).sum(2)));
      EXPECT_TRUE(equal(searchsorted(sorted, values, false, true), (differences <= 0).sum(2)));
    }
    const Tensor x = tensor({1.0, INFINITY, NAN}, {}, device);
    EXPECT_TENSOR(searchsorted(x, x), {0, 1, 2});
  }
}

}  // namespace
}  // namespace keyrail

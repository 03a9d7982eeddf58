// Order statistics, distinct elements, scans and segments: ties, NaN and positions.
#include <keyrail/autograd/autograd.hpp>
#include <keyrail/ops/formula_terms.hpp>

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"

namespace keyrail {
namespace {

constexpr double kNan = kNotANumber;

/// The CPU has kernels of its own, and the reference takes the decompositions.
class Order : public testing::TestWithParam<const char*> {
 protected:
  static Tensor of(const Literal& values) { return tensor(values, float32, GetParam()); }
};

INSTANTIATE_TEST_SUITE_P(On, Order, testing::Values("cpu", "reference"),
                         [](const auto& each) { return std::string(each.param); });

TEST_P(Order, KthValueIsWhereAStableSortPutsIt) {
  manual_seed(1);
  for (const DType dtype : {float32, float64, int16, int64}) {
    for (const int64_t spread : {3, 30000}) {
      const Tensor x = randint(-spread, spread, {700, 2}, dtype, GetParam());
      const Tensor order = x.argsort(0);
      for (const int64_t k : {1, 2, 350, 699, 700})
        EXPECT_TRUE(equal(std::get<1>(x.kthvalue(k, 0)), order.select(0, k - 1))) << dtype << k;
    }
  }
  EXPECT_REFUSED(of({1, 2}).kthvalue(3), "kthvalue: 'k' must be from 1 to 2, not 3");
}

TEST_P(Order, MediansTakeTheLowerMiddleAndMindNan) {
  const Tensor x = of({{4.0, 1.0, 3.0, 2.0}, {5.0, kNan, 7.0, kNan}, {kNan, kNan, kNan, kNan}});
  EXPECT_TENSOR(std::get<0>(x.median(1)), {2.0, kNan, kNan});
  EXPECT_TENSOR(std::get<1>(x.median(1)), {3, 1, 0});
  EXPECT_TENSOR(std::get<0>(x.nanmedian(1)), {2.0, 5.0, kNan});
  EXPECT_TENSOR(x.median(), kNan);
  EXPECT_TENSOR(x.nanmedian(), 3);
  EXPECT_REFUSED(x.narrow(1, 0, 0).median(1), "nothing to choose from");
}

TEST_P(Order, ModeIsTheSmallestOfTheMostFrequentAtItsLastPlace) {
  const auto [values, indices] = of({{2, 1, 2, 1, 3}, {7, 9, 9, 0, 9}}).mode();
  EXPECT_TENSOR(values, {1, 9});
  EXPECT_TENSOR(indices, {3, 4});
}

TEST_P(Order, RunningExtremesTakeTheLaterOfEqualsAndKeepNan) {
  const Tensor line = of({1.0, 1.0, 0.0, kNan, 5.0, kNan});
  for (const Tensor& x : {line.unsqueeze(1), stack({line, line}, 1)}) {
    EXPECT_TENSOR(std::get<0>(x.cummax(0)).select(1, 0), {1.0, 1.0, 1.0, kNan, kNan, kNan});
    EXPECT_TENSOR(std::get<1>(x.cummax(0)).select(1, 0), {0, 1, 1, 3, 3, 5});
    EXPECT_TENSOR(std::get<1>(x.cummin(0)).select(1, 0), {0, 1, 2, 3, 3, 5});
  }
}

TEST_P(Order, LogcumsumexpNeitherOverflowsNorUnderflows) {
  EXPECT_TENSOR(of({-kInfinity, -kInfinity, -500.0, -500.0, 500.0, kInfinity, 1.0}).logcumsumexp(0),
                {-kInfinity, -kInfinity, -500.0, kLn2 - 500, 500.0, kInfinity, kInfinity});
}

TEST_P(Order, UniqueGivesPlacesAndCounts) {
  const Tensor x = of({{3.0, kNan, 3.0}, {3.0, 1.0, kNan}});
  const auto [values, inverse, counts] = _unique2(x, true, true, true);
  EXPECT_TENSOR(values, {1.0, 3.0, kNan, kNan});
  EXPECT_TENSOR(inverse, {{1, 2, 1}, {1, 0, 3}});
  EXPECT_TENSOR(counts, {1, 3, 1, 1});
  EXPECT_TENSOR(std::get<0>(x.unique_consecutive()), {3.0, kNan, 3.0, 1.0, kNan});

  const auto [columns, places, repeats] = of({{2, 1, 2, 2}, {5, 9, 4, 5}}).unique_dim(1);
  EXPECT_TENSOR(columns, {{1, 2, 2}, {9, 4, 5}});
  EXPECT_TENSOR(places, {2, 0, 1, 2});
  EXPECT_TENSOR(repeats, {1, 1, 2});
}

TEST_P(Order, EmptySegmentsGiveTheIdentity) {
  const Tensor data = of({1, 2, 3, 4});
  const Tensor lengths = of({3, 0, 1}).to(int64);
  EXPECT_TENSOR(segment_reduce(data, "max", lengths), {3.0, -kInfinity, 4.0});
  EXPECT_TENSOR(segment_reduce(data, "mean", lengths), {2.0, kNan, 4.0});
  EXPECT_TENSOR(segment_reduce(data, "prod", {}, {}, of({1, 1, 3}).to(int32)), {1, 6});
}

TEST_P(Order, SegmentProductsHaveTwoDerivativesAtZeros) {
  const Tensor x = of({0, 0, 3, 0, 5}).requires_grad_();
  const Tensor total = segment_reduce(x, "prod", of({3, 2}).to(int64)).sum();
  EXPECT_TENSOR(autograd::grad({total}, {x}, {.retain_graph = true})[0], {0, 0, 0, 5, 0});
  const Tensor slope = autograd::grad({total}, {x}, {.create_graph = true})[0];
  EXPECT_TENSOR(autograd::grad({slope.sum()}, {x})[0], {3, 3, 0, 1, 1});
}

TEST(Segments, MustLieInOrderWithinTheData) {
  const Tensor data = ones({2, 3});
  const auto by_lengths = [&](const Literal& lengths, bool unsafe) {
    segment_reduce(data, "sum", tensor(lengths), {}, {}, 1, unsafe);
  };
  EXPECT_REFUSED(by_lengths({{1, 2}, {1, 1}}, false), "segment_reduce: the lengths of row 1");
  EXPECT_REFUSED(by_lengths({{1, 2}, {4, -1}}, false), "segment 3 has a negative length");
  EXPECT_REFUSED(by_lengths({{1, 9}, {1, 1}}, true), "segment 1 reaches beyond the data");
  EXPECT_REFUSED(by_lengths({1, 2}, false), "do not fit");
}

TEST(Scans, LogcumsumexpKeepsGrowingOverLongLines) {
  EXPECT_TENSOR(zeros(1 << 20).logcumsumexp(0).select(0, -1), 20 * kLn2);
}

TEST(Sort, OrdersLongLinesOfAnyRange) {
  for (const int64_t reach : {int64_t{3}, int64_t{1} << 20, int64_t{1} << 31, int64_t{1} << 62}) {
    const Tensor line = randint(-reach, reach, {20000});
    for (const bool descending : {false, true}) {
      const auto [sorted, order] = line.sort(0, descending);
      const Tensor before = sorted.narrow(0, 0, 19999);
      const Tensor after = sorted.narrow(0, 1, 19999);
      const Tensor is_stable =
          (before == after) & (order.narrow(0, 0, 19999) < order.narrow(0, 1, 19999));
      EXPECT_TRUE((is_stable | (descending ? before > after : before < after)).all().item<bool>());
      EXPECT_TRUE(equal(line.gather(0, order), sorted));
    }
  }
}

}  // namespace
}  // namespace keyrail

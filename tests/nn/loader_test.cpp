#include "nn/values.hpp"
#include "support/opaque_device.hpp"

namespace keyrail::test {
namespace {

using Batches = std::vector<std::vector<double>>;

Batches one_epoch(data::Loader<1>& loader) {
  Batches batches;
  for (const auto& [rows] : loader) batches.push_back(values(rows));
  EXPECT_EQ(batches.size(), loader.size());
  return batches;
}

Batches first_epoch(int64_t rows, data::LoaderOptions options) {
  data::Loader loader({arange(rows)}, options);
  return one_epoch(loader);
}

TEST(Loader, CutsRowsIntoBatches) {
  EXPECT_EQ(first_epoch(5, {.batch_size = 2}), (Batches{{0, 1}, {2, 3}, {4}}));
  EXPECT_EQ(first_epoch(5, {.batch_size = 2, .drop_last = true}), (Batches{{0, 1}, {2, 3}}));
  EXPECT_EQ(first_epoch(2, {.batch_size = INT64_MAX}), (Batches{{0, 1}}));
  EXPECT_EQ(first_epoch(0, {.batch_size = 2, .shuffle = true}), Batches{});
}

TEST(Loader, ShufflesEveryRowOnceAndKeepsPairsTogether) {
  const Tensor rows = arange(50);
  std::vector<double> seen;
  for (const auto& [x, y] : data::Loader({rows, -rows}, {.batch_size = 8, .shuffle = true})) {
    EXPECT_EQ(values(x), values(-y));
    for (const double row : values(x)) seen.push_back(row);
  }
  EXPECT_NE(seen, values(rows));
  EXPECT_THAT(seen, testing::UnorderedElementsAreArray(values(rows)));
}

TEST(Loader, OrderDependsOnSeedAndEpochAlone) {
  const data::LoaderOptions options{.batch_size = 50, .shuffle = true, .seed = 7};
  data::Loader loader({arange(50)}, options);
  const Batches first = one_epoch(loader);
  const Batches second = one_epoch(loader);
  EXPECT_NE(first, second);
  EXPECT_NE(first, first_epoch(50, {.batch_size = 50, .shuffle = true, .seed = 8}));
  manual_seed(123);
  data::Loader resumed({arange(50)}, options);
  resumed.set_epoch(1);
  EXPECT_EQ(one_epoch(resumed), second);
}

TEST(Loader, HandsOutCopiesOnTheWantedDevice) {
  const Tensor rows = ones({2, 3});
  for (const auto& [x] : data::Loader({rows}, {})) x.zero_();
  EXPECT_EQ(rows.sum().item<float>(), 6);
  data::Loader moving({rows}, {.device = opaque_device()});
  EXPECT_EQ((*moving.begin())[0].device(), opaque_device());
}

TEST(Loader, RefusesBadArguments) {
  EXPECT_REFUSED(data::Loader({ones({3, 2}), ones({4})}, {}), "[3, 2] and [4] differ");
  EXPECT_REFUSED(data::Loader({ones({})}, {}), "a tensor has no rows");
  EXPECT_REFUSED(data::Loader({ones({3})}, {.batch_size = 0}), "batch_size is 0");
}

}  // namespace
}  // namespace keyrail::test

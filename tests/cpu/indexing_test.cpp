// Gather, scatter, scan and sort.
#include <gtest/gtest.h>

#include <cmath>
#include <keyrail/sdk/kernel.hpp>

#include "cpu/harness.hpp"

namespace keyrail::test {
namespace {

kr_dtype any_dtype() { return static_cast<kr_dtype>(random_integer(0, KR_DTYPE_COUNT - 1)); }

Sizes any_sizes(int round) {
  if (round % 40 == 0) return pick<Sizes>({{150, 600}, {3, 90, 100}, {40000}, {2, 40000}});
  return pick<Sizes>({{1}, {9}, {300}, {4, 33}, {33, 4}, {2, 5, 7}, {3, 130}});
}

/// A gather or scatter along dimension `dim` of a table that has `extent` entries there.
Job indexing(kr_primitive_kind kind, const Sizes& sizes, std::int64_t dim, kr_dtype dtype) {
  Job job{.kind = kind, .sizes = sizes, .extent = random_integer(1, 9)};
  // The table's memory has one more dimension than the job, which only indices move along.
  Sizes table_sizes = sizes;
  table_sizes[dim] = job.extent;
  Sizes table_strides = random_strides(table_sizes);
  job.step = std::exchange(table_strides[dim], 0);
  table_sizes.push_back(job.extent);
  table_strides.push_back(job.step);
  const bool gathers = kind == KR_GATHER;
  Array table(dtype, gathers ? KR_ROLE_INPUT : KR_ROLE_OUTPUT, table_sizes, table_strides);
  Array other(dtype, gathers ? KR_ROLE_OUTPUT : KR_ROLE_INPUT, sizes, random_strides(sizes));
  Array index(KR_INT64, KR_ROLE_INPUT, sizes,
              broadcast_some(broadcast_some(random_strides(sizes))));
  table.fill(-2, 2);
  other.fill(-1, 1);
  index.fill(0, job.extent - 1);
  job.operands = {gathers ? table : other, index, gathers ? other : table};
  return job;
}

TEST(CpuIndexing, GatherAndScatter) {
  for (int round = 0; round < 600 && !HasFailure(); ++round) {
    const Sizes sizes = any_sizes(round);
    Job job = indexing(pick({KR_GATHER, KR_SCATTER, KR_SCATTER}), sizes,
                       random_integer(0, std::ssize(sizes) - 1),
                       pick<kr_dtype>({KR_FLOAT32, any_dtype()}));
    job.combiner = static_cast<kr_combiner>(random_integer(0, KR_COMBINE_REPLACE));
    expect_as_reference(job);
  }
}

TEST(CpuIndexing, AnIndexOutOfRangeIsNamed) {
  for (const kr_primitive_kind kind : {KR_GATHER, KR_SCATTER}) {
    for (const std::int64_t bad : {std::int64_t{-1}, std::int64_t{1} << 40}) {
      Job job = indexing(kind, {300, 600}, 0, KR_FLOAT32);
      job.operands[1].set(0, {.integer = bad});
      const Outcome outcome = plugins().back().run(job);
      EXPECT_EQ(outcome.code, KR_INDEX_ERROR);
      EXPECT_EQ(outcome.message, "index " + std::to_string(bad) + " is out of range for size " +
                                     std::to_string(job.extent));
    }
  }
}

TEST(CpuScan, EveryCombinerAndType) {
  for (int round = 0; round < 300 && !HasFailure(); ++round) {
    Job job{.kind = KR_SCAN, .sizes = any_sizes(round)};
    job.combiner = static_cast<kr_combiner>(random_integer(0, KR_COMBINE_MAX));
    const kr_dtype dtype = any_dtype();
    Array& input =
        job.add(dtype, KR_ROLE_INPUT, broadcast_some(random_strides(job.sizes))).fill(-1, 1);
    if (sdk::is_floating(dtype) && round % 3 == 0) input.set(0, {.real = NAN});
    job.add(dtype, KR_ROLE_OUTPUT, random_strides(job.sizes));
    expect_as_reference(job);
  }
}

TEST(CpuSort, IsStableAndPutsNanLast) {
  for (int round = 0; round < 200 && !HasFailure(); ++round) {
    Job job{.kind = KR_SORT, .sizes = any_sizes(round), .descending = random_integer(0, 1) == 0};
    const kr_dtype dtype = any_dtype();
    const std::int64_t most = pick<std::int64_t>({3, 1000, INT64_MAX});
    Array& input = job.add(dtype, KR_ROLE_INPUT, random_strides(job.sizes)).fill(-most, most);
    for (std::int64_t i = 0; sdk::is_floating(dtype) && i < job.sizes.back(); i += 3) {
      input.set(i * input.strides().back(),
                {.real = pick<double>({NAN, -NAN, 0, -0.0, -INFINITY})});
    }
    job.add(dtype, KR_ROLE_OUTPUT, random_strides(job.sizes));
    job.add(KR_INT64, KR_ROLE_OUTPUT, random_strides(job.sizes));
    expect_as_reference(job);
  }
}

}  // namespace
}  // namespace keyrail::test

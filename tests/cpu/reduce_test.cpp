// Reductions over random layouts, and the accuracy and repeatability of long sums.
#include <gtest/gtest.h>

#include <cmath>
#include <keyrail/sdk/kernel.hpp>

#include "cpu/harness.hpp"

namespace keyrail::test {
namespace {

Sizes output_strides(const Job& job, bool dense) {
  const Sizes kept(job.sizes.begin(), job.sizes.end() - job.reduced_rank);
  Sizes strides = dense ? dense_strides(kept) : random_strides(kept);
  strides.resize(job.sizes.size());
  return strides;
}

/// Joins the elements of one input, which the caller fills.
Job plain_reduce(const Sizes& sizes, const Sizes& strides, int reduced_rank, kr_dtype dtype,
                 kr_combiner combiner) {
  Job job{.kind = KR_REDUCE, .sizes = sizes, .reduced_rank = reduced_rank};
  job.add(dtype, KR_ROLE_INPUT, strides);
  job.add(dtype, KR_ROLE_OUTPUT, output_strides(job, random_integer(0, 1) == 0));
  job.program.accumulate(0, combiner, job.program.load(dtype, 0));
  job.epilogue.store(1, job.epilogue.source(KR_OP_ACCUMULATOR, sdk::widened(dtype), 0));
  return job;
}

/// sum(a * b) + c and max(a + index), with two accumulators of different widths.
Job fused_reduce(const Sizes& sizes, int reduced_rank) {
  Job job{.kind = KR_REDUCE, .sizes = sizes, .reduced_rank = reduced_rank};
  job.add(KR_FLOAT32, KR_ROLE_INPUT, random_strides(sizes)).fill(-5, 5);
  job.add(KR_FLOAT32, KR_ROLE_INPUT, broadcast_some(random_strides(sizes))).fill(-5, 5);
  job.add(KR_INT64, KR_ROLE_INDEX, broadcast_some(dense_strides(sizes)));
  job.add(KR_FLOAT32, KR_ROLE_INPUT, broadcast_some(output_strides(job, false))).fill(-5, 5);
  job.add(KR_FLOAT32, KR_ROLE_OUTPUT, output_strides(job, false));
  job.add(KR_INT64, KR_ROLE_OUTPUT, output_strides(job, false));
  Code& code = job.program;
  const int a = code.load(KR_FLOAT32, 0);
  const int product = code.op(KR_OP_MUL, KR_FLOAT32, a, code.load(KR_FLOAT32, 1));
  const int whole = code.op(KR_OP_CAST, KR_INT64, a);
  const int moved = code.op(KR_OP_ADD, KR_INT64, whole, code.load(KR_INT64, 2));
  code.accumulate(1, KR_COMBINE_MAX, moved);
  code.accumulate(0, KR_COMBINE_SUM, product);
  Code& end = job.epilogue;
  const int sum = end.source(KR_OP_ACCUMULATOR, KR_FLOAT32, 0);
  const int largest = end.source(KR_OP_ACCUMULATOR, KR_INT64, 1);
  end.store(4, end.op(KR_OP_ADD, KR_FLOAT32, sum, end.load(KR_FLOAT32, 3)));
  end.store(5, largest);
  return job;
}

Sizes random_sizes() {
  Sizes sizes;
  for (std::int64_t rank = random_integer(1, 4); rank > 0; --rank) {
    const std::int64_t size = pick({1, 2, 3, 8, 10, 16, 17, 65, 129, 300, 1024, 1025});
    sizes.push_back(sdk::product(sizes) * size > 9000 ? 2 : size);
  }
  return sizes;
}

TEST(CpuReduce, EveryCombinerAndTypeOnRandomLayouts) {
  for (int round = 0; round < 800 && !HasFailure(); ++round) {
    const Sizes sizes = random_sizes();
    const auto dtype = static_cast<kr_dtype>(random_integer(0, KR_DTYPE_COUNT - 1));
    const auto combiner = static_cast<kr_combiner>(random_integer(0, KR_COMBINE_MAX));
    const Sizes strides = pick({random_strides(sizes), broadcast_some(random_strides(sizes))});
    Job job = plain_reduce(sizes, strides, static_cast<int>(random_integer(1, std::ssize(sizes))),
                           dtype, combiner);
    const std::int64_t most = combiner == KR_COMBINE_PRODUCT && sdk::is_floating(dtype) ? 1 : 99;
    job.operands[0].fill(-most, most);
    if (sdk::is_floating(dtype) && round % 3 == 0) job.operands[0].set(0, {.real = NAN});
    expect_as_reference(job);
  }
}

TEST(CpuReduce, ProgramsAndEpilogues) {
  for (int round = 0; round < 300 && !HasFailure(); ++round) {
    const Sizes sizes = random_sizes();
    expect_as_reference(
        fused_reduce(sizes, static_cast<int>(random_integer(1, std::ssize(sizes)))));
  }
}

TEST(CpuReduce, LargeSpacesOnSeveralThreads) {
  for (const Sizes& sizes : {Sizes{150001}, Sizes{3, 50001}, Sizes{130, 1100}, Sizes{1100, 130},
                             Sizes{5000, 30}, Sizes{5, 3000, 9}}) {
    for_each_thread_count(
        [&] { expect_as_reference(fused_reduce(sizes, sizes.size() == 3 ? 2 : 1)); });
    if (sizes.size() != 2) continue;
    Job columns = plain_reduce(sizes, {1, sizes[0]}, 1, KR_FLOAT32, KR_COMBINE_SUM);
    columns.operands[0].fill(-9, 9);
    expect_as_reference(columns);
  }
}

TEST(CpuReduce, LongSumsDoNotDrift) {
  constexpr std::int64_t kLength = 1 << 25;
  for (const Sizes& sizes : {Sizes{1, kLength}, Sizes{4, kLength / 4}}) {
    Job job = plain_reduce(sizes, {1, 0}, 1, KR_FLOAT32, KR_COMBINE_SUM);
    job.operands[0].set(0, {.real = 0.1});
    const double exact = job.operands[0].get(0).real * static_cast<double>(sizes[1]);
    for (const Plugin& plugin : plugins()) {
      plugin.run(job);
      EXPECT_NEAR(job.operands[1].get(0).real / exact, 1, 4e-6);
    }
  }
}

TEST(CpuReduce, SumsDoNotDependOnTheThreadCount) {
  for (const Sizes& strides : {Sizes{40000, 1}, Sizes{1, 20}}) {
    Job job = plain_reduce({20, 40000}, strides, 1, KR_FLOAT32, KR_COMBINE_SUM);
    job.operands[0].fill_reals(-1, 1);
    plugins().back().run(job);
    const Array first = job.operands[1];
    for_each_thread_count([&] {
      plugins().back().run(job);
      EXPECT_EQ(job.operands[1].difference(first), "");
    });
  }
}

}  // namespace
}  // namespace keyrail::test

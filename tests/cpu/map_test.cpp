// Maps over random layouts and random programs.
#include <gtest/gtest.h>

#include <keyrail/sdk/kernel.hpp>

#include "cpu/harness.hpp"

namespace keyrail::test {
namespace {

/// A value that takes one random step from those in `values`.
int random_step(Code& code, const std::vector<int>& values, kr_dtype type) {
  const auto any = [&] { return values[random_integer(0, std::ssize(values) - 1)]; };
  const int a = any();
  const int b = any();
  switch (random_integer(0, 5)) {
    case 0: {
      const int holds = code.op(pick({KR_OP_EQ, KR_OP_NE, KR_OP_LT, KR_OP_LE}), KR_BOOL, a, b);
      const int chosen = code.op(KR_OP_SELECT, type, holds, any(), any());
      const int again = pick({KR_OP_SELECT, KR_OP_SELECT, KR_OP_CAST}) == KR_OP_SELECT
                            ? code.op(KR_OP_SELECT, type, holds, a, chosen)
                            : code.op(KR_OP_CAST, type, holds);
      return pick({chosen, code.op(KR_OP_SUB, type, chosen, again)});
    }
    case 1: return code.op(KR_OP_CAST, type, code.op(KR_OP_CAST, pick({KR_BOOL, KR_FLOAT64}), a));
    default: return code.op(pick({KR_OP_ADD, KR_OP_SUB, KR_OP_MIN, KR_OP_MAX}), type, a, b);
  }
}

/// Adds a loop whose variables join `values`.
void add_loop(Code& code, std::vector<int>& values, kr_dtype type) {
  const std::vector variables{code.op(KR_OP_CARRY, type, values.back()),
                              code.op(KR_OP_CARRY, type, values.front())};
  values.append_range(variables);
  code.repeat(random_integer(1, 3));
  std::vector<int> inside = values;
  for (int i = 0; i < 4; ++i) inside.push_back(random_step(code, inside, type));
  code.op(KR_OP_NEXT, type, variables[0], inside.back());
  code.op(KR_OP_NEXT, type, variables[1], inside[inside.size() - 2]);
  code.op(KR_OP_END, type);
}

Job random_map(const Sizes& sizes, kr_dtype dtype, std::int64_t steps) {
  const kr_dtype type = sdk::widened(dtype);
  const bool dense = random_integer(0, 2) == 0;
  const auto layout = [&] { return dense ? dense_strides(sizes) : random_strides(sizes); };
  Job job{.sizes = sizes};
  job.scalars = {sdk::is_floating(type) ? kr_scalar{.real = 3} : kr_scalar{.integer = 3}};
  Code& code = job.program;
  std::vector values{code.constant(type, 2), code.source(KR_OP_SCALAR, type, 0)};
  std::vector<int> writable;
  for (int slot = 0; slot < 3; ++slot) {
    const bool whole = random_integer(0, 1) == 0;
    job.add(dtype, KR_ROLE_INPUT, whole ? layout() : broadcast_some(layout())).fill(-9, 9);
    values.push_back(code.load(dtype, slot));
    if (whole) writable.push_back(slot);
    if (steps > 0) values.push_back(random_step(code, values, type));
  }
  if (random_integer(0, 3) == 0) {
    job.add(KR_INT64, KR_ROLE_INDEX, broadcast_some(layout()));
    values.push_back(code.op(KR_OP_CAST, type, code.load(KR_INT64, 3)));
  }
  if (random_integer(0, 3) == 0) add_loop(code, values, type);
  for (std::int64_t i = 0; i < steps; ++i) values.push_back(random_step(code, values, type));

  for (std::int64_t outputs = random_integer(1, 3); outputs > 0; --outputs) {
    const auto slot = static_cast<int>(job.operands.size());
    Sizes strides = layout();
    if (!writable.empty() && random_integer(0, 1) == 0) {
      job.in_place.emplace_back(slot, writable.back());
      strides = job.operands[writable.back()].strides();
      writable.pop_back();
    }
    job.add(dtype, KR_ROLE_OUTPUT, strides);
    code.store(slot, pick({values.back(), values[random_integer(0, std::ssize(values) - 1)]}));
  }
  return job;
}

TEST(CpuMap, RandomProgramsOnRandomLayouts) {
  for (int round = 0; round < 1200 && !HasFailure(); ++round) {
    Sizes sizes;
    for (std::int64_t rank = random_integer(1, 4); rank > 0; --rank) {
      const std::int64_t size = pick({1, 2, 3, 8, 10, 15, 16, 17, 33, 64, 257, 1023, 1024, 1025});
      sizes.push_back(sdk::product(sizes) * size > 6000 ? 1 : size);
    }
    const kr_dtype dtype =
        pick({KR_FLOAT32, KR_FLOAT32, KR_FLOAT64, KR_INT8, KR_INT64, KR_BFLOAT16});
    expect_as_reference(random_map(sizes, dtype, pick({0, 0, 1, 5})));
  }
}

TEST(CpuMap, LargeSpacesOnSeveralThreads) {
  for (const Sizes& sizes : {Sizes{70001}, Sizes{301, 259}, Sizes{9, 700, 10}, Sizes{3, 30000}}) {
    for_each_thread_count([&] { expect_as_reference(random_map(sizes, KR_FLOAT32, 3)); });
  }
}

TEST(CpuMap, ProgramsWithMoreLiveValuesThanFitTheCache) {
  expect_as_reference(random_map({700}, KR_FLOAT64, 1500));
}

TEST(CpuMap, EveryFunctionOfTwoMasks) {
  for (int table = 0; table < 16; ++table) {
    Job job{.sizes = {pick<std::int64_t>({1, 67, 300001})}};
    for (int slot = 0; slot < 2; ++slot) job.add(KR_BOOL, KR_ROLE_INPUT, {1}).fill(0, 1);
    job.add(KR_BOOL, KR_ROLE_OUTPUT, {1});
    if (table % 3 == 0) job.in_place.emplace_back(2, 1);
    Code& code = job.program;
    const int first = code.load(KR_BOOL, 0);
    const int second = code.load(KR_BOOL, 1);
    const auto half = [&](int bits) {
      const int yes = code.constant(KR_BOOL, bits >> 1 & 1);
      return code.op(KR_OP_SELECT, KR_BOOL, second, yes, code.constant(KR_BOOL, bits & 1));
    };
    code.store(2, code.op(KR_OP_SELECT, KR_BOOL, first, half(table >> 2), half(table)));
    expect_as_reference(job);
  }
}

TEST(CpuMap, AFailedCheckQuotesTheFirstBadValue) {
  Job job{.sizes = {200000}};
  Array& input = job.add(KR_INT64, KR_ROLE_INPUT, {1}).fill(0, 9);
  input.set(60001, {.integer = 17});
  input.set(190000, {.integer = 18});
  job.add(KR_INT64, KR_ROLE_OUTPUT, {1});
  Code& code = job.program;
  const int value = code.load(KR_INT64, 0);
  code.check(code.op(KR_OP_LT, KR_BOOL, value, code.constant(KR_INT64, 10)), value, KR_INDEX_ERROR,
             "class {} is unknown");
  code.store(1, value);
  for (const Plugin& plugin : plugins()) {
    const Outcome outcome = plugin.run(job);
    EXPECT_EQ(outcome.code, KR_INDEX_ERROR);
    EXPECT_EQ(outcome.message, "class 17 is unknown");
  }
}

TEST(CpuMap, ACheckOfAScalar) {
  Job job{.sizes = {5}};
  job.add(KR_BOOL, KR_ROLE_OUTPUT, {1});
  const int flag = job.program.source(KR_OP_SCALAR, KR_BOOL, 0);
  job.program.check(flag, -1, KR_VALUE_ERROR, "no good");
  job.program.store(0, flag);
  job.scalars = {{.integer = 1}};
  expect_as_reference(job);
  job.scalars = {{.integer = 0}};
  EXPECT_EQ(plugins().back().run(job).message, "no good");
}

}  // namespace
}  // namespace keyrail::test

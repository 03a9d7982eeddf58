// Matrix products of whole numbers, which are exact in any order of addition.
#include <gtest/gtest.h>

#include <keyrail/sdk/kernel.hpp>

#include "cpu/harness.hpp"

namespace keyrail::test {
namespace {

enum class Epilogue { kStore, kAdd, kOther };

/// Random strides that are 0 in the dimension `from_end` places from the end.
Sizes strides_without(Sizes sizes, int from_end) {
  sizes.erase(sizes.end() - from_end);
  Sizes strides = random_strides(sizes);
  strides.insert(strides.end() - from_end + 1, 0);
  return strides;
}

Job product(const Sizes& sizes, kr_dtype dtype, Epilogue epilogue, bool broadcasts) {
  const kr_dtype type = sdk::widened(dtype);
  const auto input = [&](int from_end) {
    const Sizes strides = strides_without(sizes, from_end);
    return broadcasts ? broadcast_some(strides) : strides;
  };
  Job job{.kind = KR_MATMUL, .sizes = sizes};
  job.add(dtype, KR_ROLE_INPUT, input(2)).fill(-4, 4);
  job.add(dtype, KR_ROLE_INPUT, input(3)).fill(-4, 4);
  job.add(dtype, KR_ROLE_OUTPUT, strides_without(sizes, 1));
  Code& code = job.epilogue;
  int result = code.source(KR_OP_ACCUMULATOR, type, 0);
  if (epilogue != Epilogue::kStore) {
    job.add(dtype, KR_ROLE_INPUT, broadcast_some(strides_without(sizes, 1))).fill(-9, 9);
    result = code.op(KR_OP_ADD, type, result, code.load(dtype, 3));
  }
  if (epilogue == Epilogue::kOther)
    result = code.op(KR_OP_MAX, type, result, code.constant(type, 0));
  code.store(2, result);
  return job;
}

Epilogue any_epilogue() { return pick({Epilogue::kStore, Epilogue::kAdd, Epilogue::kOther}); }

TEST(CpuMatmul, RandomShapesLayoutsAndTypes) {
  for (int round = 0; round < 1000 && !HasFailure(); ++round) {
    Sizes sizes = pick<Sizes>({{}, {}, {1}, {3}, {2, 3}});
    for (int i = 0; i < 3; ++i) {
      const std::int64_t size = pick({1, 1, 2, 5, 7, 8, 14, 16, 17, 32, 47, 64, 65, 257});
      sizes.push_back(sdk::product(sizes) * size > 30000 ? 3 : size);
    }
    const auto other = static_cast<kr_dtype>(random_integer(KR_UINT8, KR_FLOAT64));
    const kr_dtype dtype = pick<kr_dtype>({KR_FLOAT32, KR_FLOAT32, KR_FLOAT64, other});
    expect_as_reference(product(sizes, dtype, any_epilogue(), round % 3 == 0));
  }
}

TEST(CpuMatmul, LargeProductsOnSeveralThreads) {
  for (const Sizes& sizes :
       {Sizes{530, 9, 270}, Sizes{13, 200, 530}, Sizes{131, 130, 67}, Sizes{3, 70, 70, 70},
        Sizes{9, 40, 70, 50}, Sizes{900, 1, 300}, Sizes{3, 70, 130}, Sizes{70, 3, 130}}) {
    for_each_thread_count(
        [&] { expect_as_reference(product(sizes, KR_FLOAT32, any_epilogue(), false)); });
  }
}

}  // namespace
}  // namespace keyrail::test

// Every instruction on every type that it takes, over special values and the whole range.
#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <numbers>

#include "cpu/harness.hpp"

namespace keyrail::test {
namespace {

constexpr std::int64_t kCount = 6007;
constexpr std::initializer_list<kr_dtype> kFloats{KR_FLOAT32, KR_FLOAT64};
constexpr std::initializer_list<kr_dtype> kIntegers{KR_INT32, KR_INT64};
constexpr std::initializer_list<kr_dtype> kNumbers{KR_INT32, KR_INT64, KR_FLOAT32, KR_FLOAT64};
constexpr std::initializer_list<kr_dtype> kValues{KR_BOOL, KR_INT32, KR_INT64, KR_FLOAT32,
                                                  KR_FLOAT64};

template <class T>
double hard_real() {
  using Limits = std::numeric_limits<T>;
  const double sign = pick({-1.0, 1.0});
  switch (random_integer(0, 5)) {
    case 0:
      return sign *
             pick<double>({0, 0.5, 1, 1.5, 2, 2.5, 3, Limits::infinity(), Limits::quiet_NaN(),
                           Limits::max(), Limits::min(), Limits::denorm_min(), 8388609});
    case 1: {
      const auto exponent =
          random_integer(Limits::min_exponent - Limits::digits, Limits::max_exponent);
      return sign * std::ldexp(random_real(0.5, 0.99), static_cast<int>(exponent));
    }
    case 2: return std::numbers::pi / 2 * static_cast<double>(random_integer(-20000, 20000));
    case 3: return random_real(-1.2, 1) * std::log(Limits::max());
    default: return random_real(-4, 4);
  }
}

kr_scalar hard_value(kr_dtype type) {
  if (type == KR_FLOAT64) return {.real = hard_real<double>()};
  if (sdk::is_floating(type)) return {.real = hard_real<float>()};
  if (type == KR_BOOL) return {.integer = random_integer(0, 1)};
  const std::int64_t most = type == KR_INT64 ? INT64_MAX : INT32_MAX;
  return {.integer = pick<std::int64_t>(
              {0, -1, most, -most - 1, random_integer(-70, 70), random_integer(-most - 1, most)})};
}

/// One instruction, with an input of hard values for each argument.
Job single(kr_opcode opcode, kr_dtype type, const std::vector<kr_dtype>& arguments) {
  Job job{.sizes = {kCount}};
  std::vector<int> values(3, -1);
  for (int slot = 0; slot < std::ssize(arguments); ++slot) {
    Array& input = job.add(arguments[slot], KR_ROLE_INPUT, {1});
    for (std::int64_t i = 0; i < kCount; ++i) input.set(i, hard_value(arguments[slot]));
    values[slot] = job.program.load(arguments[slot], slot);
  }
  job.add(type, KR_ROLE_OUTPUT, {1});
  job.program.store(static_cast<int>(arguments.size()),
                    job.program.op(opcode, sdk::widened(type), values[0], values[1], values[2]));
  return job;
}

void expect_opcodes(std::initializer_list<kr_opcode> opcodes, std::initializer_list<kr_dtype> types,
                    int arity, double ulps = 0) {
  for (const kr_opcode opcode : opcodes) {
    SCOPED_TRACE("opcode " + std::to_string(opcode));
    for (const kr_dtype type : types) {
      const bool compares = opcode >= KR_OP_EQ && opcode <= KR_OP_LE;
      expect_as_reference(single(opcode, compares ? KR_BOOL : type, std::vector(arity, type)),
                          ulps);
    }
  }
}

TEST(CpuOpcodes, Arithmetic) {
  // The reference rounds twice, first to long double, which can move a float64 by one unit.
  expect_opcodes({KR_OP_ADD, KR_OP_SUB, KR_OP_MUL, KR_OP_DIV}, {KR_FLOAT64}, 2, 1);
  expect_opcodes({KR_OP_ADD, KR_OP_SUB, KR_OP_MUL, KR_OP_DIV}, {KR_INT32, KR_INT64, KR_FLOAT32}, 2);
  expect_opcodes({KR_OP_REM, KR_OP_MIN, KR_OP_MAX}, kNumbers, 2);
  expect_opcodes({KR_OP_NEG, KR_OP_ABS}, kNumbers, 1);
  expect_opcodes({KR_OP_FLOOR, KR_OP_TRUNC, KR_OP_ROUND}, kFloats, 1);
}

TEST(CpuOpcodes, Comparisons) {
  expect_opcodes({KR_OP_EQ, KR_OP_NE, KR_OP_LT, KR_OP_LE}, kNumbers, 2);
  for (const kr_dtype type : kValues)
    expect_as_reference(single(KR_OP_SELECT, type, {KR_BOOL, type, type}));
}

TEST(CpuOpcodes, Bits) {
  expect_opcodes({KR_OP_AND, KR_OP_OR, KR_OP_XOR}, {KR_BOOL, KR_INT32, KR_INT64}, 2);
  expect_opcodes({KR_OP_NOT}, {KR_BOOL, KR_INT32, KR_INT64}, 1);
  expect_opcodes({KR_OP_SHL, KR_OP_SHR}, kIntegers, 2);
  expect_opcodes({KR_OP_MULHI}, {KR_INT32}, 2);
  for (const auto& [bits, real] :
       {std::pair(KR_INT32, KR_FLOAT32), std::pair(KR_INT64, KR_FLOAT64)}) {
    expect_as_reference(single(KR_OP_BITCAST, bits, {real}));
    expect_as_reference(single(KR_OP_BITCAST, real, {bits}));
  }
}

TEST(CpuOpcodes, FunctionsAreWithinFourUnitsInTheLastPlace) {
  expect_opcodes({KR_OP_SQRT, KR_OP_EXP, KR_OP_EXPM1, KR_OP_LOG, KR_OP_LOG1P, KR_OP_SIN, KR_OP_COS,
                  KR_OP_TANH, KR_OP_ERF},
                 kFloats, 1, 4);
  expect_opcodes({KR_OP_POW, KR_OP_ATAN2}, kFloats, 2, 4);
}

// Hard values send whole vectors to the library; these stay with the polynomials.
TEST(CpuOpcodes, FunctionsAreAsCloseOnOrdinaryValues) {
  for (const double reach : {1e-3, 1.0, 3.0, 80.0}) {
    for (const kr_opcode opcode : {KR_OP_EXPM1, KR_OP_LOG, KR_OP_LOG1P, KR_OP_POW, KR_OP_ATAN2}) {
      const bool is_binary = opcode >= KR_OP_POW;
      Job job = single(opcode, KR_FLOAT32, std::vector<kr_dtype>(is_binary ? 2 : 1, KR_FLOAT32));
      const double center = opcode == KR_OP_LOG || opcode == KR_OP_POW ? 1 : 0;
      job.operands[0].fill_reals(center - reach, center + reach);
      if (is_binary) job.operands[1].fill_reals(-80 / reach, 80 / reach);
      SCOPED_TRACE("opcode " + std::to_string(opcode));
      expect_as_reference(job, 3);
    }
  }
}

TEST(CpuOpcodes, OddFunctionsKeepTheSignOfZero) {
  for (const kr_opcode opcode : {KR_OP_SIN, KR_OP_TANH, KR_OP_ERF, KR_OP_EXPM1, KR_OP_LOG1P,
                                 KR_OP_SQRT, KR_OP_ROUND, KR_OP_TRUNC, KR_OP_FLOOR}) {
    for (const Plugin& plugin : plugins()) {
      Job job = single(opcode, KR_FLOAT32, {KR_FLOAT32});
      job.operands[0].set(0, {.real = -0.0});
      plugin.run(job);
      EXPECT_TRUE(std::signbit(job.operands[1].get(0).real)) << "opcode " << opcode;
    }
  }
}

TEST(CpuOpcodes, MultiplyAdd) {
  for (const kr_dtype type : kFloats) {
    Job job = single(KR_OP_FMA, type, {type, type, type});
    for (int slot = 0; slot < 3; ++slot) job.operands[slot].fill(-1000, 1000);
    expect_as_reference(job);
  }
}

TEST(CpuOpcodes, CastsBetweenAllElementTypes) {
  for (kr_dtype from = 0; from < KR_DTYPE_COUNT; ++from) {
    for (kr_dtype to = 0; to < KR_DTYPE_COUNT; ++to) {
      Job job = single(KR_OP_CAST, to, {from});
      const bool may_overflow = sdk::is_floating(from) && !sdk::is_floating(to) && to != KR_BOOL;
      if (may_overflow) job.operands[0].fill_reals(-60000, 60000);
      expect_as_reference(job);
    }
  }
}

TEST(CpuOpcodes, AnyNonzeroByteIsTrue) {
  Job job = single(KR_OP_NOT, KR_BOOL, {KR_BOOL});
  job.operands[0] = Array(KR_BOOL, KR_ROLE_INPUT, {kCount});  // full of guard bytes
  expect_as_reference(job);
}

TEST(CpuOpcodes, AnInstructionOnTheWrongTypeIsAnError) {
  Job job = single(KR_OP_SIN, KR_INT32, {KR_INT32});
  EXPECT_EQ(plugins().back().run(job).code, KR_VALUE_ERROR);
}

}  // namespace
}  // namespace keyrail::test

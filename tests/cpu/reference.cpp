#include "cpu/reference.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

namespace keyrail::test {
namespace {

using std::int64_t;
using std::uint64_t;

kr_scalar real(kr_dtype type, long double value) {
  return {.real = type == KR_FLOAT32 ? static_cast<float>(value) : static_cast<double>(value)};
}

kr_scalar integer(kr_dtype type, uint64_t value) {
  if (type == KR_BOOL) return {.integer = value != 0 ? 1 : 0};
  return {.integer =
              type == KR_INT32 ? static_cast<std::int32_t>(value) : static_cast<int64_t>(value)};
}

long double on_reals(kr_opcode opcode, long double a, long double b, long double c) {
  switch (opcode) {
    case KR_OP_ADD: return a + b;
    case KR_OP_SUB: return a - b;
    case KR_OP_MUL: return a * b;
    case KR_OP_DIV: return a / b;
    case KR_OP_REM: return std::fmod(a, b);
    case KR_OP_NEG: return -a;
    case KR_OP_ABS: return std::abs(a);
    case KR_OP_MIN: return std::isnan(a) || a < b ? a : b;
    case KR_OP_MAX: return std::isnan(a) || a > b ? a : b;
    case KR_OP_FMA: return a * b + c;
    case KR_OP_FLOOR: return std::floor(a);
    case KR_OP_TRUNC: return std::trunc(a);
    case KR_OP_ROUND: return std::nearbyint(a);
    case KR_OP_SQRT: return std::sqrt(a);
    case KR_OP_EXP: return std::exp(a);
    case KR_OP_EXPM1: return std::expm1(a);
    case KR_OP_LOG: return std::log(a);
    case KR_OP_LOG1P: return std::log1p(a);
    case KR_OP_SIN: return std::sin(a);
    case KR_OP_COS: return std::cos(a);
    case KR_OP_TANH: return std::tanh(a);
    case KR_OP_ERF: return std::erf(a);
    case KR_OP_POW: return std::pow(a, b);
    default: return std::atan2(a, b);
  }
}

uint64_t on_integers(kr_opcode opcode, kr_dtype type, int64_t a, int64_t b) {
  const uint64_t width = type == KR_INT32 ? 32 : 64;
  const uint64_t x = type == KR_INT32 ? static_cast<std::uint32_t>(a) : a;
  const uint64_t y = type == KR_INT32 ? static_cast<std::uint32_t>(b) : b;
  switch (opcode) {
    case KR_OP_ADD: return x + y;
    case KR_OP_SUB: return x - y;
    case KR_OP_MUL: return x * y;
    case KR_OP_DIV: return b == 0 ? 0 : (b == -1 ? 0 - x : a / b);
    case KR_OP_REM: return b == 0 || b == -1 ? 0 : a % b;
    case KR_OP_NEG: return 0 - x;
    case KR_OP_ABS: return a < 0 ? 0 - x : x;
    case KR_OP_MIN: return std::min(a, b);
    case KR_OP_MAX: return std::max(a, b);
    case KR_OP_AND: return x & y;
    case KR_OP_OR: return x | y;
    case KR_OP_XOR: return x ^ y;
    case KR_OP_NOT: return type == KR_BOOL ? x ^ 1U : ~x;
    case KR_OP_SHL: return x << (y % width);
    case KR_OP_SHR: return x >> (y % width);
    default: return (x * y) >> 32U;
  }
}

kr_scalar arithmetic(kr_opcode opcode, kr_dtype type, kr_scalar a, kr_scalar b, kr_scalar c = {}) {
  return sdk::is_floating(type) ? real(type, on_reals(opcode, a.real, b.real, c.real))
                                : integer(type, on_integers(opcode, type, a.integer, b.integer));
}

kr_scalar combine(kr_combiner combiner, kr_dtype type, kr_scalar a, kr_scalar b) {
  constexpr std::array kOpcodes{KR_OP_ADD, KR_OP_MUL, KR_OP_MIN, KR_OP_MAX};
  return combiner == KR_COMBINE_REPLACE ? b : arithmetic(kOpcodes.at(combiner), type, a, b);
}

long double number(kr_dtype type, kr_scalar value) {
  return sdk::is_floating(type) ? value.real : static_cast<long double>(value.integer);
}

kr_scalar cast(kr_dtype to, kr_dtype from, kr_scalar value) {
  if (sdk::is_floating(to)) return real(to, number(from, value));
  if (to == KR_BOOL) return {.integer = number(from, value) != 0 ? 1 : 0};
  return integer(to, sdk::is_floating(from) ? static_cast<int64_t>(value.real) : value.integer);
}

kr_scalar bitcast(kr_dtype to, kr_scalar value) {
  if (to == KR_FLOAT32) return {.real = std::bit_cast<float>(static_cast<int>(value.integer))};
  if (to == KR_INT32) return {.integer = std::bit_cast<int>(static_cast<float>(value.real))};
  return value;
}

class Evaluator {
 public:
  explicit Evaluator(Job& job) : job_(job), totals_(8) {}

  /// `fresh` says that this is the first position of a reduction.
  void run(const Code& code, const Sizes& position, bool fresh = false) {
    values_.resize(std::max(values_.size(), code.instructions.size()));
    std::size_t loop = 0;
    int64_t rounds = 0;
    for (std::size_t i = 0; i < code.instructions.size(); ++i) {
      const kr_instruction& each = code.instructions[i];
      if (each.opcode == KR_OP_REPEAT) {
        loop = i;
        rounds = each.immediate.integer;
      } else if (each.opcode == KR_OP_END) {
        if (--rounds > 0) i = loop;
      } else {
        values_[i] = evaluate(code, each, position, fresh);
      }
    }
  }

 private:
  Array& operand(int slot) {
    for (const auto& [output, input] : job_.in_place) slot = slot == output ? input : slot;
    return job_.operands[slot];
  }

  kr_scalar evaluate(const Code& code, const kr_instruction& each, const Sizes& position,
                     bool fresh) {
    const auto value = [&](int index) { return index < 0 ? kr_scalar{} : values_[index]; };
    const kr_scalar a = value(each.a);
    const kr_scalar b = value(each.b);
    const kr_dtype from = each.a < 0 ? each.type : code.instructions[each.a].type;
    const auto truth = [](bool holds) { return kr_scalar{.integer = holds ? 1 : 0}; };
    switch (each.opcode) {
      case KR_OP_LOAD: return operand(each.slot).get(operand(each.slot).offset_of(position));
      case KR_OP_SCALAR: return cast(each.type, each.type, job_.scalars[each.slot]);
      case KR_OP_CONSTANT: return cast(each.type, each.type, each.immediate);
      case KR_OP_ACCUMULATOR: return totals_.at(each.slot);
      case KR_OP_STORE: operand(each.slot).set(operand(each.slot).offset_of(position), a); return a;
      case KR_OP_ACCUMULATE: {
        const auto combiner = static_cast<kr_combiner>(each.immediate.integer);
        return totals_.at(each.slot) = fresh ? a : combine(combiner, from, totals_[each.slot], a);
      }
      case KR_OP_CHECK:
      case KR_OP_CARRY: return a;
      case KR_OP_NEXT: return values_[each.a] = b;
      case KR_OP_CAST: return cast(each.type, from, a);
      case KR_OP_BITCAST: return bitcast(each.type, a);
      case KR_OP_EQ: return truth(number(from, a) == number(from, b));
      case KR_OP_NE: return truth(number(from, a) != number(from, b));
      case KR_OP_LT: return truth(number(from, a) < number(from, b));
      case KR_OP_LE: return truth(number(from, a) <= number(from, b));
      case KR_OP_SELECT: return a.integer != 0 ? b : value(each.c);
      default: return arithmetic(each.opcode, each.type, a, b, value(each.c));
    }
  }

  Job& job_;
  std::vector<kr_scalar> totals_;
  std::vector<kr_scalar> values_;
};

void run_reduce(Job& job, const Code& program, int reduced_rank) {
  Evaluator evaluator(job);
  const int64_t length = std::accumulate(job.sizes.end() - reduced_rank, job.sizes.end(),
                                         int64_t{1}, std::multiplies{});
  int64_t done = 0;
  for_each_position(job.sizes, [&](const Sizes& position) {
    evaluator.run(program, position, done % length == 0);
    if (++done % length == 0) evaluator.run(job.epilogue, position);
  });
}

void run_matmul(Job& job) {
  const kr_dtype type = sdk::widened(job.operands[0].dtype());
  Code product;
  const int a = product.load(type, 0);
  product.accumulate(0, KR_COMBINE_SUM, product.op(KR_OP_MUL, type, a, product.load(type, 1)));
  run_reduce(job, product, 1);
}

void run_indexing(Job& job) {
  const Array& source = job.operands[0];
  const Array& index = job.operands[1];
  Array& output = job.operands[2];
  for_each_position(job.sizes, [&](const Sizes& position) {
    const int64_t move = index.get(index.offset_of(position)).integer * job.step;
    const int64_t from = source.offset_of(position);
    const int64_t to = output.offset_of(position);
    if (job.kind == KR_GATHER) return output.set(to, source.get(from + move));
    const kr_dtype type = sdk::widened(source.dtype());
    output.set(to + move, combine(job.combiner, type, output.get(to + move), source.get(from)));
  });
}

void run_scan(Job& job) {
  kr_scalar total{};
  for_each_position(job.sizes, [&](const Sizes& position) {
    const Array& input = job.operands[0];
    const kr_scalar value = input.get(input.offset_of(position));
    const kr_dtype type = sdk::widened(input.dtype());
    total = position.back() == 0 ? value : combine(job.combiner, type, total, value);
    job.operands[1].set(job.operands[1].offset_of(position), total);
  });
}

void run_sort(Job& job) {
  const Array& input = job.operands[0];
  Sizes lines = job.sizes;
  Sizes order(std::exchange(lines.back(), 1));
  for_each_position(lines, [&](const Sizes& position) {
    const auto at = [&](const Array& array, int64_t i) {
      return array.offset_of(position) + i * array.strides().back();
    };
    std::ranges::iota(order, 0);
    std::stable_sort(order.begin(), order.end(), [&](int64_t i, int64_t j) {
      const long double a = number(input.dtype(), input.get(at(input, job.descending ? j : i)));
      const long double b = number(input.dtype(), input.get(at(input, job.descending ? i : j)));
      return !std::isnan(a) && (std::isnan(b) || a < b);
    });
    for (int64_t i = 0; i < std::ssize(order); ++i) {
      job.operands[1].set(at(job.operands[1], i), input.get(at(input, order[i])));
      job.operands[2].set(at(job.operands[2], i), {.integer = order[i]});
    }
  });
}

}  // namespace

void run_reference(Job& job) {
  switch (job.kind) {
    case KR_REDUCE: return run_reduce(job, job.program, job.reduced_rank);
    case KR_MATMUL: return run_matmul(job);
    case KR_GATHER:
    case KR_SCATTER: return run_indexing(job);
    case KR_SCAN: return run_scan(job);
    case KR_SORT: return run_sort(job);
    default: {
      Evaluator evaluator(job);
      for_each_position(job.sizes, [&](const Sizes& at) { evaluator.run(job.program, at); });
    }
  }
}

}  // namespace keyrail::test

#include "program.hpp"

#include <bit>
#include <cmath>
#include <keyrail/sdk/dtype.hpp>
#include <keyrail/sdk/kernel.hpp>

#include "memory.hpp"

namespace reference {
namespace {

using keyrail::sdk::is_floating;
using std::int64_t;
using std::uint64_t;

double real_operation(kr_opcode opcode, double a, double b, double c) {
  switch (opcode) {
    case KR_OP_ADD: return a + b;
    case KR_OP_SUB: return a - b;
    case KR_OP_MUL: return a * b;
    case KR_OP_DIV: return a / b;
    case KR_OP_REM: return std::fmod(a, b);
    case KR_OP_NEG: return -a;
    case KR_OP_ABS: return std::abs(a);
    case KR_OP_MIN: return a < b || std::isnan(a) ? a : b;
    case KR_OP_MAX: return a > b || std::isnan(a) ? a : b;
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
    case KR_OP_ATAN2: return std::atan2(a, b);
    default: throw keyrail::sdk::Error(KR_ERROR, "unknown opcode " + std::to_string(opcode));
  }
}

/// Unsigned arithmetic wraps where signed arithmetic would be undefined.
uint64_t integer_operation(kr_opcode opcode, kr_dtype type, int64_t a, int64_t b) {
  const uint64_t x = a;
  const uint64_t y = b;
  const uint64_t shift = y % (type == KR_INT64 ? 64 : 32);
  switch (opcode) {
    case KR_OP_ADD: return x + y;
    case KR_OP_SUB: return x - y;
    case KR_OP_MUL: return x * y;
    case KR_OP_DIV: return b == 0 ? 0 : b == -1 ? -x : a / b;
    case KR_OP_REM: return b == 0 || b == -1 ? 0 : a % b;
    case KR_OP_NEG: return -x;
    case KR_OP_ABS: return a < 0 ? -x : x;
    case KR_OP_MIN: return std::min(a, b);
    case KR_OP_MAX: return std::max(a, b);
    case KR_OP_AND: return x & y;
    case KR_OP_OR: return x | y;
    case KR_OP_XOR: return x ^ y;
    case KR_OP_NOT: return type == KR_BOOL ? x ^ 1 : ~x;
    case KR_OP_SHL: return x << shift;
    case KR_OP_SHR: return (type == KR_INT64 ? x : x & UINT32_MAX) >> shift;
    case KR_OP_MULHI: return (x & UINT32_MAX) * (y & UINT32_MAX) >> 32;
    default: throw keyrail::sdk::Error(KR_ERROR, "unknown opcode " + std::to_string(opcode));
  }
}

kr_scalar arithmetic(kr_opcode opcode, kr_dtype type, kr_scalar a, kr_scalar b, kr_scalar c = {}) {
  if (is_floating(type)) return {.real = real_operation(opcode, a.real, b.real, c.real)};
  return {.integer = static_cast<int64_t>(integer_operation(opcode, type, a.integer, b.integer))};
}

template <class T>
bool compare(kr_opcode opcode, T a, T b) {
  if (opcode == KR_OP_EQ || opcode == KR_OP_NE) return (a == b) == (opcode == KR_OP_EQ);
  return opcode == KR_OP_LT ? a < b : a <= b;
}

kr_scalar cast(kr_scalar x, kr_dtype from, kr_dtype to) {
  if (is_floating(from) == is_floating(to)) return x;
  if (to == KR_FLOAT32) return {.real = static_cast<float>(x.integer)};
  if (to == KR_FLOAT64) return {.real = static_cast<double>(x.integer)};
  if (to == KR_BOOL) return {.integer = x.real != 0};
  return {.integer = x.real >= -0x1p63 && x.real < 0x1p63 ? static_cast<int64_t>(x.real) : 0};
}

kr_scalar bitcast(kr_scalar x, kr_dtype to) {
  if (to == KR_INT32) return {.integer = std::bit_cast<int32_t>(static_cast<float>(x.real))};
  if (to == KR_FLOAT32) return {.real = std::bit_cast<float>(static_cast<int32_t>(x.integer))};
  return x;  // the union does it
}

/// Rounds or wraps a value to its own type.
kr_scalar narrow(kr_scalar x, kr_dtype type) {
  if (type == KR_FLOAT32) return {.real = static_cast<float>(x.real)};
  if (type == KR_INT32) return {.integer = static_cast<int32_t>(x.integer)};
  return type == KR_BOOL ? kr_scalar{.integer = x.integer != 0} : x;
}

}  // namespace

kr_scalar Element::read() const {
  return elements != nullptr ? load(elements, dtype, index) : kr_scalar{.integer = index};
}

void Element::write(kr_scalar value) const { store(elements, dtype, index, value); }

void Accumulator::add(kr_scalar value, kr_dtype type, kr_combiner combiner) {
  constexpr kr_opcode kOpcodes[] = {KR_OP_ADD, KR_OP_MUL, KR_OP_MIN, KR_OP_MAX};
  const bool replaces = is_empty || combiner == KR_COMBINE_REPLACE;
  total = replaces ? value : arithmetic(kOpcodes[combiner], type, total, value);
  is_empty = false;
}

Program::Program(const kr_program& program) : values_(program.count) {
  for (const kr_instruction& instruction : keyrail::sdk::instructions(program)) {
    instructions_.push_back(instruction);
    messages_.emplace_back(instruction.opcode == KR_OP_CHECK ? program.messages[instruction.slot]
                                                             : "");
  }
}

void Program::run(std::span<const Element> operands, const kr_scalar* scalars,
                  std::vector<Accumulator>& accumulators) {
  std::size_t loop_start = 0;
  int64_t rounds_left = 0;
  for (std::size_t i = 0; i < instructions_.size(); ++i) {
    const kr_instruction& step = instructions_[i];
    kr_scalar value{};
    switch (step.opcode) {
      case KR_OP_LOAD: value = operands[step.slot].read(); break;
      case KR_OP_SCALAR: value = scalars[step.slot]; break;
      case KR_OP_CONSTANT: value = step.immediate; break;
      case KR_OP_ACCUMULATOR: value = accumulators[step.slot].total; break;
      case KR_OP_STORE: operands[step.slot].write(values_[step.a]); break;
      case KR_OP_ACCUMULATE:
        if (step.slot >= std::ssize(accumulators)) accumulators.resize(step.slot + 1);
        accumulators[step.slot].add(values_[step.a], step.type, step.immediate.integer);
        break;
      case KR_OP_CHECK:
        if (values_[step.a].integer != 0) break;
        throw keyrail::sdk::check_error(step.immediate.integer, messages_[i],
                                        value_of(step.b).integer);
      case KR_OP_CARRY: value = values_[step.a]; break;
      case KR_OP_NEXT: values_[step.a] = values_[step.b]; break;
      case KR_OP_REPEAT:
        loop_start = i;
        rounds_left = step.immediate.integer;
        break;
      case KR_OP_END:
        if (--rounds_left > 0) i = loop_start;
        break;
      default: value = compute(step);
    }
    values_[i] = narrow(value, step.type);
  }
}

kr_scalar Program::compute(const kr_instruction& instruction) const {
  const kr_scalar a = value_of(instruction.a);
  const kr_scalar b = value_of(instruction.b);
  const kr_scalar c = value_of(instruction.c);
  const kr_dtype type_of_a = instructions_[instruction.a].type;
  switch (instruction.opcode) {
    case KR_OP_CAST: return cast(a, type_of_a, instruction.type);
    case KR_OP_BITCAST: return bitcast(a, instruction.type);
    case KR_OP_SELECT: return a.integer != 0 ? b : c;
    case KR_OP_EQ:
    case KR_OP_NE:
    case KR_OP_LT:
    case KR_OP_LE:
      return {.integer = is_floating(type_of_a)
                             ? compare(instruction.opcode, a.real, b.real)
                             : compare(instruction.opcode, a.integer, b.integer)};
    default: return arithmetic(instruction.opcode, instruction.type, a, b, c);
  }
}

}  // namespace reference

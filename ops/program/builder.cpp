#include "program/builder.hpp"

#include <algorithm>
#include <cstring>
#include <keyrail/core/check.hpp>
#include <keyrail/dispatcher/schema.hpp>
#include <keyrail/dispatcher/simplify.hpp>

#include "program/complex.hpp"

namespace keyrail::program {

int Builder::add_operand(Operand operand) {
  operands_.push_back(std::move(operand));
  return static_cast<int>(operands_.size()) - 1;
}

void Builder::pin_operand(Operand operand) {
  pinned_operands_ = add_operand(std::move(operand)) + 1;
}

Value Builder::load(const Place& place, IntList strides) {
  const auto load_part = [&](bool is_imaginary) {
    return emit(KR_OP_LOAD, widened(real_dtype(place.dtype())), {},
                add_operand({KR_ROLE_INPUT, place.dtype(), strides, place.position, is_imaginary}));
  };
  const Value first = load_part(false);
  return place.is_complex() ? pair(first, load_part(true)) : first;
}

Value Builder::index(IntList strides) {
  return emit(KR_OP_LOAD, int64, {}, add_operand({KR_ROLE_INDEX, int64, strides}));
}

Value Builder::scalar(const Lowering& lowering, const ScalarUse& use) {
  if (const std::optional<Scalar> fixed = lowering.fixed_scalar(use.position)) {
    return constant(*fixed, widened(use.dtype));
  }
  const auto pass = [&](bool is_imaginary) {
    scalars_.push_back({use.position, use.dtype, use.must_fit, is_imaginary});
    return emit(KR_OP_SCALAR, widened(real_dtype(use.dtype)), {},
                static_cast<int>(scalars_.size()) - 1);
  };
  const Value first = pass(false);
  if (!is_complex(use.dtype)) return first;
  const bool has_both = lowering.args()[use.position].kind() == Arg::Kind::kComplex;
  return pair(first, has_both ? pass(true) : zeros_like(first));
}

Value Builder::constant(Scalar number, DType type) {
  if (!is_complex(type))
    return emit(KR_OP_CONSTANT, type, {}, 0, convert_scalar(number, type, false));
  return pair(constant(number.real(), real_dtype(type)), constant(number.imag(), real_dtype(type)));
}

Value Builder::pair(const Value& real, const Value& imag) {
  Value both(this, real.id_, complex_dtype(real.type()),
             imag.is(0) ? real.constant_ : std::nullopt);
  both.imaginary_id_ = imag.id_;
  return both;
}

Value Builder::part(const Value& pair, bool is_imaginary) {
  return value_at(is_imaginary ? pair.imaginary_id_ : pair.id_);
}

Value Builder::accumulator(int slot, DType type) { return emit(KR_OP_ACCUMULATOR, type, {}, slot); }

Value Builder::accumulate(const Value& value, kr_combiner combiner) {
  if (value.is_complex()) {
    if (combiner == KR_COMBINE_SUM)
      return pair(accumulate(real(value), combiner), accumulate(imag(value), combiner));
    return polar(accumulate(modulus(value), combiner), accumulate(angle(value), KR_COMBINE_SUM));
  }
  emit(KR_OP_ACCUMULATE, value.type(), {value}, accumulators_, {.integer = combiner});
  return accumulator(accumulators_++, value.type());
}

void Builder::store(const Place& place, IntList strides, const Value& value) {
  const DType type = widened(place.dtype());
  const Value stored = value.builder_ ? cast(value, type) : constant(*value.constant_, type);
  const auto store_part = [&](const Value& part, bool is_imaginary) {
    emit(KR_OP_STORE, part.type(), {part},
         add_operand({KR_ROLE_OUTPUT, place.dtype(), strides, place.position, is_imaginary}));
  };
  store_part(real(stored), false);
  if (place.is_complex()) store_part(imag(stored), true);
}

void Builder::emit_check(const Value& condition, const char* message, kr_code code,
                         const std::optional<Value>& culprit) {
  Values arguments{condition};
  if (culprit) arguments.push_back(cast(*culprit, int64));
  messages_.push_back(message);
  emit(KR_OP_CHECK, bool_, arguments, static_cast<int>(messages_.size()) - 1, {.integer = code});
}

Value Builder::emit(kr_opcode opcode, DType type, Span<Value> arguments, int slot,
                    kr_scalar immediate) {
  check<TypeError>(std::ranges::none_of(arguments, &Value::is_complex),
                   "does not take complex numbers");
  const auto id = [&](std::size_t i) { return i < arguments.size() ? arguments[i].id_ : -1; };
  const kr_instruction instruction{opcode,   static_cast<kr_dtype>(type), id(0), id(1), id(2), slot,
                                   immediate};
  static_assert(sizeof instruction == 6 * sizeof(int32_t) + sizeof immediate, "no padding");
  for (std::size_t i = 0; i < instructions_.size(); ++i) {
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): constants are equal by their bits
    if (reusable_[i] && std::memcmp(&instructions_[i], &instruction, sizeof instruction) == 0) {
      return value_at(static_cast<int>(i));
    }
  }
  instructions_.push_back(instruction);
  reusable_.push_back(!in_loop_ && opcode < KR_OP_CARRY);
  return value_at(static_cast<int>(instructions_.size()) - 1);
}

Value Builder::value_at(int id) {
  const kr_instruction& instruction = instructions_[id];
  const auto type = static_cast<DType>(instruction.type);
  std::optional<Scalar> constant;
  if (instruction.opcode == KR_OP_CONSTANT) {
    constant = Scalar(instruction.immediate, is_floating(type) ? float64 : int64);
  }
  return {this, id, type, constant};
}

Values Builder::factors_of(const Value& value) {
  const kr_instruction& instruction = instructions_[value.id_];
  if (instruction.opcode != KR_OP_MUL) return {};
  return {value_at(instruction.a), value_at(instruction.b)};
}

Values Builder::begin_loop(int count, Span<Value> initial) {
  check<Error>(!in_loop_, "a program's loops cannot nest");
  Values variables;
  for (const Value& value : initial) variables.push_back(emit(KR_OP_CARRY, value.type(), {value}));
  emit(KR_OP_REPEAT, bool_, {}, 0, {.integer = count});
  in_loop_ = true;
  return variables;
}

void Builder::end_loop(Span<Value> variables, Span<Value> next) {
  for (std::size_t i = 0; i < variables.size(); ++i) {
    check<Error>(
        next[i].type() == variables[i].type() && instructions_[next[i].id_].opcode != KR_OP_CARRY,
        "a loop must compute each variable anew, in its own type");
    emit(KR_OP_NEXT, variables[i].type(), {variables[i], next[i]});
  }
  emit(KR_OP_END, bool_, {});
  in_loop_ = false;
}

Primitive Builder::finish(kr_primitive_kind kind, IntList sizes) const {
  const Program all{instructions_, messages_};
  Primitive primitive;
  primitive.kind = kind;
  primitive.sizes = sizes;
  if (kind == KR_MAP) {
    primitive.program = prune(all, {KR_OP_CHECK, KR_OP_STORE});
  } else {
    primitive.program = prune(all, {KR_OP_CHECK, KR_OP_ACCUMULATE});
    primitive.epilogue = prune(all, {KR_OP_STORE});
  }
  primitive.operands = operands_;
  primitive.scalars = scalars_;
  drop_unused(primitive, pinned_operands_);
  check(primitive.operands.size() <= 2 * kMaxArguments, "there are too many dimensions");
  return primitive;
}

}  // namespace keyrail::program

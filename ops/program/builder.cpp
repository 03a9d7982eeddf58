#include "program/builder.hpp"

#include <algorithm>
#include <cstring>
#include <keyrail/core/check.hpp>

namespace keyrail::program {
namespace {

/// Keeps, and renumbers, the `items` that instructions with one of `opcodes` name.
template <class Item>
std::vector<Item> keep_used(const std::vector<Item>& items, int pinned, Span<kr_opcode> opcodes,
                            Primitive& primitive) {
  std::vector<Item> kept(items.begin(), items.begin() + pinned);
  std::vector<int> new_slot(items.size(), -1);
  for (Program* program : {&primitive.program, &primitive.epilogue}) {
    for (kr_instruction& instruction : program->instructions) {
      if (std::ranges::count(opcodes, instruction.opcode) == 0) continue;
      if (new_slot[instruction.slot] < 0) {
        new_slot[instruction.slot] = static_cast<int>(kept.size());
        kept.push_back(items[instruction.slot]);
      }
      instruction.slot = new_slot[instruction.slot];
    }
  }
  return kept;
}

}  // namespace

int Builder::add_operand(Operand operand) {
  operands_.push_back(std::move(operand));
  return static_cast<int>(operands_.size()) - 1;
}

void Builder::pin_operand(Operand operand) {
  pinned_operands_ = add_operand(std::move(operand)) + 1;
}

Value Builder::load(const Place& place, IntList strides) {
  return emit(KR_OP_LOAD, widened(place.dtype()), {},
              add_operand({KR_ROLE_INPUT, place.dtype(), strides, place.position}));
}

Value Builder::index(IntList strides) {
  return emit(KR_OP_LOAD, int64, {}, add_operand({KR_ROLE_INDEX, int64, strides}));
}

Value Builder::scalar(const Lowering& lowering, const ScalarUse& use) {
  if (const std::optional<Scalar> fixed = lowering.fixed_scalar(use.position)) {
    return constant(*fixed, widened(use.dtype));
  }
  scalars_.push_back(use);
  return emit(KR_OP_SCALAR, widened(use.dtype), {}, static_cast<int>(scalars_.size()) - 1);
}

Value Builder::constant(Scalar number, DType type) {
  return emit(KR_OP_CONSTANT, type, {}, 0, convert_scalar(number, type, false));
}

Value Builder::accumulator(int slot, DType type) { return emit(KR_OP_ACCUMULATOR, type, {}, slot); }

Value Builder::accumulate(const Value& value, kr_combiner combiner) {
  emit(KR_OP_ACCUMULATE, value.type(), {value}, accumulators_, {.integer = combiner});
  return accumulator(accumulators_++, value.type());
}

void Builder::store(const Place& place, IntList strides, const Value& value) {
  const DType type = widened(place.dtype());
  const Value stored = value.builder_ ? cast(value, type) : constant(*value.constant_, type);
  emit(KR_OP_STORE, type, {stored},
       add_operand({KR_ROLE_OUTPUT, place.dtype(), strides, place.position}));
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

std::vector<bool> Builder::needed_by(Span<kr_opcode> roots) const {
  const int count = static_cast<int>(instructions_.size());
  const auto opcode_at = [&](int i) { return instructions_[i].opcode; };
  std::vector<bool> needed(count);
  bool loop_is_needed = false;
  for (int i = count - 1; i >= 0; --i) {
    if (opcode_at(i) == KR_OP_END) {  // a loop is kept whole if any of its variables is used later
      loop_is_needed = false;
      for (int j = i - 1; opcode_at(j) == KR_OP_NEXT; --j) {
        loop_is_needed = loop_is_needed || needed[instructions_[j].a];
      }
    }
    if (opcode_at(i) > KR_OP_CARRY ? loop_is_needed : std::ranges::count(roots, opcode_at(i)) > 0) {
      needed[i] = true;
    }
    for (const int argument : {instructions_[i].a, instructions_[i].b, instructions_[i].c}) {
      if (needed[i] && argument >= 0) needed[argument] = true;
    }
  }
  return needed;
}

Program Builder::extract(Span<kr_opcode> roots) const {
  const std::vector<bool> needed = needed_by(roots);
  Program program{{}, messages_};
  std::vector<int> new_id(instructions_.size());
  for (const bool sinks : {false, true}) {
    for (std::size_t i = 0; i < instructions_.size(); ++i) {
      kr_instruction instruction = instructions_[i];
      const bool is_sink =
          instruction.opcode == KR_OP_STORE || instruction.opcode == KR_OP_ACCUMULATE;
      if (!needed[i] || is_sink != sinks) continue;
      for (int32_t* argument : {&instruction.a, &instruction.b, &instruction.c}) {
        if (*argument >= 0) *argument = new_id[*argument];
      }
      new_id[i] = static_cast<int>(program.instructions.size());
      program.instructions.push_back(instruction);
    }
  }
  return program;
}

Primitive Builder::finish(kr_primitive_kind kind, IntList sizes) const {
  Primitive primitive;
  primitive.kind = kind;
  primitive.sizes = sizes;
  if (kind == KR_MAP) {
    primitive.program = extract({KR_OP_CHECK, KR_OP_STORE});
  } else {
    primitive.program = extract({KR_OP_CHECK, KR_OP_ACCUMULATE});
    primitive.epilogue = extract({KR_OP_STORE});
  }
  primitive.operands = keep_used(operands_, pinned_operands_, {KR_OP_LOAD, KR_OP_STORE}, primitive);
  primitive.scalars = keep_used(scalars_, 0, {KR_OP_SCALAR}, primitive);
  return primitive;
}

}  // namespace keyrail::program

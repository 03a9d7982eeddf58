#include "interpreter/translator.hpp"

#include <algorithm>
#include <utility>

#include "interpreter/control.hpp"
#include "isa.hpp"

namespace keyrail::cpu {
namespace {

bool is_sink(kr_opcode opcode) { return opcode == KR_OP_STORE || opcode == KR_OP_ACCUMULATE; }

bool defines_value(kr_opcode opcode) {
  return !is_sink(opcode) && opcode != KR_OP_CHECK && opcode < KR_OP_REPEAT;
}

int64_t cost_of(kr_opcode opcode) {
  if (opcode >= KR_OP_EXP && opcode <= KR_OP_ATAN2) return 8;
  return opcode == KR_OP_DIV || opcode == KR_OP_REM || opcode == KR_OP_SQRT ? 4 : 1;
}

}  // namespace

Translator::Translator(const Program& program, const Space& space, Routine& routine)
    : space_(space), routine_(routine), messages_(program.messages), steps_(&routine.steps_) {
  std::vector<kr_instruction> sinks;
  for (const kr_instruction& instruction : program.instructions) {
    if (is_sink(instruction.opcode)) {
      sinks.push_back(instruction);
    } else {
      append(instruction, is_uniform(instruction));
    }
  }
  const auto may_overwrite = [&](const kr_instruction& sink) {
    return sink.opcode == KR_OP_STORE && !space.operands[sink.slot].is_separate;
  };
  const auto overwrites = std::ranges::count_if(sinks, may_overwrite);
  for (kr_instruction& sink : sinks) {
    if (!needs_copy(sink, overwrites > (may_overwrite(sink) ? 1 : 0))) continue;
    append({KR_OP_CAST, code_[sink.a].type, sink.a, -1, -1, -1, {}}, false);
    sink.a = size() - 1;
  }
  for (const kr_instruction& sink : sinks) append(sink, false);
  absorb_comparisons();
  absorb_into_mixes();
  for (int index = 0; index < size(); ++index) {
    const int guard = code_[index].opcode == KR_OP_REPEAT ? guard_of(index) : -1;
    if (guard >= 0) values_[guard].absorbed = false;
  }
}

int64_t Translator::translate() {
  routine_.uniform_steps_.clear();
  routine_.steps_.clear();
  routine_.accumulated_.clear();
  routine_.loop_bodies_.clear();
  routine_.chains_.clear();
  routine_.messages_.clear();
  routine_.register_bytes_ = routine_.cost_ = 0;
  find_last_uses();
  place_in_outputs();
  for (int index = 0; index < size(); ++index) emit(index);
  chainer_.finish(*steps_);
  return tile_bytes_;
}

std::array<int, 4> Translator::arguments_of(const kr_instruction& each) const {
  if (each.a < 0 || !values_[each.a].absorbed) return {each.a, each.b, each.c, -1};
  const kr_instruction& first = code_[each.a];
  if (each.opcode == KR_OP_XOR) return {first.a, first.b, code_[each.b].a, code_[each.b].b};
  return {first.a, first.b, each.b, each.c};
}

// A comparison that only selects among values as wide as its own needs no step and no register.
void Translator::absorb_comparisons() {
  const auto width = [&](int value) { return sdk::size_of(register_type(code_[value].type)); };
  const auto is_variable = [&](int value) { return code_[value].opcode == KR_OP_CARRY; };
  for (int index = 0; index < size(); ++index) {
    const kr_instruction& each = code_[index];
    for (const int value : {each.b, each.c}) {
      if (value >= 0) values_[value].absorbed = false;
    }
    if (each.a >= 0 && values_[each.a].absorbed)
      values_[each.a].absorbed =
          each.opcode == KR_OP_SELECT && width(index) == width(code_[each.a].a);
    // A variable may have changed by the time of the selection.
    values_[index].absorbed = each.opcode >= KR_OP_EQ && each.opcode <= KR_OP_LE &&
                              !values_[index].uniform && !is_variable(each.a) &&
                              !is_variable(each.b);
  }
}

// Most of the work of drawing random bits has the form high(a * b) ^ (c ^ d), which is one step.
void Translator::absorb_into_mixes() {
  std::vector<int> uses(size());
  for (const kr_instruction& each : code_) {
    for (const int value : {each.a, each.b, each.c}) {
      if (value >= 0) ++uses[value];
    }
  }
  const auto is_settled_input = [&](int value) {
    return code_[value].opcode != KR_OP_CARRY && !values_[value].absorbed;
  };
  const auto is_part = [&](int value, kr_opcode opcode) {
    return code_[value].opcode == opcode && uses[value] == 1 && !values_[value].uniform &&
           is_settled_input(code_[value].a) && is_settled_input(code_[value].b);
  };
  for (const kr_instruction& each : code_) {
    if (each.opcode == KR_OP_XOR && is_part(each.a, KR_OP_MULHI) && is_part(each.b, KR_OP_XOR))
      values_[each.a].absorbed = values_[each.b].absorbed = true;
  }
}

// The one condition, if any, under which each of a loop's variables takes another value.
int Translator::guard_of(int loop) const {
  int guard = -1;
  for (int index = loop; code_[index].opcode != KR_OP_END; ++index) {
    if (code_[index].opcode != KR_OP_NEXT) continue;
    const kr_instruction& next = code_[code_[index].b];
    if (next.opcode != KR_OP_SELECT || next.c != code_[index].a || (guard >= 0 && next.a != guard))
      return -1;
    // The selection must be in the loop, or nothing would keep its condition in a register.
    if (code_[index].b < loop) return -1;
    guard = next.a;
  }
  return guard;
}

bool Translator::is_uniform(const kr_instruction& instruction) const {
  if (instruction.opcode == KR_OP_LOAD) {
    return std::ranges::all_of(space_.dims, [&](const Dimension& dim) {
      return dim.size == 1 || dim.strides[instruction.slot] == 0;
    });
  }
  // Checks stay among the tiles' steps, so that they fail in the program's order.
  if (!defines_value(instruction.opcode) || instruction.opcode == KR_OP_CARRY) return false;
  return std::ranges::all_of(arguments_of(instruction),
                             [&](int value) { return value < 0 || values_[value].uniform; });
}

bool Translator::is_usable_in_place(int slot) const {
  const Operand& operand = space_.operands[slot];
  return operand.role != KR_ROLE_INDEX && operand.dtype == register_type(operand.dtype) &&
         routine_.tiling_.is_contiguous(slot);
}

// A sink wants a whole tile, and one that an earlier store to the same memory cannot have changed.
bool Translator::needs_copy(const kr_instruction& sink, bool others_overwrite) const {
  return values_[sink.a].uniform || (values_[sink.a].in_operand && others_overwrite);
}

// Two loads or stores in a row that may be of the real and the imaginary parts of one tensor.
bool Translator::begins_pair(int index) const {
  if (index < 0 || index + 1 >= size() || code_[index + 1].opcode != code_[index].opcode ||
      (code_[index].opcode != KR_OP_LOAD && code_[index].opcode != KR_OP_STORE)) {
    return false;
  }
  const Tiling& tiling = routine_.tiling_;
  const int first = code_[index].slot;
  const auto is_part = [&](int slot) {
    return space_.operands[slot].dtype >= KR_FLOAT32 &&
           space_.operands[slot].dtype == code_[index].type && tiling.across.strides[slot] == 2 &&
           tiling.down.strides[slot] == tiling.down.strides[first];
  };
  return is_part(first) && is_part(code_[index + 1].slot) && !begins_pair(index - 1);
}

int64_t Translator::register_bytes(int value) const {
  const Tiling& tiling = routine_.tiling_;
  const int64_t count = values_[value].uniform ? 1 : tiling.rows * tiling.columns;
  return round_up(count, kUniformCopies) * sdk::size_of(register_type(code_[value].type));
}

void Translator::append(const kr_instruction& instruction, bool uniform) {
  Value value;
  value.uniform = uniform;
  if (instruction.opcode == KR_OP_LOAD && !uniform && is_usable_in_place(instruction.slot)) {
    value.in_operand = true;
    value.place.cursor = instruction.slot;
  }
  code_.push_back(instruction);
  values_.push_back(value);
}

void Translator::find_last_uses() {
  int loop = -1;
  for (int index = 0; index < size(); ++index) {
    values_[index].last_use = index;
    for (const int value : arguments_of(code_[index])) {
      // The reduction reads what is accumulated after the last step.
      if (value >= 0)
        values_[value].last_use = code_[index].opcode == KR_OP_ACCUMULATE
                                      ? size()
                                      : std::max(index, values_[value].last_use);
    }
    if (code_[index].opcode == KR_OP_REPEAT) loop = index;
    if (code_[index].opcode != KR_OP_END) continue;
    for (int value = 0; value < loop; ++value) {
      if (values_[value].last_use > loop) values_[value].last_use = index;
    }
  }
}

// To an output that may be an input too, a value goes straight only once all inputs are read.
void Translator::place_in_outputs() {
  int inputs_read = 0;
  for (int index = 0; index < size(); ++index) {
    if (code_[index].opcode != KR_OP_LOAD || values_[index].uniform) continue;
    inputs_read =
        std::max(inputs_read, values_[index].in_operand ? values_[index].last_use : index);
  }
  for (const kr_instruction& store : code_) {
    if (store.opcode != KR_OP_STORE) continue;
    if (store.a < inputs_read && !space_.operands[store.slot].is_separate) continue;
    Value& value = values_[store.a];
    if (value.in_operand || !is_usable_in_place(store.slot)) continue;
    value.in_operand = true;
    value.place.cursor = store.slot;
  }
}

void Translator::place_in_register(int value) {
  const int64_t bytes = register_bytes(value);
  Place& place = values_[value].place;
  if (values_[value].uniform) {
    place.mask = 0;
  } else {
    live_.push_back(value);
    const auto free = std::find_if(dead_.rbegin(), dead_.rend(),
                                   [&](int dead) { return register_bytes(dead) == bytes; });
    if (free != dead_.rend()) {
      place = values_[*free].place;
      dead_.erase(std::next(free).base());
      return;
    }
    tile_bytes_ += bytes;
  }
  place.offset = static_cast<std::int32_t>(routine_.register_bytes_);
  routine_.register_bytes_ += bytes;
}

void Translator::release_registers(int after) {
  const auto is_dead = [&](int value) { return values_[value].last_use <= after; };
  std::ranges::copy_if(live_, std::back_inserter(dead_), is_dead);
  std::erase_if(live_, is_dead);
}

Step Translator::make_step(int index) {
  const kr_instruction& instruction = code_[index];
  Step step;
  step.out = values_[index].place;
  step.immediate = instruction.immediate;
  const std::array<int, 4> arguments = arguments_of(instruction);
  for (int i = 0; i < 4; ++i) {
    if (arguments[i] >= 0) step.in[i] = values_[arguments[i]].place;
  }
  const auto operand = [&](Place& place) -> const Operand& {
    place = {.cursor = instruction.slot};
    if (!values_[index].uniform) {
      step.row_stride = routine_.tiling_.down.strides[instruction.slot];
      step.column_stride = routine_.tiling_.across.strides[instruction.slot];
    }
    return space_.operands[instruction.slot];
  };
  const kr_dtype argument = instruction.a < 0 ? instruction.type : code_[instruction.a].type;

  switch (instruction.opcode) {
    case KR_OP_LOAD: {
      const Operand& source = operand(step.in[0]);
      step.run = source.role == KR_ROLE_INDEX ? isa().load_index : isa().load(source.dtype);
      if (!begins_pair(index - 1)) break;
      step.in[1] = values_[index - 1].place;
      step.in[2] = {.cursor = code_[index - 1].slot};
      step.run = isa().load_pair(instruction.type);
      break;
    }
    case KR_OP_STORE:
      step.run = isa().store(operand(step.out).dtype);
      if (!begins_pair(index)) break;
      step.in[1] = values_[code_[index + 1].a].place;
      step.in[2] = {.cursor = code_[index + 1].slot};
      step.run = isa().store_pair(instruction.type);
      break;
    case KR_OP_SCALAR:
      step.immediate.integer = instruction.slot;
      step.run = isa().operation(KR_OP_SCALAR, instruction.type, argument);
      break;
    case KR_OP_SELECT:
      step.run = values_[instruction.a].absorbed
                     ? isa().select_by(code_[instruction.a].opcode, code_[arguments[0]].type)
                     : isa().operation(KR_OP_SELECT, instruction.type, argument);
      break;
    case KR_OP_XOR:
      step.run = values_[instruction.a].absorbed
                     ? isa().mix_words
                     : isa().operation(KR_OP_XOR, instruction.type, argument);
      break;
    case KR_OP_CHECK:
      step.detail = &routine_.messages_.emplace_back(messages_[instruction.slot]);
      step.run = instruction.b < 0 ? check : check_with_value;
      break;
    case KR_OP_REPEAT:
      step.detail = &routine_.loop_bodies_.emplace_back();
      step.run = repeat;
      break;
    case KR_OP_NEXT:
      step.out = std::exchange(step.in[0], step.in[1]);
      step.immediate.integer = sdk::size_of(register_type(argument));
      [[fallthrough]];
    case KR_OP_CARRY: step.run = isa().operation(KR_OP_CAST, argument, argument); break;
    default: step.run = isa().operation(instruction.opcode, instruction.type, argument);
  }
  if (step.run != nullptr) return step;
  throw sdk::Error(KR_VALUE_ERROR, "opcode " + std::to_string(instruction.opcode) +
                                       " does not take dtype " + std::to_string(argument));
}

bool Translator::is_chained(int index) const {
  const kr_instruction& each = code_[index];
  if (each.opcode == KR_OP_SELECT) return each.type == KR_FLOAT32 && !values_[each.a].absorbed;
  if (each.a < 0 || code_[each.a].type != KR_FLOAT32) return false;
  if (each.opcode == KR_OP_STORE) return is_usable_in_place(each.slot);
  return each.type == KR_FLOAT32 && Chainer::takes(each.opcode);
}

void Translator::add_step(int index) {
  const kr_instruction& each = code_[index];
  const Value& value = values_[index];
  const Step step = make_step(index);
  if (value.uniform) return routine_.uniform_steps_.push_back(step);
  if (!is_chained(index)) {
    chainer_.finish(*steps_);
    return steps_->push_back(step);
  }
  const bool is_store = each.opcode == KR_OP_STORE;
  chainer_.add({step,
                is_store ? KR_OP_CAST : each.opcode,
                index,
                {each.a, each.b, each.c},
                is_store || value.in_operand ? size() : value.last_use});
}

void Translator::emit(int index) {
  const kr_instruction& instruction = code_[index];
  const Value& value = values_[index];
  if (value.absorbed) return;
  // A result may take its argument's register: they are equally wide, or it would not fit.
  release_registers(index);
  if (defines_value(instruction.opcode) && !value.in_operand) place_in_register(index);
  if (!value.uniform) routine_.cost_ += repeats_ * cost_of(instruction.opcode);

  switch (instruction.opcode) {
    case KR_OP_LOAD:
      if (value.place.cursor == instruction.slot || begins_pair(index)) return;
      break;
    case KR_OP_STORE:
      if (values_[instruction.a].place.cursor == instruction.slot || begins_pair(index - 1)) return;
      break;
    case KR_OP_ACCUMULATE:
      routine_.accumulated_.push_back({values_[instruction.a].place, instruction.slot,
                                       code_[instruction.a].type,
                                       static_cast<kr_combiner>(instruction.immediate.integer)});
      return;
    case KR_OP_END:
      steps_ = &routine_.steps_;
      repeats_ = 1;
      return;
    default: break;
  }
  if (instruction.opcode >= KR_OP_CARRY) chainer_.finish(*steps_);
  if (instruction.opcode == KR_OP_NEXT) steps_ = &routine_.loop_bodies_.back().updates;
  add_step(index);
  if (instruction.opcode == KR_OP_REPEAT) {
    steps_ = &routine_.loop_bodies_.back().steps;
    repeats_ = instruction.immediate.integer;
    guard_ = guard_of(index);
  }
  if (guard_ >= 0 && guard_ <= index) {
    chainer_.finish(*steps_);
    routine_.loop_bodies_.back().guard = values_[std::exchange(guard_, -1)].place;
    routine_.loop_bodies_.back().steps_to_guard = steps_->size();
  }
}

}  // namespace keyrail::cpu

#include <algorithm>
#include <keyrail/dispatcher/simplify.hpp>

namespace keyrail {
namespace {

/// Keeps, and renumbers, the `items` that instructions with one of `opcodes` name.
template <class Item>
std::vector<Item> keep_used(const std::vector<Item>& items, int pinned, Span<kr_opcode> opcodes,
                            Primitive& primitive) {
  std::vector<Item> kept(items.begin(), items.begin() + pinned);
  std::vector<int> new_slot(items.size(), -1);
  for (Program* program : {&primitive.program, &primitive.epilogue}) {
    for (kr_instruction& instruction : program->instructions) {
      if (!std::ranges::contains(opcodes, instruction.opcode)) continue;
      if (new_slot[instruction.slot] < 0) {
        new_slot[instruction.slot] = static_cast<int>(kept.size());
        kept.push_back(items[instruction.slot]);
      }
      instruction.slot = new_slot[instruction.slot];
    }
  }
  return kept;
}

std::vector<bool> needed_by(Span<kr_instruction> instructions, Span<kr_opcode> roots) {
  const int count = static_cast<int>(instructions.size());
  const auto opcode_at = [&](int i) { return instructions[i].opcode; };
  std::vector<bool> needed(count);
  bool loop_is_needed = false;
  for (int i = count - 1; i >= 0; --i) {
    if (opcode_at(i) == KR_OP_END) {  // a loop is kept whole if any of its variables is used later
      loop_is_needed = false;
      for (int j = i - 1; opcode_at(j) == KR_OP_NEXT; --j) {
        loop_is_needed = loop_is_needed || needed[instructions[j].a];
      }
    }
    if (opcode_at(i) > KR_OP_CARRY ? loop_is_needed : std::ranges::contains(roots, opcode_at(i))) {
      needed[i] = true;
    }
    for (const int argument : {instructions[i].a, instructions[i].b, instructions[i].c}) {
      if (needed[i] && argument >= 0) needed[argument] = true;
    }
  }
  return needed;
}

}  // namespace

Program prune(const Program& whole, Span<kr_opcode> roots) {
  const std::vector<kr_instruction>& instructions = whole.instructions;
  const std::vector<bool> needed = needed_by(instructions, roots);
  Program program{{}, whole.messages};
  std::vector<int> new_id(instructions.size());
  for (const bool sinks : {false, true}) {
    for (std::size_t i = 0; i < instructions.size(); ++i) {
      kr_instruction instruction = instructions[i];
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

void drop_unused(Primitive& primitive, int pinned) {
  primitive.operands = keep_used(primitive.operands, pinned, {KR_OP_LOAD, KR_OP_STORE}, primitive);
  primitive.scalars = keep_used(primitive.scalars, 0, {KR_OP_SCALAR}, primitive);
}

}  // namespace keyrail

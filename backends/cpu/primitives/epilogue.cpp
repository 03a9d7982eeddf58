#include "primitives/epilogue.hpp"

#include <algorithm>
#include <utility>

namespace keyrail::cpu {
namespace {

/// Stands in for an instruction that is no longer needed, so that values keep their numbers.
constexpr kr_instruction kNothing{KR_OP_CONSTANT, KR_INT32, -1, -1, -1, -1, {}};

bool is_store(const kr_instruction& each) { return each.opcode == KR_OP_STORE; }

}  // namespace

Epilogue::Epilogue(Program program, std::vector<Operand> operands, kr_dtype type)
    : program_(std::move(program)), operands_(std::move(operands)), type_(type) {
  const std::vector<kr_instruction>& code = program_.instructions;
  if (std::ranges::count(code, KR_OP_ACCUMULATOR, &kr_instruction::opcode) != 1) return;
  total_ = static_cast<int>(std::ranges::find(code, KR_OP_ACCUMULATOR, &kr_instruction::opcode) -
                            code.begin());
}

int Epilogue::count_uses(int value) const {
  int count = 0;
  for (const kr_instruction& each : program_.instructions)
    count += int{each.a == value} + int{each.b == value} + int{each.c == value};
  return count;
}

std::optional<std::pair<int, int>> Epilogue::find_addition() const {
  const std::vector<kr_instruction>& code = program_.instructions;
  if (has_addend_ || total_ < 0 || count_uses(total_) != 1) return std::nullopt;
  for (int i = total_; i < std::ssize(code) && code[i].opcode != KR_OP_REPEAT; ++i) {
    if (code[i].opcode != KR_OP_ADD || (code[i].a != total_ && code[i].b != total_)) continue;
    const int other = code[i].a + code[i].b - total_;
    if (code[other].opcode == KR_OP_LOAD && operands_[code[other].slot].dtype == type_)
      return std::pair(i, other);
  }
  return std::nullopt;
}

int Epilogue::take_addend(const Dimension& dim) {
  std::vector<kr_instruction>& code = program_.instructions;
  const std::optional<std::pair<int, int>> addition = find_addition();
  if (!addition) return -1;
  const auto [sum, load] = *addition;
  const int slot = code[load].slot;
  if (dim.size > 1 && dim.strides[slot] > 1) return -1;
  code[sum] = std::exchange(code[total_], kNothing);
  total_ = sum;
  has_addend_ = true;
  if (count_uses(load) == 0) code[load] = kNothing;
  return slot;
}

std::optional<int> Epilogue::find_output(const Dimension& dim) const {
  const std::vector<kr_instruction>& code = program_.instructions;
  const bool is_only_store = std::ranges::count_if(code, is_store) == 1;
  const bool loads = std::ranges::contains(code, KR_OP_LOAD, &kr_instruction::opcode);
  std::optional<int> found;
  for (const kr_instruction& store : code) {
    if (!is_store(store) || operands_[store.slot].dtype != type_) continue;
    if (dim.size > 1 && dim.strides[store.slot] != 1) continue;
    // The map may not find an input of its own overwritten.
    if (!operands_[store.slot].is_separate && (loads || !is_only_store)) continue;
    if (!found || store.a == total_) found = store.slot;
  }
  return found;
}

std::optional<Program> Epilogue::rest(int slot) const {
  Program program = program_;
  std::erase_if(program.instructions, [&](const kr_instruction& each) {
    return is_store(each) && each.slot == slot && each.a == total_;
  });
  if (std::ranges::none_of(program.instructions, is_store)) return std::nullopt;
  for (kr_instruction& each : program.instructions) {
    if (each.opcode == KR_OP_ACCUMULATOR) each = {KR_OP_LOAD, each.type, -1, -1, -1, slot, {}};
  }
  return program;
}

}  // namespace keyrail::cpu

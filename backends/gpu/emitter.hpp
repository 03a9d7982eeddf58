// Turns a program into statements.
#pragma once

#include <map>

#include "pass.hpp"

namespace keyrail::gpu {

struct Program {
  /// Appends an instruction, and returns the number of its value.
  int add(kr_opcode opcode, kr_dtype type, int slot, int a = -1, int b = -1, int64_t immediate = 0);

  std::vector<kr_instruction> instructions;
  std::vector<Text> messages;  ///< per CHECK slot
};

Program copy_of(const kr_program& program);

/// Two values of `type`, which must be plain names, joined by `combiner`.
Text combine(kr_combiner combiner, kr_dtype type, const Text& a, const Text& b);

/// Accumulator N is the variable `totalN`, and the Nth operand's offset is `atN`.
class Emitter {
 public:
  /// Binds the operands that `programs` use.
  Emitter(Pass& pass, const Space& space, std::initializer_list<const Program*> programs);

  bool uses(int operand) const { return buffers_[operand] != kUnused; }
  int buffer(int operand) const { return buffers_[operand]; }

  /// Declares each used operand's `name`N as `base`N plus its offset at coordinates `prefix`0...,
  /// which begin at dimension `begin`.
  void locate(const Text& name, const Text& base, const Text& prefix, int begin, int end);

  /// With a `lane`, such as ".x", operand N is that part of the vector `packN`, or all of the
  /// scalar `packN` if it is broadcast along the last dimension.
  void emit(const Program& program, const Text& lane = {});

 private:
  static constexpr int kUnused = -2;
  static constexpr int kIndex = -1;

  Text source(const kr_instruction& instruction, const Text& lane);
  void emit_sink(const Program& program, const kr_instruction& instruction, const Text& lane);

  Pass& pass_;
  const Space& space_;
  std::vector<int> buffers_;
  std::map<const kr_instruction*, Text> parameters_;  ///< so that emitting twice adds them once
};

}  // namespace keyrail::gpu

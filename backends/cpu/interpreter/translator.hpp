// Turns a program into a routine's steps: hoists what is uniform, leaves operands where they lie
// when it can, and gives every other value a register.
#pragma once

#include <vector>

#include "interpreter/chain.hpp"
#include "interpreter/routine.hpp"

namespace keyrail::cpu {

class Translator {
 public:
  Translator(const Program& program, const Space& space, Routine& routine);

  /// Replaces the routine's steps, and returns the bytes taken by registers that hold tiles.
  int64_t translate();

 private:
  struct Value {
    bool uniform = false;
    bool in_operand = false;  // its place is an operand's own memory
    bool absorbed = false;    // the steps that use it compute it themselves
    int last_use = -1;
    Place place;
  };

  int size() const { return static_cast<int>(code_.size()); }
  std::array<int, 4> arguments_of(const kr_instruction& each) const;
  int guard_of(int loop) const;
  bool is_uniform(const kr_instruction& instruction) const;
  bool is_usable_in_place(int slot) const;
  bool needs_copy(const kr_instruction& sink, bool others_overwrite) const;
  bool begins_pair(int index) const;
  int64_t register_bytes(int value) const;

  void append(const kr_instruction& instruction, bool uniform);
  void absorb_comparisons();
  void absorb_into_mixes();
  void find_last_uses();
  void place_in_outputs();
  void place_in_register(int value);
  void release_registers(int after);
  Step make_step(int index);
  bool is_chained(int index) const;
  void add_step(int index);
  void emit(int index);

  const Space& space_;
  Routine& routine_;
  const char* const* messages_;
  std::vector<kr_instruction> code_;
  std::vector<Value> values_;
  std::vector<int> live_;  // values that hold a tile register
  std::vector<int> dead_;  // values whose register is free
  int64_t tile_bytes_ = 0;
  std::vector<Step>* steps_;  // the routine's, or those of the open loop
  Chainer chainer_{routine_.chains_};
  int64_t repeats_ = 1;
  int guard_ = -1;  // of the open loop, until it has been computed
};

}  // namespace keyrail::cpu

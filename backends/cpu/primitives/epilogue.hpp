// Shares a product's epilogue between Gemm, which can add one operand as it stores, and a map.
#pragma once

#include <optional>

#include "interpreter/routine.hpp"

namespace keyrail::cpu {

class Epilogue {
 public:
  Epilogue(Program program, std::vector<Operand> operands, kr_dtype type);

  /// Leaves the first addition to Gemm, if it can do it with vectors along `dim`. Returns the slot
  /// of what is added, or -1.
  int take_addend(const Dimension& dim);

  /// An output that Gemm can write with vectors along `dim`, even if the map then overwrites it.
  std::optional<int> find_output(const Dimension& dim) const;

  /// What is left to do once Gemm's result is in the operand `slot`.
  std::optional<Program> rest(int slot) const;

 private:
  int count_uses(int value) const;

  /// The addition to `total_` and the load of what it adds, if nothing else needs the total.
  std::optional<std::pair<int, int>> find_addition() const;

  Program program_;
  std::vector<Operand> operands_;
  kr_dtype type_;
  int total_ = -1;  ///< the value that Gemm gives
  bool has_addend_ = false;
};

}  // namespace keyrail::cpu

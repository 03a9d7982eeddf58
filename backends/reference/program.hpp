// Runs a program for one element at a time.
#pragma once

#include <keyrail/sdk/program.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace reference {

/// An operand at one position of the iteration space.
struct Element {
  kr_scalar read() const;
  void write(kr_scalar value) const;

  std::byte* elements;  ///< null for an index operand
  kr_dtype dtype;
  std::int64_t index;
};

/// A running total. Floating ones stay in double, which is what keeps a long float32 sum right.
struct Accumulator {
  void add(kr_scalar value, kr_dtype type, kr_combiner combiner);

  bool is_empty = true;
  kr_scalar total{};
};

class Program {
 public:
  /// Copies, since what `prepare` is given lasts only for that call.
  explicit Program(const kr_program& program);

  void run(std::span<const Element> operands, const kr_scalar* scalars,
           std::vector<Accumulator>& accumulators);

 private:
  kr_scalar compute(const kr_instruction& instruction) const;
  kr_scalar value_of(int id) const { return id >= 0 ? values_[id] : kr_scalar{}; }

  std::vector<kr_instruction> instructions_;
  std::vector<std::string> messages_;  ///< per instruction
  std::vector<kr_scalar> values_;      ///< per instruction
};

}  // namespace reference

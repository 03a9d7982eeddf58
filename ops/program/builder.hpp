#pragma once

#include <keyrail/dispatcher/lowering.hpp>

#include "program/value.hpp"

namespace keyrail::program {

/// Records instructions for one primitive, folding constants and repeats as it goes.
class Builder {
 public:
  /// `dtype` is what the formula computes in, and what two C++ numbers become.
  explicit Builder(DType dtype) : type_(widened(dtype)) {}

  DType type() const { return type_; }

  /// Adds an operand that stays even if the program does not use it.
  void pin_operand(Operand operand);

  Value load(const Place& place, IntList strides);
  Value index(IntList strides);
  Value scalar(const Lowering& lowering, const ScalarUse& use);
  Value constant(Scalar number, DType type);
  Value pair(const Value& real, const Value& imag);
  Value part(const Value& pair, bool is_imaginary);
  Value accumulator(int slot, DType type);

  /// Joins `value` over the reduced dimensions. What is made from the total is the epilogue.
  Value accumulate(const Value& value, kr_combiner combiner);
  void store(const Place& place, IntList strides, const Value& value);

  Value emit(kr_opcode opcode, DType type, Span<Value> arguments, int slot = 0,
             kr_scalar immediate = {});
  void emit_check(const Value& condition, const char* message, kr_code code,
                  const std::optional<Value>& culprit);

  /// Applies `step`, a function from Values to Values, `count` times.
  Values repeat(int count, Span<Value> initial, auto step) {
    const Values variables = begin_loop(count, initial);
    end_loop(variables, step(variables));
    return variables;
  }

  /// The two factors, if `value` is a product.
  Values factors_of(const Value& value);

  /// Leaves out what no result depends on.
  Primitive finish(kr_primitive_kind kind, IntList sizes) const;

 private:
  Values begin_loop(int count, Span<Value> initial);
  void end_loop(Span<Value> variables, Span<Value> next);
  int add_operand(Operand operand);
  Value value_at(int id);

  DType type_;
  std::vector<kr_instruction> instructions_;
  std::vector<bool> reusable_;
  std::vector<const char*> messages_;
  std::vector<Operand> operands_;
  std::vector<ScalarUse> scalars_;
  int pinned_operands_ = 0;
  int accumulators_ = 0;
  bool in_loop_ = false;
};

}  // namespace keyrail::program

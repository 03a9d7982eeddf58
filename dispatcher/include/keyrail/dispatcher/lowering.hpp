// What a shape rule works on. It sees metadata only, so its result serves every call whose metadata
// is the same, and is known before any data is.
#pragma once

#include <keyrail/dispatcher/operator.hpp>
#include <optional>
#include <vector>

namespace keyrail {

struct Program {
  std::vector<kr_instruction> instructions;
  std::vector<const char*> messages;
};

/// A tensor of the call, by position. Outputs are numbered on from the last argument.
struct Place : TensorHandle {
  int position;
};

struct Operand {
  kr_role role;
  DType dtype;
  Dims strides;               ///< over the primitive's iteration space
  int position = -1;          ///< of its Place; an index operand has none
  bool is_imaginary = false;  ///< which part a program loads or stores, if the dtype is complex
};

/// How a Scalar argument becomes a run-time scalar.
struct ScalarUse {
  int position;
  DType dtype;
  bool must_fit;  ///< refuse a value that `dtype` cannot hold, rather than wrap or overflow
  bool is_imaginary = false;  ///< which part it is, if `dtype` is complex
};

/// The owning form of kr_primitive, whose comments give the meaning.
struct Primitive {
  kr_primitive_kind kind = KR_MAP;
  Dims sizes;
  std::vector<Operand> operands;
  std::vector<ScalarUse> scalars;
  Program program;
  Program epilogue;
  int reduced_rank = 0;
  int64_t extent = 0;
  int64_t step = 0;
  kr_combiner combiner = KR_COMBINE_SUM;
  bool descending = false;
  std::uint64_t separate_outputs = 0;
};

class Lowering {
 public:
  Lowering(const Operator& op, Span<Arg> args, Device device);

  const Operator& op() const { return op_; }
  Device device() const { return device_; }
  Span<Arg> args() const { return args_; }
  Place input(int position) const { return {args_[position].tensor(), position}; }

  /// The value of a Scalar argument if plans are told apart by it. No other may be read.
  std::optional<Scalar> fixed_scalar(int position) const;

  enum Casting : bool { kExactDType, kAnyDType };

  /// Declares the next output. In an in-place or out= call the result may be the caller's tensor,
  /// with other strides and, given kAnyDType, another dtype.
  Place add_output(IntList sizes, IntList strides, DType dtype, Casting casting = kExactDType);
  Place add_output(IntList sizes, DType dtype, Casting casting = kExactDType) {
    return add_output(sizes, contiguous_strides(sizes), dtype, casting);
  }

  /// The outputs that must be allocated, as shapes without storage.
  const Results& new_outputs() const { return new_outputs_; }

  std::optional<Primitive> primitive;

 private:
  const Operator& op_;
  Span<Arg> args_;
  Device device_;
  std::uint32_t unfilled_;  ///< the written arguments that no output has claimed yet
  Results new_outputs_;
};

/// Whole and half numbers from -4 to 4: few enough to give each its own plan.
inline bool is_simple(Scalar scalar) {
  const double twice = 2 * scalar.real();
  return !scalar.is_complex() && twice >= -8 && twice <= 8 && twice == static_cast<int>(twice);
}

/// Converts for a launch or a constant. Throws if the value must fit and does not. For a complex
/// `dtype` it gives the real part.
kr_scalar convert_scalar(const Scalar& scalar, DType dtype, bool must_fit);

}  // namespace keyrail

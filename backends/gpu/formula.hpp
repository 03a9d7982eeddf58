#pragma once

#include "kernels.hpp"

namespace keyrail::gpu {

/// Builds the maps and the sums per feature that a norm consists of. Tensors and values go by
/// number.
class Formula {
 public:
  /// `input` is tensor 0, and gives the space. `feature_dim` may be -1 for the last.
  Formula(const sdk::Tensor& input, int feature_dim);

  /// A tensor of the input's rank, broadcast where its size is 1.
  int whole(const sdk::Tensor& tensor, kr_role role = KR_ROLE_INPUT);

  /// A vector along the features; -1 for a tensor that is not present.
  int per_feature(const sdk::Tensor& tensor);
  int per_feature_scratch(Plan& plan);

  /// How many elements each feature has.
  double count() const;

  int load(int tensor) { return program_.add(KR_OP_LOAD, type_, tensor); }
  int constant(double value) { return constant(program_, value); }
  int apply(kr_opcode opcode, int a, int b = -1) { return program_.add(opcode, type_, 0, a, b); }

  /// Writes `factor` times the sum of `value` per feature to `tensor`, at `plan_sums`.
  void sum_into(int tensor, int value, double factor = 1);

  /// These two end a formula. Its tensors stay for the next.
  void plan_sums(Plan& plan);
  void plan_store(Plan& plan, int tensor, int value);

  Space space;

 private:
  int add(Operand operand);
  int constant(Program& program, double value) const;

  /// In the input's memory order, with the features first if `by_feature`.
  Space ordered(bool by_feature) const;

  int feature_dim_;
  kr_dtype type_;
  Program program_;
  Program epilogue_;
  int sum_count_ = 0;
};

}  // namespace keyrail::gpu

#pragma once

#include "program/builder.hpp"

namespace keyrail::program {

/// The dtype that a formula computes in.
enum class Promotion : std::uint8_t {
  kCommon,      ///< PyTorch's promotion of the arguments
  kFloating,    ///< the same, but integers and bool become the default dtype
  kNumeric,     ///< the same, but bool becomes int64
  kAccumulate,  ///< the same, but integers and bool become int64
  kFirst,       ///< the first argument's
};

enum class Accepts : std::uint8_t { kAll, kNumeric, kFloating, kInexact, kIntegral };

/// An operator's entry in the table, as far as types go. Masks have a bit per argument.
struct Rule {
  Promotion promotion = Promotion::kCommon;
  Accepts accepts = Accepts::kAll;
  std::optional<DType> result;     ///< if not the dtype computed in
  std::uint32_t coefficients = 0;  ///< scalars that are converted but do not promote
  std::uint32_t unconverted = 0;   ///< arguments that keep their own type
  std::uint32_t wrapping = 0;  ///< scalars that stand for tensors, and wrap around as those would
};

/// Lowers a formula over the broadcast arguments of a call to one map or one reduction.
class Loop {
 public:
  /// `dtype` overrides the rule's promotion.
  Loop(Lowering& lowering, const Rule& rule, std::optional<DType> dtype = std::nullopt);

  /// No `dims` means all.
  void reduce_over(IntList dims, bool keepdim);

  /// Reduces what broadcasting from `sizes` would have added.
  void reduce_to(IntList sizes);

  DType dtype() const { return dtype_; }
  Value value(int position);
  std::optional<Value> optional_value(int position);

  /// The element's row-major position: among the reduced dimensions if there are any, else in all.
  Value index();

  /// The element's position along one dimension.
  Value index(int64_t dim);

  /// How many elements go into each total.
  int64_t count() const;

  Value sum(const Value& x);
  Value product(const Value& x);
  Value min(const Value& x);
  Value max(const Value& x);

  /// The result is bool, but uint8 for uint8.
  Value any(const Value& x);
  Value all(const Value& x);

  /// Declares one output per value, real or complex as that is, and ends the lowering.
  void store(Span<Value> results);
  void store(const Value& result) { store(Span<Value>(&result, 1)); }

 private:
  DType promoted_dtype() const;
  bool is_reduced(std::size_t dim) const { return (reduced_ >> dim & 1) != 0; }
  Value tensor_value(int position);
  Value scalar_value(int position);
  Value truth(const Value& x, kr_combiner combiner);
  Value total(const Value& x, kr_combiner combiner);
  Dims elementwise_strides() const;
  Dims spread(const TensorHandle& output) const;

  Lowering& lowering_;
  Rule rule_;
  DType dtype_;
  Builder builder_;
  Dims sizes_;
  std::optional<Dims> reduced_sizes_;  ///< the outputs' shape, in a reduction
  std::uint64_t reduced_ = 0;
};

}  // namespace keyrail::program

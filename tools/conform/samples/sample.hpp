#pragma once

#include <keyrail/dispatcher/operator.hpp>
#include <variant>

#include "samples/array.hpp"

namespace keyrail::conform {

struct TensorInput {
  Array array;
  Layout layout = Layout::kContiguous;
  bool is_constant = false;  ///< never differentiated
};

/// The arguments of one call, not yet on any device.
struct Sample {
  struct OwnDevice {};
  using Tensors = std::vector<TensorInput>;
  using Input = std::variant<std::monostate, Tensors, Scalar, Dims, std::vector<double>,
                             std::string, DType, OwnDevice>;

  /// Every tensor, in order.
  std::vector<TensorInput*> tensors();

  /// With contiguous tensors, and with float64 in place of the floating type `dtype`.
  Sample widened(DType dtype) const;

  const Operator* op;
  std::vector<Input> inputs;  ///< one per parameter
};

/// One line per argument.
std::string to_string(const Sample& sample);

/// A sample's tensors on a device.
std::vector<Tensor> place(Sample sample, Device device);

/// Calls `op`, which is the sample's operator or a variant, with `tensors` in place of the
/// sample's. Further tensors are the `out` arguments. Random operators always start from the same
/// seed.
std::vector<Tensor> call(const Operator& op, const Sample& sample, TensorList tensors,
                         Device device);

}  // namespace keyrail::conform

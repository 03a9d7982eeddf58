#pragma once

#include <keyrail/autograd/grad_mode.hpp>
#include <keyrail/autograd/hooks.hpp>
#include <keyrail/ops/tensor.hpp>

namespace keyrail::autograd {

struct Options {
  /// The gradient of each output. One may be undefined, or all left out, for single elements.
  Tensors grad_outputs = {};

  /// Keeps the saved tensors for another pass. By default it follows `create_graph`.
  std::optional<bool> retain_graph = {};

  /// Records the pass itself, so that its results can be differentiated.
  bool create_graph = false;

  /// Lets `grad` return an undefined tensor for an input that the outputs do not depend on.
  bool allow_unused = false;
};

/// Adds the gradient of `outputs` to each leaf's `grad()`.
void backward(TensorList outputs, const Options& options = {});

/// The gradient of `outputs` by each of `inputs`. It runs only what leads to them, and changes no
/// leaf's `grad()`.
Tensors grad(TensorList outputs, TensorList inputs, const Options& options = {});

}  // namespace keyrail::autograd

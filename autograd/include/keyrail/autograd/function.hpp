// Functions with a derivative of their own.
#pragma once

#include <any>
#include <functional>
#include <keyrail/ops/tensor.hpp>
#include <memory>

namespace keyrail::autograd {

/// What one call's `forward` leaves for its `backward` and `tangent`.
struct Context {
  /// Inputs and outputs come back with their history, so that `backward` can be differentiated. A
  /// change in place after saving is an error.
  Tensors saved = {};

  /// Anything but tensors. It starts as what the caller gave.
  std::any state = {};

  /// Per input, for `backward`.
  SmallVector<bool, 4> needs_grad = {};
};

/// All three are written in operators, so they also run under vmap and capture.
class Function {
 public:
  /// Nothing in it is differentiated. It must not write to an input.
  using Forward = std::function<Tensors(Context& context, TensorList inputs)>;

  /// From a gradient per output to one per input, or from a tangent per input to one per output. It
  /// is given zeros for those that are missing, and may return undefined ones for zeros.
  using Linear = std::function<Tensors(const Context& context, TensorList vectors)>;

  struct Definition {
    std::string name;
    Forward forward;
    Linear backward;
    Linear tangent = {};  ///< if left out, it is derived from `backward`
  };

  explicit Function(Definition definition);

  Tensors operator()(TensorList inputs, std::any state = {}) const;

 private:
  std::shared_ptr<const Definition> definition_;
};

}  // namespace keyrail::autograd

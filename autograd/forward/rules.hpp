// Tangents of an operator's results, from its derivative. All are called around the level.
#pragma once

#include <keyrail/autograd/derivative.hpp>

namespace keyrail::autograd {

/// A call that has run, with its arguments as they were before.
struct Linearization {
  const Operator& op;
  const Derivative& derivative;
  Span<Arg> args;
  TensorList results;
  TensorList tangents;  ///< per edge of the derivative; undefined means zero, but not all are
};

/// Per result; undefined means zero.
Tensors result_tangents(const Linearization& call);

/// A pull-back is linear in its cotangents, so differentiating it by them pushes tangents forward.
/// `pull_back` gives a gradient per tangent.
Tensors transpose(TensorList results, TensorList tangents, bool is_differentiated,
                  const std::function<Tensors(TensorList cotangents)>& pull_back);

}  // namespace keyrail::autograd

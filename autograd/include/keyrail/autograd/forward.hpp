// Forward mode: a dual tensor carries a tangent, which operators pass on to their results.
#pragma once

#include <keyrail/dispatcher/keys.hpp>
#include <keyrail/ops/tensor.hpp>

namespace keyrail::autograd {

/// One derivative in forward mode, for a scope on one thread. Levels nest, and their tangents end
/// with them.
class [[nodiscard]] DualLevel {
 public:
  DualLevel();
  DualLevel(const DualLevel&) = delete;
  DualLevel& operator=(const DualLevel&) = delete;
  ~DualLevel();

  /// The level that takes this thread's calls first, or null.
  static const DualLevel* innermost();

  /// A view of `primal` that has `tangent`, which is never written.
  Tensor make_dual(const Tensor& primal, const Tensor& tangent) const;

  /// A view of `dual` without this level's tangent.
  Tensor primal(const Tensor& dual) const;

  /// Undefined if it has none, which means zero.
  Tensor tangent(const Tensor& dual) const;

 private:
  friend class Tangents;
  friend class WithinLevel;

  const DualLevel* outer_;
  void* entries_;  ///< of all tensors at this level, in a list that only one file need know
};

}  // namespace keyrail::autograd

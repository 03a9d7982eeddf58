#pragma once

#include <keyrail/ops/tensor.hpp>
#include <vector>

namespace keyrail::autograd {

/// For a scope, each first tensor is the second through all its handles, with its values, history
/// and tangents. No other thread may use the first ones meanwhile.
class [[nodiscard]] Substitution {
 public:
  using Pairs = std::vector<std::pair<Tensor, Tensor>>;

  explicit Substitution(const Pairs& pairs);
  Substitution(const Substitution&) = delete;
  Substitution& operator=(const Substitution&) = delete;
  ~Substitution();

  /// Those that are in force on this thread.
  static Pairs current();

  /// A handle that stays the same tensor when the scope ends.
  static Tensor lasting(const Tensor& tensor);

 private:
  Pairs swapped_;  ///< each second holds what its first was
  const Substitution* outer_;
};

}  // namespace keyrail::autograd

// Limits on gradients. Neither reads a value, so a captured step stays one plan.
#pragma once

#include <keyrail/ops/ops.hpp>
#include <vector>

namespace keyrail::optim {

/// Scales the gradients down until their norm, as one vector, is at most `max_norm`. Returns the
/// norm that they had. If that is not finite, neither are they afterwards.
Tensor clip_grad_norm_(const std::vector<Tensor>& parameters, double max_norm,
                       double norm_type = 2);

/// Clamps each element of the gradients to [-clip_value, clip_value].
void clip_grad_value_(const std::vector<Tensor>& parameters, double clip_value);

}  // namespace keyrail::optim

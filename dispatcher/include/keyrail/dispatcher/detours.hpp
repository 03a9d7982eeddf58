// Ways to finish a call that cannot be launched as it stands.
#pragma once

#include <keyrail/dispatcher/operator.hpp>

namespace keyrail {

/// Computes the results from other operators, which start from the highest key.
void run_decomposition(const Call& call);

/// Whether a layer above the backend may use the operator's decomposition. That relies on the shape
/// rule, so this throws what the rule refuses.
bool may_decompose(const Call& call);

/// Runs an in-place or out= call as its functional form, then copies the results over. An empty
/// `out` takes the result's shape. `inputs` may stand in for the call's own arguments.
void run_functional_form(const Call& call, Span<Arg> inputs);

/// Redispatches with a copy on `device` in place of each tensor that is elsewhere or in `mask`.
void run_on_copies(const Call& call, std::uint32_t mask, Device device);

/// A dense copy that autograd follows.
TensorHandle copy_on(const TensorHandle& tensor, Device device);

}  // namespace keyrail

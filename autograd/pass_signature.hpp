#pragma once

#include <keyrail/autograd/pass_cache.hpp>

#include "schedule.hpp"

namespace keyrail::autograd {

/// Describes a pass that is not itself recorded, over a schedule that has not been ordered yet.
/// False if a signature cannot tell what the pass does.
bool sign_pass(const Schedule& schedule, Span<Edge> roots, TensorList seeds, Span<Edge> targets,
               Signature& signature);

/// An edge to each leaf, if all can wait for their gradients until the pass has ended.
std::optional<std::vector<Edge>> patient_leaves(const Schedule& schedule);

}  // namespace keyrail::autograd

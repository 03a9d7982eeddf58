#pragma once

#include <keyrail/autograd/autograd.hpp>
#include <keyrail/autograd/pass_cache.hpp>

#include "schedule.hpp"

namespace keyrail::autograd {

inline bool retains_graph(const Options& options) {
  return options.retain_graph.value_or(options.create_graph);
}

/// Applies the nodes of a schedule that has not been ordered yet. With `targets` it returns their
/// gradients; without, those go to the leaves.
PassOutcome run_pass(Schedule& schedule, Span<Edge> roots, Tensors seeds,
                     std::optional<Span<Edge>> targets, const Options& options,
                     bool lists_applied = false);

/// Throws if a gradient that the node has given holds a NaN.
void check_for_anomaly(const Node& node, TensorList input_grads);

}  // namespace keyrail::autograd

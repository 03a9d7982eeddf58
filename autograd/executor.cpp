// Runs a backward pass.
#include <algorithm>
#include <keyrail/autograd/autograd.hpp>
#include <keyrail/core/check.hpp>
#include <keyrail/core/pending_work.hpp>
#include <keyrail/ops/ops.hpp>

#include "pass_signature.hpp"
#include "schedule.hpp"

namespace keyrail::autograd {
namespace {

using Edges = SmallVector<Edge, 4>;

/// Undoes the forward pass's broadcasting, promotion and moves.
void conform(Tensor& grad, const Node::Output& output) {
  if (grad.sizes() != output.sizes) grad = grad.sum_to_size(output.sizes);
  if (grad.dtype() != output.dtype || grad.device() != output.device)
    grad = grad.to(output.device, output.dtype);
}

bool retains_graph(const Options& options) {
  return options.retain_graph.value_or(options.create_graph);
}

class Pass {
 public:
  Pass(Schedule& schedule, std::optional<Span<Edge>> targets, const Options& options)
      : schedule_(schedule),
        keeps_results_(targets.has_value()),
        retains_(retains_graph(options)),
        is_recorded_(options.create_graph) {
    schedule_.sort(targets);
    first_grad_.reserve(schedule_.size());
    std::size_t count = 0;
    for (std::size_t vertex = 0; vertex < schedule_.size(); ++vertex) {
      first_grad_.push_back(std::exchange(count, count + schedule_.node(vertex).outputs.size()));
    }
    grads_.resize(count);
    is_result_.resize(count);
    for (const Edge& target : targets.value_or(Span<Edge>())) {
      if (const std::optional<std::size_t> slot = slot_of(target)) is_result_[*slot] = true;
    }
  }

  void seed(const Edge& root, Tensor grad) {
    deliver(root, schedule_.vertex_of(*root.node), std::move(grad));
  }

  /// Lists the vertices whose nodes it applies in `applied`, if that is given.
  void run(std::vector<int>* applied) {
    for (const int vertex : schedule_.order()) {
      try {
        if (visit(vertex) && applied != nullptr) applied->push_back(vertex);
      } catch (Error& error) {
        error.blame(fmt::format("backward of {}", schedule_.node(vertex).name()));
        throw;
      }
    }
  }

  Tensor result(const Edge& target) const {
    const std::optional<std::size_t> slot = slot_of(target);
    return slot ? grads_[*slot] : Tensor();
  }

 private:
  std::optional<std::size_t> slot_of(const Edge& edge) const {
    const int vertex = schedule_.vertex_of(*edge.node);
    if (vertex == Schedule::kNone) return std::nullopt;
    return first_grad_[vertex] + edge.output;
  }

  bool visit(int vertex) {
    Node& node = schedule_.node(vertex);
    Tensor* grads = grads_.data() + first_grad_[vertex];
    const TensorList all(grads, node.outputs.size());
    if (std::ranges::none_of(all, &Tensor::defined)) return false;
    run_hooks(node, grads);

    wanted_.resize(node.edges.size());
    bool has_work = !keeps_results_;
    for (std::size_t i = 0; i < node.edges.size(); ++i) {
      wanted_[i] = schedule_.follow(vertex, i) != Schedule::kNone;
      has_work = has_work || wanted_[i];
    }
    if (!has_work) return false;
    input_grads_.resize(node.edges.size());
    node.apply({all, wanted_.data(), input_grads_.data(), is_recorded_});

    // Let go first, so that a gradient that was only passed through can be added to in place.
    if (!retains_) node.release_saved();
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (!is_result_[first_grad_[vertex] + i]) grads[i] = {};
    }
    for (std::size_t i = 0; i < node.edges.size(); ++i) {
      Tensor grad = std::move(input_grads_[i]);
      if (wanted_[i] && grad.defined())
        deliver(node.edges[i], schedule_.follow(vertex, i), std::move(grad));
    }
    return true;
  }

  static void run_hooks(const Node& node, Tensor* grads) {
    for (const Node::Hook& hook : std::vector(node.hooks)) {  // a hook may register another
      Tensor& grad = grads[hook.output];
      Tensor replacement = grad.defined() ? hook.function(grad) : Tensor();
      if (!replacement.defined()) continue;
      check(replacement.sizes() == grad.sizes(), "a hook turned the shape {} into {}", grad.sizes(),
            replacement.sizes());
      conform(grad = std::move(replacement), node.outputs[hook.output]);
    }
  }

  void deliver(const Edge& edge, int vertex, Tensor grad) {
    conform(grad, edge.node->outputs[edge.output]);
    Tensor& total = grads_[first_grad_[vertex] + edge.output];
    if (!total.defined()) {
      total = std::move(grad);
    } else if (can_add_to(total)) {
      total.add_(grad);
    } else {
      total = can_add_to(grad) ? grad.add_(total) : total + grad;
    }
  }

  bool can_add_to(const Tensor& grad) const {
    return !is_recorded_ && is_disposable(grad.impl()) && is_dense(grad.sizes(), grad.strides());
  }

  Schedule& schedule_;
  bool keeps_results_;
  bool retains_;
  bool is_recorded_;
  std::vector<std::size_t> first_grad_;
  std::vector<Tensor> grads_;  ///< per output of each node
  std::vector<bool> is_result_;
  SmallVector<bool, 8> wanted_;
  Tensors input_grads_;
};

Edges edges_of(TensorList tensors, std::string_view caller, std::string_view role) {
  Edges edges;
  for (const Tensor& tensor : tensors) {
    edges.push_back(tensor.defined() ? edge_of(tensor.impl()) : Edge());
    check<Error>(static_cast<bool>(edges.back().node), "{}: {} {} does not require grad", caller,
                 role, edges.size() - 1);
  }
  return edges;
}

Tensor initial_gradient(const Tensor& output, const Tensor& given, std::string_view caller) {
  if (given.defined()) {
    check(given.sizes() == output.sizes(),
          "{}: a gradient of shape {} does not fit an output of shape {}", caller, given.sizes(),
          output.sizes());
    return given;
  }
  check(output.numel() == 1, "{}: an output of shape {} needs a gradient to start from", caller,
        output.sizes());
  return ones(output.sizes(), output.dtype(), output.device());
}

PassOutcome compute(Schedule& schedule, Span<Edge> roots, Tensors seeds,
                    std::optional<Span<Edge>> targets, const Options& options,
                    bool lists_applied = false) {
  Pass pass(schedule, targets, options);
  for (std::size_t i = 0; i < roots.size(); ++i) pass.seed(roots[i], std::move(seeds[i]));
  PassOutcome outcome;
  pass.run(lists_applied ? &outcome.applied : nullptr);
  for (const Edge& target : targets.value_or(Span<Edge>()))
    outcome.grads.push_back(pass.result(target));
  return outcome;
}

/// Through capture's cache. None, with nothing done, if the pass is not of a kind that it can keep.
std::optional<PassOutcome> try_cached(Schedule& schedule, Span<Edge> roots, const Tensors& seeds,
                                      std::optional<Span<Edge>> targets, const Options& options) {
  if (PendingWork::current == nullptr || options.create_graph) return std::nullopt;
  const auto leaves = targets ? std::vector<Edge>() : patient_leaves(schedule);
  if (!leaves) return std::nullopt;
  const Span<Edge> ends = targets.value_or(*leaves);
  Signature signature;
  if (!sign_pass(schedule, roots, seeds, ends, signature)) return std::nullopt;
  PassOutcome outcome = PassCache::instance->run(
      signature, [&] { return compute(schedule, roots, seeds, ends, options, true); });
  for (const int vertex : outcome.applied) {
    if (!retains_graph(options)) schedule.node(vertex).release_saved();
  }
  for (std::size_t i = 0; i < leaves->size(); ++i) {
    const Tensor grad = std::move(outcome.grads[i]);
    if (grad.defined()) (*leaves)[i].node->apply({{&grad, 1}, nullptr, nullptr, false});
  }
  if (!targets) outcome.grads.clear();
  return outcome;
}

Tensors run(TensorList outputs, std::optional<Span<Edge>> targets, const Options& options,
            std::string_view caller) {
  const TensorList given = options.grad_outputs;
  check(given.empty() || given.size() == outputs.size(),
        "{}: there are {} outputs, but {} gradients", caller, outputs.size(), given.size());
  const Edges roots = edges_of(outputs, caller, "output");
  const GradModeGuard mode(options.create_graph);
  Tensors seeds;
  for (std::size_t i = 0; i < outputs.size(); ++i)
    seeds.push_back(initial_gradient(outputs[i], given.empty() ? Tensor() : given[i], caller));
  Schedule schedule(roots);
  std::optional<PassOutcome> outcome = try_cached(schedule, roots, seeds, targets, options);
  if (!outcome) outcome = compute(schedule, roots, std::move(seeds), targets, options);
  Tensors results;
  for (Tensor& grad : outcome->grads) {
    results.push_back(std::move(grad));
    check<Error>(results.back().defined() || options.allow_unused,
                 "{}: the outputs do not depend on input {}; pass allow_unused if that is intended",
                 caller, results.size() - 1);
  }
  return results;
}

}  // namespace

void backward(TensorList outputs, const Options& options) {
  run(outputs, std::nullopt, options, "backward");
}

Tensors grad(TensorList outputs, TensorList inputs, const Options& options) {
  const Edges targets = edges_of(inputs, "grad", "input");
  return run(outputs, Span<Edge>(targets), options, "grad");
}

}  // namespace keyrail::autograd

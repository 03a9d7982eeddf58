#include "pass.hpp"

#include <algorithm>
#include <keyrail/autograd/debugging.hpp>
#include <keyrail/core/check.hpp>
#include <keyrail/ops/ops.hpp>

#include "batching/axes.hpp"
#include "forward/tangents.hpp"
#include "node_extras.hpp"

namespace keyrail::autograd {
namespace {

/// A value that all examples of a finished vmap have used gets the sum of their gradients.
void sum_over_examples(Tensor& grad, const Node::Output& output) {
  for (const Axis& axis : Axes(axes_of(grad.impl()))) {
    if (!contains(active_axes(), axis) && !(output.axes && contains(*output.axes, axis)))
      grad = leave_batch(grad, axis, 0).sum(0);
  }
}

Axes axes_around(const Node& node) {
  Axes axes = active_axes();
  for (const Node::Output& output : node.outputs) {
    if (output.axes) add_axes(axes, *output.axes);
  }
  return axes;
}

/// Undoes the forward pass's broadcasting, promotion and moves.
void conform(Tensor& grad, const Node::Output& output) {
  if (grad.sizes() != output.sizes) grad = grad.sum_to_size(output.sizes);
  if (grad.impl().storage->batch() != nullptr) sum_over_examples(grad, output);
  if (grad.dtype() != output.dtype || grad.device() != output.device)
    grad = grad.to(output.device, output.dtype);
}

/// Lets hooks change the gradients of a node's outputs.
void run_hooks(const HookList<void(Tensors&)>& hooks, const Node& node, Tensor* grads) {
  for (const auto& hook : hooks.snapshot()) {
    Tensors changed = TensorList(grads, node.outputs.size());
    (*hook)(changed);
    check(changed.size() == node.outputs.size(), "a hook changed the number of gradients");
    for (std::size_t i = 0; i < changed.size(); ++i) {
      const Node::Output& output = node.outputs[i];
      grads[i] = std::move(changed[i]);
      if (!grads[i].defined()) continue;
      check(grads[i].sizes() == output.sizes, "a hook turned the shape {} into {}", output.sizes,
            grads[i].sizes());
      conform(grads[i], output);
    }
  }
}

class Pass {
 public:
  Pass(Schedule& schedule, std::optional<Span<Edge>> targets, const Options& options)
      : schedule_(schedule),
        keeps_results_(targets.has_value()),
        retains_(retains_graph(options)),
        is_recorded_(options.create_graph || DualLevel::innermost() != nullptr) {
    schedule_.sort(targets);
    first_grad_.reserve(schedule_.size());
    std::size_t count = 0;
    bool has_several_devices = false;
    for (int vertex = 0; vertex < static_cast<int>(schedule_.size()); ++vertex) {
      const auto& outputs = schedule_.node(vertex).outputs;
      first_grad_.push_back(std::exchange(count, count + outputs.size()));
      if (outputs.empty()) continue;
      has_several_devices |= outputs[0].device != schedule_.node(0).outputs[0].device;
      if (outputs[0].axes && !batches_) batches_.emplace(active_axes());
    }
    if (has_several_devices) schedule_.overlap_devices();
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
    Node::Extras* extras = node.extras();
    if (extras != nullptr) {
      run_hooks(extras->on_tensors, node, grads);
      if (!keeps_results_) retain_gradients(*extras, all);
    }
    if (!find_wanted(vertex)) return false;
    input_grads_.resize(node.edges.size());
    extras != nullptr ? apply_with_hooks(node, *extras, all) : apply(node, all);
    if (checks_anomalies_) check_for_anomaly(node, input_grads_);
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

  /// Returns whether the node has work to do.
  bool find_wanted(int vertex) {
    wanted_.resize(schedule_.node(vertex).edges.size());
    bool has_work = !keeps_results_;
    for (std::size_t i = 0; i < wanted_.size(); ++i) {
      wanted_[i] = schedule_.follow(vertex, i) != Schedule::kNone;
      has_work = has_work || wanted_[i];
    }
    return has_work;
  }

  void apply(Node& node, TensorList grads) {
    // A node from a finished vmap runs among its examples, lest a pass inside it sum over them.
    std::optional<BatchScope> examples;
    if (batches_) examples.emplace(axes_around(node));
    node.apply({grads, wanted_.data(), input_grads_.data(), is_recorded_});
  }

  void apply_with_hooks(Node& node, const Node::Extras& extras, TensorList arrived) {
    Tensors grads = arrived;
    run_hooks(extras.before, node, grads.data());
    if (std::ranges::any_of(grads, &Tensor::defined)) apply(node, grads);
    for (const auto& hook : extras.after.snapshot()) {
      for (std::size_t i = 0; i < node.edges.size(); ++i) {
        const Edge& edge = node.edges[i];
        if (!wanted_[i]) input_grads_[i] = {};
        if (input_grads_[i].defined()) conform(input_grads_[i], edge.node->outputs[edge.output]);
      }
      (*hook)(input_grads_, grads);
      check(input_grads_.size() == node.edges.size(), "a hook changed the number of gradients");
    }
  }

  void deliver(const Edge& edge, int vertex, Tensor grad) {
    conform(grad, edge.node->outputs[edge.output]);
    Tensor& total = grads_[first_grad_[vertex] + edge.output];
    if (!total.defined()) {
      total = std::move(grad);
    } else if (can_add(grad, total)) {
      total.add_(grad);
    } else {
      total = can_add(total, grad) ? grad.add_(total) : total + grad;
    }
  }

  bool can_add(const Tensor& term, const Tensor& to) const {
    return !is_recorded_ && is_disposable(to.impl()) && is_dense(to.sizes(), to.strides()) &&
           term.impl().storage->batch() == nullptr;
  }

  Schedule& schedule_;
  bool keeps_results_;
  bool retains_;
  bool is_recorded_;
  bool checks_anomalies_ = is_anomaly_mode();
  std::optional<BatchScope> batches_;
  std::vector<std::size_t> first_grad_;
  std::vector<Tensor> grads_;  ///< per output of each node
  std::vector<bool> is_result_;
  SmallVector<bool, 8> wanted_;
  Tensors input_grads_;
};

}  // namespace

PassOutcome run_pass(Schedule& schedule, Span<Edge> roots, Tensors seeds,
                     std::optional<Span<Edge>> targets, const Options& options,
                     bool lists_applied) {
  Pass pass(schedule, targets, options);
  for (std::size_t i = 0; i < roots.size(); ++i) pass.seed(roots[i], std::move(seeds[i]));
  PassOutcome outcome;
  pass.run(lists_applied ? &outcome.applied : nullptr);
  for (const Edge& target : targets.value_or(Span<Edge>()))
    outcome.grads.push_back(pass.result(target));
  return outcome;
}

}  // namespace keyrail::autograd

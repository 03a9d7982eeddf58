// Starts a backward pass.
#include <algorithm>
#include <keyrail/autograd/autograd.hpp>
#include <keyrail/autograd/debugging.hpp>
#include <keyrail/autograd/hooks.hpp>
#include <keyrail/core/check.hpp>
#include <keyrail/core/pending_work.hpp>
#include <keyrail/ops/autocast.hpp>
#include <keyrail/ops/ops.hpp>

#include "forward/tangents.hpp"
#include "pass.hpp"
#include "pass_signature.hpp"

namespace keyrail::autograd {
namespace {

using Edges = SmallVector<Edge, 4>;

/// The actions that wait for the outermost pass.
class PassScope {
 public:
  static inline constinit thread_local PassScope* outermost = nullptr;

  PassScope() {
    if (outermost == nullptr) outermost = this;
  }
  PassScope(const PassScope&) = delete;
  PassScope& operator=(const PassScope&) = delete;

  ~PassScope() {
    if (outermost == this) outermost = nullptr;
    for (std::size_t i = next_; i < actions.size(); ++i) try {
        actions[i](false);
      } catch (...) {  // NOLINT(bugprone-empty-catch): the first error is on its way
      }
  }

  void succeed() {
    while (next_ < actions.size()) std::exchange(actions[next_++], nullptr)(true);
  }

  std::vector<std::function<void(bool)>> actions;

 private:
  std::size_t next_ = 0;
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
  check<TypeError>(!output.is_complex(), "{}: a complex output needs a gradient to start from",
                   caller);
  return ones(output.sizes(), output.dtype(), output.device());
}

/// Through capture's cache. None, with nothing done, if the pass is not of a kind that it can keep.
std::optional<PassOutcome> try_cached(Schedule& schedule, Span<Edge> roots, const Tensors& seeds,
                                      std::optional<Span<Edge>> targets, const Options& options) {
  if (PendingWork::current == nullptr || options.create_graph || has_levels() || is_anomaly_mode())
    return std::nullopt;
  const auto leaves = targets ? std::vector<Edge>() : patient_leaves(schedule);
  if (!leaves) return std::nullopt;
  const Span<Edge> ends = targets.value_or(*leaves);
  Signature signature;
  if (!sign_pass(schedule, roots, seeds, ends, signature)) return std::nullopt;
  PassOutcome outcome = PassCache::instance->run(
      signature, [&] { return run_pass(schedule, roots, seeds, ends, options, true); });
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
  const AutocastGuard as_recorded(std::nullopt);
  Tensors seeds;
  for (std::size_t i = 0; i < outputs.size(); ++i)
    seeds.push_back(initial_gradient(outputs[i], given.empty() ? Tensor() : given[i], caller));
  PassScope scope;
  Schedule schedule(roots);
  std::optional<PassOutcome> outcome = try_cached(schedule, roots, seeds, targets, options);
  if (!outcome) outcome = run_pass(schedule, roots, std::move(seeds), targets, options);
  scope.succeed();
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

void call_after_pass(std::function<void(bool succeeded)> action) {
  check<Error>(PassScope::outermost != nullptr, "call_after_pass: no backward pass is running");
  PassScope::outermost->actions.push_back(std::move(action));
}

void backward(TensorList outputs, const Options& options) {
  run(outputs, std::nullopt, options, "backward");
}

Tensors grad(TensorList outputs, TensorList inputs, const Options& options) {
  const Edges targets = edges_of(inputs, "grad", "input");
  return run(outputs, Span<Edge>(targets), options, "grad");
}

}  // namespace keyrail::autograd

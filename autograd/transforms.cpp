#include <algorithm>
#include <keyrail/autograd/autograd.hpp>
#include <keyrail/core/check.hpp>
#include <keyrail/func/flat.hpp>
#include <keyrail/ops/ops.hpp>

#include "batching/vmap.hpp"
#include "forward/tangents.hpp"
#include "schedule.hpp"

namespace keyrail::func::flat {
namespace {

using namespace autograd;

/// Those of a tensor and of its tangents, at any depth.
void add_edges(const Tensor& tensor, std::vector<Edge>& edges) {
  if (!tensor.defined()) return;
  if (Edge edge = edge_of(tensor.impl()); edge.node) edges.push_back(std::move(edge));
  for_each_level([&](const DualLevel& level) { add_edges(tangent_of(tensor, level), edges); });
}

/// One run of a function, recorded so that it can be differentiated by its primals alone.
class Recording {
 public:
  Recording(const Function& function, TensorList primals, std::string_view caller) {
    const bool was_recording = is_grad_enabled();
    const GradModeGuard recorded(true);
    check<Error>(is_grad_enabled(), "{}: cannot differentiate in inference mode", caller);
    std::vector<const History*> own_leaves;
    for (const Tensor& primal : primals) {
      check<TypeError>(primal.is_inexact(), "{}: {} has no gradients", caller, primal.dtype());
      // Either way it has a node of its own, which other uses of the primal do not pass. It is no
      // view, since a write to the primal's storage would take that node away.
      const bool has_outside = was_recording && primal.requires_grad();
      inputs_.push_back(has_outside ? separate_alias(primal.alias(), true)
                                    : separate_alias(primal, was_recording).requires_grad_());
      inputs_.back().impl().is_untracked_view = has_outside;
      own_leaves.push_back(inputs_.back().impl().history.get());
    }
    outputs_ = function(inputs_);
    has_outside_ = was_recording && reaches_other_leaves(own_leaves);
  }

  Tensors values() const {
    Tensors values;
    for (const Tensor& output : outputs_) values.push_back(separate_alias(output, has_outside_));
    return values;
  }

  const Tensors& outputs() const { return outputs_; }

  /// For the first outputs, as many as there are cotangents.
  Tensors pull_back(TensorList cotangents, bool retains) const {
    const bool is_recorded =
        is_grad_enabled() &&
        (has_outside_ || std::ranges::any_of(cotangents, is_tracked_with_tangents));
    Options options{{}, retains || is_recorded, is_recorded, true};
    Tensors roots;
    for (std::size_t i = 0; i < cotangents.size(); ++i) {
      if (!outputs_[i].requires_grad()) continue;
      roots.push_back(outputs_[i]);
      options.grad_outputs.push_back(cotangents[i]);
    }
    Tensors grads = grad(roots, inputs_, options);
    for (std::size_t i = 0; i < grads.size(); ++i) {
      if (!grads[i].defined())
        grads[i] = zeros(inputs_[i].sizes(), inputs_[i].dtype(), inputs_[i].device());
    }
    return grads;
  }

 private:
  bool reaches_other_leaves(std::vector<const History*>& own) const {
    std::vector<Edge> roots;
    for (const Tensor& output : outputs_) add_edges(output, roots);
    std::ranges::sort(own);
    const Schedule graph(roots);
    for (int vertex = 0; vertex < static_cast<int>(graph.size()); ++vertex) {
      const History* node = &graph.node(vertex);
      if (graph.node(vertex).is_leaf() && !std::ranges::binary_search(own, node)) return true;
    }
    return false;
  }

  Tensors inputs_;
  Tensors outputs_;
  bool has_outside_;  ///< someone else may differentiate what comes of it
};

auto blamed(std::string_view name, auto body) try { return body(); } catch (Error& error) {
  error.blame(name);
  throw;
}

}  // namespace

Pair value_and_grad(const Function& function, TensorList primals) {
  const Recording recording(function, primals, "grad");
  const Tensors& outputs = recording.outputs();
  check(!outputs.empty() && outputs[0].numel() == 1,
        "grad: the function must return one element, not the shape {}",
        outputs.empty() ? IntList() : outputs[0].sizes());
  const Tensor one = ones(outputs[0].sizes(), outputs[0].dtype(), outputs[0].device());
  return {recording.values(), recording.pull_back({one}, false)};
}

std::pair<Tensors, Function> vjp(const Function& function, TensorList primals) {
  const Recording recording(function, primals, "vjp");
  return {recording.values(), [recording](TensorList cotangents) {
            check(cotangents.size() == recording.outputs().size(),
                  "vjp: there are {} values, but {} cotangents", recording.outputs().size(),
                  cotangents.size());
            return recording.pull_back(cotangents, true);
          }};
}

Pair jvp(const Function& function, TensorList primals, TensorList tangents) {
  check(primals.size() == tangents.size(), "jvp: there are {} primals, but {} tangents",
        primals.size(), tangents.size());
  const DualLevel level;
  Tensors duals;
  for (std::size_t i = 0; i < primals.size(); ++i)
    duals.push_back(blamed("jvp", [&] { return level.make_dual(primals[i], tangents[i]); }));
  Pair results{function(duals), {}};
  for (const Tensor& value : results.first) {
    const Tensor tangent = level.tangent(value);
    const AroundLevel around(level);
    // Inside, tangents share memory freely, since none is ever written.
    const bool is_own = tangent.defined() && tangent.impl().storage->is_private() &&
                        is_dense(tangent.sizes(), tangent.strides());
    results.second.push_back(is_own              ? tangent
                             : tangent.defined() ? tangent.clone()
                                                 : zeros_like(value));
  }
  return results;
}

std::vector<BatchDim> spread_dims(Span<BatchDim> in_dims, Span<std::size_t> tensor_counts) {
  check(in_dims.size() == 1 || in_dims.size() == tensor_counts.size(),
        "vmap: there are {} arguments, but {} in_dims", tensor_counts.size(), in_dims.size());
  std::vector<BatchDim> dims;
  for (std::size_t i = 0; i < tensor_counts.size(); ++i)
    dims.insert(dims.end(), tensor_counts[i], in_dims[in_dims.size() == 1 ? 0 : i]);
  return dims;
}

Tensors vmap(const Function& function, TensorList inputs, Span<BatchDim> in_dims, int64_t out_dim) {
  return map_examples(function, inputs, in_dims, out_dim, Draws::kPerExample);
}

}  // namespace keyrail::func::flat

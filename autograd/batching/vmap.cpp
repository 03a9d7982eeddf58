// A call of vmap. What shares memory across its boundary must agree on derivatives too.
#include "batching/vmap.hpp"

#include <keyrail/autograd/autograd.hpp>
#include <keyrail/autograd/node.hpp>
#include <keyrail/core/check.hpp>
#include <keyrail/ops/ops.hpp>
#include <unordered_map>

#include "batching/axes.hpp"
#include "forward/tangents.hpp"
#include "views.hpp"

namespace keyrail::autograd {
namespace {

int64_t batch_size(TensorList inputs, Span<func::BatchDim> in_dims) try {
  std::optional<int64_t> size;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!in_dims[i]) continue;
    const int64_t own = inputs[i].size(in_dims[i].value_or(0));
    check(own == size.value_or(own), "the inputs have {} and {} examples", size.value_or(0), own);
    size = own;
  }
  check(size.has_value(), "no input has examples");
  return size.value_or(0);
} catch (Error& error) {
  error.blame("vmap");
  throw;
}

bool can_record_writes(const Tensor& tensor) {
  const Tensor base = base_of(tensor);
  if (base.requires_grad() && base.is_leaf()) return false;
  return !tensor.impl().is_untracked_view || tensor.impl().storage->is_private();
}

/// An input and the example that the function gets for it.
class Argument {
 public:
  Argument(const Tensor& all, Axis axis, int64_t dim) : all_(all), axis_(axis), dim_(dim) {
    const bool is_writable = can_record_writes(all);
    example_ = enter_batch(all, axis, dim);
    example_.impl().is_untracked_view = !is_writable;
    version_ = example_.impl().storage->version();
    history_ = example_.impl().history;
    for_each_level(
        [&](const DualLevel& level) { tangents_.push_back(tangent_of(example_, level)); });
  }

  const Tensor& all() const { return all_; }
  const Tensor& example() const { return example_; }

  /// A write to the example has changed the input's elements, but not yet their derivatives.
  void pass_on_writes() const {
    if (example_.impl().storage->version() == version_) return;
    const Tensor written = leave_batch(example_, axis_, dim_);
    if (example_.impl().history.get() != history_.get() && !example_.is_leaf()) {
      if (Edge edge = edge_of(written.impl()); edge.node)
        rewrite_history(all_.impl(), std::move(edge));
    }
    const Tensor* before = tangents_.data();
    for_each_level([&](const DualLevel& level) {
      if (!tangent_of(example_, level).is_same(*before++))
        overwrite_tangent(all_, level, tangent_of(written, level));
    });
  }

 private:
  Tensor all_;
  Axis axis_;
  int64_t dim_;
  Tensor example_;

  // The example's, before the call.
  std::uint64_t version_;
  Ref<History> history_;
  Tensors tangents_;
};

/// `part` keeps its own derivatives until either is written.
void make_view_of(const Tensor& whole, const Tensor& part) {
  TensorImpl& view = part.impl();
  view.storage = whole.impl().storage;
  view.history_version.store(view.storage->version(), std::memory_order_relaxed);
  view.is_untracked_view = !is_grad_enabled() || whole.impl().is_untracked_view;
  if (is_grad_enabled()) view.base = Ref<TensorImpl>::share(&base_of(whole).impl());
  for_each_level([&](const DualLevel& level) {
    set_view_tangent(part, whole, level, tangent_of(part, level));
  });
}

/// Results that were views of an argument or of one tensor inside are such views outside too.
Tensors leave_all(TensorList results, Span<Argument> arguments, Axis axis, int64_t out_dim) try {
  std::unordered_map<const TensorImpl*, Tensor> outside;
  for (const Argument& argument : arguments) outside[&argument.example().impl()] = argument.all();
  Tensors all;
  for (const Tensor& result : results) {
    all.push_back(leave_batch(result, axis, wrap_dim(out_dim, result.dim() + 1)));
    if (!contains(axes_of(result.impl()), axis)) continue;
    const Tensor base = base_of(result);
    Tensor& whole = outside[&base.impl()];
    if (!whole.defined())
      whole = base.is_same(result) || results.size() == 1 ? all.back() : leave_batch(base, axis, 0);
    if (!whole.is_same(all.back())) make_view_of(whole, all.back());
  }
  return all;
} catch (Error& error) {
  error.blame("vmap");
  throw;
}

}  // namespace

Tensors map_examples(const func::flat::Function& function, TensorList inputs,
                     Span<func::BatchDim> in_dims, int64_t out_dim, Draws draws) {
  check(inputs.size() == in_dims.size(), "vmap: there are {} inputs, but {} in_dims", inputs.size(),
        in_dims.size());
  Axis axis = new_axis(batch_size(inputs, in_dims));
  axis.shares_draws = draws == Draws::kShared;
  Axes axes = active_axes();
  axes.push_back(axis);
  const BatchScope scope(std::move(axes));
  Tensors examples = inputs;
  std::vector<Argument> arguments;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (const func::BatchDim dim = in_dims[i])
      examples[i] = arguments.emplace_back(inputs[i], axis, inputs[i].existing_dim(*dim)).example();
  }
  const Tensors results = function(examples);
  for (const Argument& argument : arguments) argument.pass_on_writes();
  return leave_all(results, arguments, axis, out_dim);
}

}  // namespace keyrail::autograd

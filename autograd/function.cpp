#include <algorithm>
#include <keyrail/autograd/autograd.hpp>
#include <keyrail/autograd/function.hpp>
#include <keyrail/autograd/node.hpp>
#include <keyrail/core/check.hpp>
#include <keyrail/ops/ops.hpp>

#include "batching/axes.hpp"
#include "forward/rules.hpp"
#include "forward/tangents.hpp"

namespace keyrail::autograd {
namespace {

using Definition = Function::Definition;

Tensors run_checked(const Function::Linear& linear, const Context& context, TensorList vectors,
                    std::size_t count) {
  Tensors results = linear(context, vectors);
  check<Error>(results.size() == count, "{} tensors were returned, not {}", results.size(), count);
  return results;
}

int position_among(TensorList tensors, const Tensor& tensor) {
  const Tensor* found = std::ranges::find_if(
      tensors, [&](const Tensor& each) { return tensor.defined() && each.is_same(tensor); });
  return found == tensors.end() ? -1 : static_cast<int>(found - tensors.begin());
}

class FunctionNode final : public Node {
 public:
  FunctionNode(std::shared_ptr<const Definition> definition, const Context& context,
               TensorList inputs, TensorList results)
      : definition_(std::move(definition)), state_(context.state) {
    for (const Tensor& input : inputs)
      edges.push_back(input.defined() ? edge_of(input.impl()) : Edge());
    for (const Tensor& result : results) add_output(result.impl());
    for (const Tensor& tensor : context.saved) {
      saved_.push_back({tensor.defined() ? SavedTensor(tensor.impl()) : SavedTensor(),
                        position_among(inputs, tensor), position_among(results, tensor)});
    }
    note_call_site(*this);
  }

  std::string_view name() const override { return definition_->name; }

  void apply(const Step& step) override {
    Context context{{}, state_, Span<bool>(step.wanted, edges.size())};
    for (const Saved& saved : saved_) {
      const auto role = [&] { return fmt::format("tensor {}", &saved - saved_.data()); };
      Edge edge;
      if (step.is_recorded && saved.input >= 0) edge = edges[saved.input];
      if (step.is_recorded && saved.output >= 0 && is_inexact(outputs[saved.output].dtype))
        edge = {Ref<Node>::share(this), static_cast<std::uint32_t>(saved.output)};
      context.saved.push_back(restore(saved.tensor, std::move(edge), role));
    }
    Tensors grads = step.grads;
    for (std::size_t i = 0; i < grads.size(); ++i) {
      if (!grads[i].defined())
        grads[i] = zeros(outputs[i].sizes, outputs[i].dtype, outputs[i].device);
    }
    std::ranges::move(run_checked(definition_->backward, context, grads, edges.size()),
                      step.input_grads);
  }

  void release_saved() override {
    for (Saved& saved : saved_) let_go(saved.tensor);
  }

 private:
  struct Saved {
    SavedTensor tensor;
    int input;  ///< which one it is, or -1
    int output;
  };

  std::shared_ptr<const Definition> definition_;
  std::any state_;
  std::vector<Saved> saved_;
};

Tensors run_forward(const Definition& definition, Context& context, TensorList inputs) {
  const NoGradGuard no_grad;
  const WithinLevel no_tangents(nullptr);
  const auto version_of = [](const Tensor& x) {
    return x.defined() ? x.impl().storage->version() : 0;
  };
  SmallVector<std::uint64_t, 4> versions;
  for (const Tensor& input : inputs) versions.push_back(version_of(input));
  Tensors results = definition.forward(context, inputs);
  for (std::size_t i = 0; i < inputs.size(); ++i)
    check<Error>(version_of(inputs[i]) == versions[i], "forward has written to input {}", i);
  // Each gets a history of its own, even if it is an input or some tensor that lives on.
  for (Tensor& result : results) {
    check<Error>(result.defined(), "forward has returned an undefined tensor");
    const auto shares_memory = [&](const Tensor& other) {
      return &other != &result && other.defined() &&
             other.impl().storage.get() == result.impl().storage.get();
    };
    // Derivatives could not follow a write from one to the other.
    const bool is_shared =
        std::ranges::any_of(inputs, shares_memory) || std::ranges::any_of(results, shares_memory);
    Tensor own = is_shared ? result.clone() : result.detach();
    for (Tensor& saved : context.saved) {
      if (saved.is_same(result) && position_among(inputs, saved) < 0) saved = own;
    }
    result = std::move(own);
  }
  return results;
}

bool is_tracked(TensorList tensors) {
  return is_grad_enabled() && std::ranges::any_of(tensors, [](const Tensor& x) {
           return x.defined() && x.requires_grad();
         });
}

bool is_zero(const Tensor& tensor) {
  return !examples_of(tensor.impl(), axes_of(tensor.impl())).any().item<bool>();
}

/// `backward`, for a caller that will differentiate it by its gradients.
Tensors differentiable_backward(const Definition& definition, const Context& context,
                                TensorList results, TensorList cotangents) {
  const std::size_t count = context.needs_grad.size();
  Tensors grads = cotangents;
  for (std::size_t i = 0; i < grads.size(); ++i) {
    if (!grads[i].defined()) grads[i] = zeros_like(results[i]);
  }
  Tensors pulled = run_checked(definition.backward, context, grads, count);
  Tensors of_ones;
  for (std::size_t i = 0; i < count; ++i) {
    if (!context.needs_grad[i] || !pulled[i].defined() || pulled[i].requires_grad()) continue;
    // It is either zero whatever comes in, or was computed where autograd cannot see.
    if (of_ones.empty()) {
      for (Tensor& grad : grads) grad = ones(grad.sizes(), grad.dtype(), grad.device());
      of_ones = run_checked(definition.backward, context, grads, count);
    }
    check<Error>(!of_ones[i].defined() || is_zero(of_ones[i]),
                 "backward cannot be differentiated, so forward mode needs a rule of its own");
  }
  return pulled;
}

/// From the outermost level in, since an inner tangent has outer ones itself.
void add_tangents(const Definition& definition, Context& context, TensorList inputs,
                  TensorList results, const DualLevel& level) {
  const AroundLevel around(level);
  if (const DualLevel* outer = DualLevel::innermost())
    add_tangents(definition, context, inputs, results, *outer);
  Tensors tangents;
  context.needs_grad.clear();
  for (const Tensor& input : inputs) {
    tangents.push_back(input.defined() ? tangent_of(input, level) : Tensor());
    context.needs_grad.push_back(tangents.back().defined());
  }
  if (std::ranges::none_of(tangents, &Tensor::defined)) return;
  Tensors found;
  if (definition.tangent) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!tangents[i].defined() && inputs[i].defined()) tangents[i] = zeros_like(inputs[i]);
    }
    found = run_checked(definition.tangent, context, tangents, results.size());
  } else {
    const bool is_differentiated =
        is_grad_enabled() && (std::ranges::any_of(inputs, is_tracked_with_tangents) ||
                              std::ranges::any_of(tangents, is_tracked_with_tangents));
    found = transpose(results, tangents, is_differentiated, [&](TensorList grads) {
      return differentiable_backward(definition, context, results, grads);
    });
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results[i].is_inexact()) set_tangent(results[i], level, std::move(found[i]));
  }
}

}  // namespace

Function::Function(Definition definition)
    : definition_(std::make_shared<const Definition>(std::move(definition))) {
  check(definition_->forward && definition_->backward, "{}: forward or backward is missing",
        definition_->name);
}

Tensors Function::operator()(TensorList inputs, std::any state) const try {
  Context context{.state = std::move(state)};
  Tensors results = run_forward(*definition_, context, inputs);
  if (is_tracked(inputs)) {
    const Ref<Node> node = make_ref<FunctionNode>(definition_, context, inputs, results);
    for (std::uint32_t i = 0; i < results.size(); ++i) {
      if (results[i].is_inexact()) set_history(results[i].impl(), {node, i});
    }
  }
  if (const DualLevel* level = DualLevel::innermost())
    add_tangents(*definition_, context, inputs, results, *level);
  return results;
} catch (Error& error) {
  error.blame(definition_->name);
  throw;
}

}  // namespace keyrail::autograd

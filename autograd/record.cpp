// The autograd key: records each call that it sees, then passes it on.
#include <keyrail/core/check.hpp>
#include <keyrail/dispatcher/detours.hpp>
#include <keyrail/ops/functions.hpp>

#include "operator_node.hpp"

namespace keyrail::autograd {
namespace {

using Form = Definition::Form;

/// For a write whose result is a constant, such as a random fill.
constexpr Derivative::Input kSelf[] = {{0, 0, 0, 0}};
constexpr Derivative kOverwrite{
    {kSelf, 1}, [](Backward& backward) { backward.give(0, zeros_like(backward.grads()[0])); }};

void run_unrecorded(const Call& call) {
  const ExcludeKey below(Key::kAutograd);
  call.redispatch();
}

void record_functional(const Call& call, const Derivative& derivative) {
  if (derivative.inputs.empty()) return run_unrecorded(call);
  const Ref<OperatorNode> node = OperatorNode::record(call, derivative);
  const bool is_view = call.op.definition().form == Form::kView;
  is_view ? call.redispatch() : run_unrecorded(call);  // a view notes its base only if grad is on
  if (!node) return;
  for (std::uint32_t i = 0; i < call.results.size(); ++i) {
    TensorHandle& result = call.results[i];
    if (!result.impl().is_unique())
      result = TensorHandle(result.impl().alias());  // someone's input
    node->add_result(result.impl());
    if (node->has_gradient(i)) set_history(result.impl(), {node, i});
  }
}

void check_writable(const TensorImpl& target) {
  const TensorImpl& root = target.base ? *target.base : target;
  const auto* node = static_cast<const Node*>(root.history.get());
  check<Error>(!requires_grad(root) || !node->is_leaf(),
               "cannot write in place to a leaf that requires grad, or to a view of one, unless "
               "under NoGradGuard");
  check<Error>(
      !target.is_untracked_view || target.storage->is_private(),
      "cannot record a write to a view that was made while grad was off, to an argument of grad or "
      "vjp, or to a leaf under vmap; clone it");
}

void record_in_place(const Call& call, const Derivative& derivative) {
  for_each_bit(call.op.definition().written & ~1U, [&](int i) {
    check<Error>(!requires_grad(call.args[i].tensor().impl()),
                 "cannot record a write to argument {}", i);
  });
  TensorImpl& target = call.args[0].tensor().impl();
  if ((call.op.definition().written & 1) == 0 || !is_inexact(target.dtype))
    return run_unrecorded(call);
  check_writable(target);
  Ref<OperatorNode> node =
      OperatorNode::record(call, derivative.inputs.empty() ? kOverwrite : derivative);
  run_unrecorded(call);
  if (!node) return;
  node->add_result(target);
  rewrite_history(target, {std::move(node)});
}

void record_out(const Call& call) {
  const Definition& definition = call.op.definition();
  const Derivative* derivative = derivative_for(*definition.functional, call);
  bool is_constant = derivative != nullptr && derivative->inputs.empty();
  for_each_bit(definition.written,
               [&](int i) { is_constant &= !requires_grad(call.args[i].tensor().impl()); });
  check<Error>(is_constant, "out= cannot be differentiated, yet an argument requires grad");
  run_unrecorded(call);
}

/// The operators that it is made of are recorded one by one.
void record_decomposition(const Call& call) {
  const Definition& definition = call.op.definition();
  if (may_decompose(call)) return definition.decompose(call);
  check<Error>(definition.functional != nullptr,
               "has no derivative, yet an argument requires grad");
  const Tensor original = as_tensor(call.args[0].tensor()).clone();  // they may save it
  Args inputs = call.args;
  inputs[0] = original;
  run_functional_form(call, inputs);
}

class Recorder final : public Handler {
 public:
  void handle(const Call& call) const override {
    const Definition& definition = call.op.definition();
    const Derivative* derivative = derivative_for(call.op, call);
    if (definition.form == Form::kOut) return record_out(call);
    if (derivative == nullptr) return record_decomposition(call);
    if (definition.written != 0) return record_in_place(call, *derivative);
    record_functional(call, *derivative);
  }
};

[[gnu::constructor]] void install_recorder() {
  exchange_key_fallback(Key::kAutograd, new Recorder());
}

}  // namespace
}  // namespace keyrail::autograd

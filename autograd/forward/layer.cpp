// The transform key: the innermost level runs each call around itself, and then adds its tangents.
#include <algorithm>
#include <keyrail/core/check.hpp>
#include <keyrail/dispatcher/detours.hpp>
#include <keyrail/ops/ops.hpp>

#include "forward/rules.hpp"
#include "forward/tangents.hpp"

namespace keyrail::autograd {
namespace {

using Form = Definition::Form;

void pass_on(const Call& call) {
  const KeySet keys = DualLevel::innermost() != nullptr ? call.keys | Key::kTransform : call.keys;
  Call{call.op, call.args, call.results, keys}.redispatch();
}

bool has_tangent(const Arg& arg, const DualLevel& level) {
  bool found = false;  // all are asked, which brings views up to date before a node saves them
  for (const TensorHandle& tensor : arg.tensors())
    found |= tensor.defined() && tangent_of(as_tensor(tensor), level).defined();
  return found;
}

/// Per edge, or none at all if none is defined.
Tensors input_tangents(const Call& call, const Derivative& derivative, const DualLevel& level) {
  Tensors tangents;
  for (const Derivative::Input& input : derivative.inputs) {
    const Arg& arg = call.args[input.position];
    if (arg.is_none()) tangents.push_back({});
    for (const TensorHandle& tensor : arg.tensors())
      tangents.push_back(tangent_of(as_tensor(tensor), level));
  }
  if (std::ranges::none_of(tangents, &Tensor::defined)) tangents.clear();
  return tangents;
}

void run_functional(const Call& call, const Derivative& derivative, const DualLevel& level) {
  const Tensors tangents = input_tangents(call, derivative, level);
  pass_on(call);
  const bool is_view = call.op.definition().form == Form::kView;
  if (tangents.empty() && !is_view) return;
  for (TensorHandle& result : call.results) {
    if (!result.impl().is_unique()) result = as_tensor(result).alias();  // someone's input
  }
  const TensorList results = unbox<TensorList>(Span<TensorHandle>(call.results));
  Tensors found;
  if (!tangents.empty())
    found = result_tangents({call.op, derivative, call.args, results, tangents});
  found.resize(results.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (is_view) {
      set_view_tangent(results[i], as_tensor(call.args[0].tensor()), level, std::move(found[i]));
    } else if (results[i].is_inexact() && (i == 0 || derivative.has_all_results)) {
      set_tangent(results[i], level, std::move(found[i]));
    }
  }
}

void run_in_place(const Call& call, const Derivative& derivative, const DualLevel& level) {
  check<Error>(call.op.definition().written == 1, "has no tangents for what it writes");
  const Tensor& target = as_tensor(call.args[0].tensor());
  if (!target.is_inexact()) return pass_on(call);
  const Tensors tangents = input_tangents(call, derivative, level);
  std::uint32_t read = 0;
  for (const Derivative::Input& input : derivative.inputs) read |= input.values;
  Args args = call.args;
  Tensors originals(args.size());
  for_each_bit(tangents.empty() ? 0 : read, [&](int i) {
    if (args[i].is_tensor() && args[i].tensor().impl().storage.get() == target.impl().storage.get())
      args[i] = originals[i] = as_tensor(args[i].tensor()).clone();
  });
  pass_on(call);
  const TensorList results(&target, 1);
  overwrite_tangent(target, level,
                    tangents.empty()
                        ? Tensor()
                        : result_tangents({call.op, derivative, args, results, tangents})[0]);
}

class TangentLayer final : public Handler {
 public:
  void handle(const Call& call) const override {
    if (DualLevel::innermost() == nullptr) return call.redispatch();
    const DualLevel& level = *DualLevel::innermost();
    const Definition& definition = call.op.definition();
    const Derivative* derivative = derivative_for(call.op, call);
    {
      const AroundLevel around(level);
      bool is_dual = false;
      for (const Arg& arg : call.args) is_dual |= has_tangent(arg, level);
      if (definition.form == Form::kView) return run_functional(call, *derivative, level);
      // Even without tangents, the level must see the views that a composite makes.
      const bool is_plain_composite = derivative == nullptr && definition.lower == nullptr &&
                                      definition.decompose != nullptr && !has_own_handler(call);
      if (!is_dual && !is_plain_composite) return pass_on(call);
      if (derivative != nullptr && definition.form != Form::kOut) {
        return definition.written != 0 ? run_in_place(call, *derivative, level)
                                       : run_functional(call, *derivative, level);
      }
    }
    if (may_decompose(call)) return run_decomposition(call);
    check<Error>(definition.functional != nullptr,
                 "has no derivative, yet an argument has a tangent");
    Args inputs = call.args;
    Tensor original;  // autograd may save it
    if (definition.form == Form::kInPlace)
      inputs[0] = original = as_tensor(call.args[0].tensor()).clone();
    run_functional_form(call, inputs);
  }

 private:
  static bool has_own_handler(const Call& call) {
    return !(call.keys & call.op.handled_keys()).empty();
  }
};

[[gnu::constructor]] void install_layer() {
  exchange_key_fallback(Key::kTransform, new TangentLayer());
}

}  // namespace
}  // namespace keyrail::autograd

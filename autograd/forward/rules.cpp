#include "forward/rules.hpp"

#include <algorithm>
#include <keyrail/autograd/autograd.hpp>
#include <keyrail/dispatcher/schema.hpp>
#include <keyrail/ops/operators.hpp>
#include <keyrail/ops/ops.hpp>

#include "forward/tangents.hpp"

namespace keyrail::autograd {
namespace {

/// Lets a derivative's formulas read a call itself, instead of what a node has saved of it.
class CallSource final : public Backward::Source {
 public:
  explicit CallSource(const Linearization& call) : call_(call) {}

  const Derivative& derivative() const override { return call_.derivative; }
  const Arg& arg(int position) const override { return call_.args[position]; }
  Tensor tensor(int position, bool /*with_history*/) override {
    return position < 0 ? call_.results[~position] : Tensor(call_.args[position].tensor());
  }
  Tensors tensors(int position, bool /*with_history*/) override {
    return unbox<TensorList>(call_.args[position]);
  }

  /// Only an elementwise formula asks, and must then sum over nothing.
  IntList input_sizes(int /*input*/) const override { return call_.results[0].sizes(); }

  Tensors pull_back(TensorList grads, Span<bool> wanted, bool is_recorded, bool conjugates) {
    Tensors input_grads(wanted.size());
    const Step step{grads, wanted.data(), input_grads.data(), is_recorded};
    Backward backward(*this, step, conjugates);
    call_.derivative.backward(backward);
    return input_grads;
  }

 private:
  const Linearization& call_;
};

/// Whether autograd must be able to differentiate the tangents.
bool is_recorded(const Linearization& call) {
  const auto is_tracked = [](const TensorHandle& x) {
    return is_tracked_with_tangents(as_tensor(x));
  };
  return is_grad_enabled() && (std::ranges::any_of(call.tangents, is_tracked) ||
                               std::ranges::any_of(call.args, [&](const Arg& arg) {
                                 return std::ranges::any_of(arg.tensors(), is_tracked);
                               }));
}

void accumulate(Tensor& total, const Tensor& term) {
  if (term.defined()) total = total.defined() ? total + term : term;
}

/// The Jacobian is diagonal, and so its own transpose.
Tensor elementwise_tangent(const Linearization& call) {
  const Tensor& result = call.results[0];
  const bool is_differentiated = DualLevel::innermost() != nullptr || is_recorded(call);
  CallSource source(call);
  Tensor total;
  for (std::size_t i = 0; i < call.tangents.size(); ++i) {
    const Tensor tangent = conformed(call.tangents[i], result);
    if (!tangent.defined()) continue;
    SmallVector<bool, 8> wanted(call.tangents.size(), false);
    wanted[i] = true;
    accumulate(total, source.pull_back({tangent}, wanted, is_differentiated, false)[i]);
  }
  return total;
}

/// Calls the operator with tangents in place of the arguments in `replaced`, and with zeros in
/// place of those in `dropped`.
Tensors call_on_tangents(const Linearization& call, std::uint32_t replaced, std::uint32_t dropped) {
  Args args = call.args;
  Tensors stand_ins;
  stand_ins.reserve(call.tangents.size());
  const Tensor* tangent = call.tangents.data();
  for (const Derivative::Input& input : call.derivative.inputs) {
    const int i = input.position;
    const Span<TensorHandle> primals = call.args[i].tensors();
    const Tensor* first = stand_ins.end();
    const Tensor* own =
        std::exchange(tangent, tangent + (call.args[i].is_none() ? 1 : primals.size()));
    if (((replaced | dropped) >> i & 1) == 0 || primals.empty()) continue;
    for (const TensorHandle& primal : primals) {
      Tensor value = (replaced >> i & 1) != 0 ? *own++ : Tensor();
      if (!value.defined() && !call.op.schema().parameters[i].optional)
        value = zeros({}, primal.dtype(), primal.device()).expand(primal.sizes());
      if ((call.op.definition().written >> i & 1) != 0) value = value.clone();
      stand_ins.push_back(std::move(value));
    }
    args[i] = call.args[i].is_tensor() ? Arg(*first) : Arg(TensorList(first, primals.size()));
  }
  Results results;
  call.op.call(args, results);
  if (call.op.definition().written != 0) return {Tensor(args[0].tensor())};
  Tensors tangents;
  for (TensorHandle& result : results) tangents.push_back(Tensor(std::move(result)));
  return tangents;
}

std::uint32_t arguments_with_tangents(const Linearization& call) {
  std::uint32_t mask = 0;
  const Tensor* tangent = call.tangents.data();
  for (const Derivative::Input& input : call.derivative.inputs) {
    const Arg& arg = call.args[input.position];
    for (std::size_t count = arg.is_none() ? 1 : arg.tensors().size(); count > 0; --count)
      mask |= tangent++->defined() ? 1U << input.position : 0;
  }
  return mask;
}

bool has_complex_tensor(const Linearization& call) {
  return call.results[0].is_complex() || std::ranges::any_of(call.args, [](const Arg& arg) {
           return arg.is_tensor() && arg.tensor().is_complex();
         });
}

Tensor product_tangent(const Linearization& call, std::uint32_t varied) {
  std::uint32_t terms = call.derivative.terms;
  Tensor total;
  for_each_bit(varied & call.derivative.factors, [&](int factor) {
    const std::uint32_t added = std::exchange(terms, 0);  // once only
    accumulate(total, call_on_tangents(call, 1U << factor | added, call.derivative.terms)[0]);
  });
  return total;
}

Tensors transposed_tangents(const Linearization& call) {
  const TensorList varied = call.derivative.has_all_results ? call.results : call.results.first(1);
  SmallVector<bool, 8> wanted;
  for (const Tensor& tangent : call.tangents) wanted.push_back(tangent.defined());
  return transpose(varied, call.tangents, is_recorded(call), [&](TensorList cotangents) {
    Tensors grads = cotangents;
    grads.resize(call.results.size());
    return CallSource(call).pull_back(grads, wanted, true, call.derivative.is_holomorphic);
  });
}

}  // namespace

Tensors transpose(TensorList results, TensorList tangents, bool is_differentiated,
                  const std::function<Tensors(TensorList cotangents)>& pull_back) {
  const KeyGuard recorded(thread_keys.excluded, Key::kAutograd, false);
  Tensors cotangents;
  for (const Tensor& result : results) {
    const bool varies = result.is_inexact();
    cotangents.push_back(
        varies ? zeros(result.sizes(), result.dtype(), result.device()).requires_grad_()
               : Tensor());
  }
  const Tensors grads = pull_back(cotangents);
  Tensors roots;
  Options options{.create_graph = is_differentiated, .allow_unused = true};
  for (std::size_t i = 0; i < tangents.size(); ++i) {
    if (!tangents[i].defined() || !grads[i].defined() || !grads[i].requires_grad()) continue;
    roots.push_back(grads[i].sum_to_size(tangents[i].sizes()));
    options.grad_outputs.push_back(tangents[i]);
  }
  options.retain_graph = true;  // the pull-back may lead into the graph of the arguments
  Tensors inputs;
  for (const Tensor& cotangent : cotangents) {
    if (cotangent.defined()) inputs.push_back(cotangent);
  }
  const Tensors found = grad(roots, inputs, options);
  const Tensor* next = found.data();
  for (Tensor& cotangent : cotangents) {
    if (cotangent.defined()) cotangent = *next++;
  }
  return cotangents;
}

Tensors result_tangents(const Linearization& call) {
  const Derivative& derivative = call.derivative;
  if (derivative.is_elementwise && (derivative.is_holomorphic || !has_complex_tensor(call)))
    return {elementwise_tangent(call)};
  if (&call.op == &op::view) return {call.tangents[0].reshape(call.results[0].sizes())};
  if (&call.op == &op::view_as_complex) return {_from_parts(call.tangents[0])};
  if (call.op.definition().form == Definition::Form::kView && &call.op != &op::as_strided)
    return call_on_tangents(call, 1, 0);
  const std::uint32_t varied = arguments_with_tangents(call);
  if ((varied & ~(derivative.terms | derivative.factors)) != 0) return transposed_tangents(call);
  if (derivative.factors == 0) return call_on_tangents(call, derivative.terms, 0);
  if ((varied & derivative.factors) != 0) return {product_tangent(call, varied)};
  return transposed_tangents(call);
}

}  // namespace keyrail::autograd

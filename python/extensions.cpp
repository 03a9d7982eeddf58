// Custom functions, hooks, checkpoints and debugging.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <keyrail/autograd/checkpoint.hpp>
#include <keyrail/autograd/debugging.hpp>
#include <keyrail/autograd/function.hpp>
#include <keyrail/autograd/hooks.hpp>
#include <keyrail/autograd/saved_tensor.hpp>

#include "callbacks.hpp"

namespace keyrail::python {
namespace {

using namespace autograd;
using namespace nb::literals;

/// From the inputs to the results and what to save.
using Forward = std::function<std::pair<Tensors, Tensors>(TensorList)>;

/// Takes what was saved, which inputs need a gradient, and the gradients or tangents.
using Linear = std::function<Tensors(TensorList, std::vector<bool>, TensorList)>;

Function::Linear in_context(Linear linear) {
  return [linear = nested(std::move(linear))](const Context& context, TensorList vectors) {
    const std::vector<bool> needs(context.needs_grad.begin(), context.needs_grad.end());
    return linear(context.saved, needs, vectors);
  };
}

Tensors apply_function(std::string name, Forward forward, Linear backward,
                       std::optional<Linear> tangent, const Tensors& inputs) {
  const auto run = [forward = nested(std::move(forward))](Context& context, TensorList given) {
    Tensors results;
    std::tie(results, context.saved) = forward(given);
    return results;
  };
  return Function({std::move(name), run, in_context(std::move(backward)),
                   tangent ? in_context(std::move(*tangent)) : nullptr})(inputs);
}

template <auto kCheck>
void check_derivatives(ListFunction function, const Tensors& inputs, double eps, double atol,
                       double rtol, bool check_forward) {
  kCheck(nested(std::move(function)), inputs, {eps, atol, rtol, check_forward});
}

void bind_hooks(nb::module_& module, nb::class_<Tensor>& tensor) {
  using Replacement = std::optional<Tensors>;
  nb::class_<HookHandle>(module, "HookHandle").def("remove", &HookHandle::remove);
  tensor.def("retain_grad", retain_grad)
      .def(
          "register_hook",
          [](const Tensor& self, std::function<std::optional<Tensor>(Tensor)> hook) {
            return register_hook(self, [hook = nested(std::move(hook))](const Tensor& grad) {
              return hook(grad).value_or(Tensor());
            });
          },
          "hook"_a)
      .def(
          "register_post_accumulate_hook",
          [](const Tensor& self, std::function<void(Tensor)> hook) {
            return register_post_accumulate_hook(self, nested(std::move(hook)));
          },
          "hook"_a)
      .def(
          "register_node_prehook",
          [](const Tensor& self, std::function<Replacement(TensorList)> hook) {
            return register_node_prehook(self, [hook = nested(std::move(hook))](Tensors& grads) {
              grads = hook(grads).value_or(grads);
            });
          },
          "hook"_a)
      .def(
          "register_node_hook",
          [](const Tensor& self, std::function<Replacement(TensorList, TensorList)> hook) {
            return register_node_hook(
                self, [hook = nested(std::move(hook))](Tensors& inputs, TensorList outputs) {
                  inputs = hook(inputs, outputs).value_or(inputs);
                });
          },
          "hook"_a);
}

}  // namespace

void bind_extensions(nb::module_& module, nb::class_<Tensor>& tensor) {
  bind_hooks(module, tensor);
  module.def("apply_function", apply_function, "name"_a, "forward"_a, "backward"_a,
             "tangent"_a.none(), "inputs"_a);
  module.def("checkpoint", [](ListFunction function, const Tensors& inputs) {
    return checkpoint(nested(std::move(function)), inputs);
  });
  module.def("open_saved_tensor_hooks", [](std::function<SavedTensorHooks::Unpack(Tensor)> pack) {
    open_scope(std::make_shared<SavedTensorHooks>(nested(std::move(pack))));
  });
  module.def("open_anomaly_mode", [](std::function<std::string()> call_site) {
    open_scope(std::make_shared<AnomalyMode>(std::move(call_site)));
  });
  module.def("close_scope", close_scope);
  module.def("to_graphviz", [](const Tensors& tensors) { return to_graphviz(tensors); });
  module.def("gradcheck", check_derivatives<gradcheck>, ReleasesGil());
  module.def("gradgradcheck", check_derivatives<gradgradcheck>, ReleasesGil());
}

}  // namespace keyrail::python

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <keyrail/autograd/autograd.hpp>

#include "values.hpp"

namespace keyrail::python {
namespace {

using namespace nb::literals;
using MaybeTensor = std::optional<Tensor>;

MaybeTensor if_defined(Tensor tensor) {
  return tensor.defined() ? MaybeTensor(std::move(tensor)) : std::nullopt;
}

autograd::Options options_of(const std::vector<MaybeTensor>& seeds, std::optional<bool> retain,
                             bool create_graph, bool allow_unused) {
  autograd::Options options{{}, retain, create_graph, allow_unused};
  for (const MaybeTensor& seed : seeds) options.grad_outputs.push_back(seed.value_or(Tensor()));
  return options;
}

/// Returns the very same object.
nb::handle_t<Tensor> set_requires_grad(nb::handle_t<Tensor> self, bool requires_grad) {
  as_tensor(self)->requires_grad_(requires_grad);
  return self;
}

}  // namespace

void bind_autograd(nb::module_& module, nb::class_<Tensor>& tensor) {
  tensor.def("detach", &Tensor::detach)
      .def_prop_ro("is_leaf", &Tensor::is_leaf)
      .def_prop_rw("requires_grad", &Tensor::requires_grad,
                   [](const Tensor& self, bool required) { self.requires_grad_(required); })
      .def("requires_grad_", set_requires_grad, "requires_grad"_a = true)
      .def_prop_rw(
          "grad", [](const Tensor& self) { return if_defined(self.grad()); },
          [](const Tensor& self, const MaybeTensor& grad) {
            self.set_grad(grad.value_or(Tensor()));
          },
          nb::for_setter(nb::arg("grad").none()), nb::for_getter(nb::rv_policy::move))
      .def(
          "backward",
          [](const Tensor& self, const MaybeTensor& gradient, std::optional<bool> retain_graph,
             bool create_graph) {
            self.backward(gradient.value_or(Tensor()), retain_graph, create_graph);
          },
          "gradient"_a = nb::none(), "retain_graph"_a = nb::none(), "create_graph"_a = false,
          ReleasesGil());

  module.def("is_grad_enabled", &is_grad_enabled);
  module.def("set_grad_enabled", &set_grad_enabled, "enabled"_a);
  module.def(
      "backward",
      [](const std::vector<Tensor>& outputs, const std::vector<MaybeTensor>& seeds,
         std::optional<bool> retain_graph, bool create_graph) {
        autograd::backward(outputs, options_of(seeds, retain_graph, create_graph, false));
      },
      "outputs"_a, "seeds"_a, "retain_graph"_a.none(), "create_graph"_a, ReleasesGil());
  module.def(
      "grad",
      [](const std::vector<Tensor>& outputs, const std::vector<Tensor>& inputs,
         const std::vector<MaybeTensor>& seeds, std::optional<bool> retain_graph, bool create_graph,
         bool allow_unused) {
        std::vector<MaybeTensor> grads;
        for (Tensor& grad : autograd::grad(
                 outputs, inputs, options_of(seeds, retain_graph, create_graph, allow_unused))) {
          grads.push_back(if_defined(std::move(grad)));
        }
        return grads;
      },
      "outputs"_a, "inputs"_a, "seeds"_a, "retain_graph"_a.none(), "create_graph"_a,
      "allow_unused"_a, ReleasesGil());
}

}  // namespace keyrail::python

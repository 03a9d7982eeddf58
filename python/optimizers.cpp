#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <keyrail/optim/clipping.hpp>
#include <keyrail/optim/optimizers.hpp>

#include "bindings.hpp"

namespace keyrail::python {
namespace {

using namespace nb::literals;
using Parameters = const std::vector<Tensor>&;

template <class Kind>
void bind_adam(nb::module_& module, const char* name, double weight_decay) {
  const optim::AdamOptions usual;
  nb::class_<Kind, optim::Optimizer>(module, name)
      .def(
          "__init__",
          [](Kind* self, Parameters params, double lr, std::pair<double, double> betas, double eps,
             double decay) {
            new (self) Kind(params, {lr, betas.first, betas.second, eps, decay});
          },
          "params"_a, "lr"_a = usual.lr, "betas"_a = std::pair(usual.beta1, usual.beta2),
          "eps"_a = usual.eps, "weight_decay"_a = weight_decay);
}

}  // namespace

void bind_optimizers(nb::module_& module) {
  using optim::Optimizer;
  nb::class_<Optimizer>(module, "Optimizer")
      .def("step", &Optimizer::step, ReleasesGil())
      .def("zero_grad", &Optimizer::zero_grad)
      .def("state_dict", &Optimizer::state_dict)
      .def("load_state_dict", &Optimizer::load_state_dict, "state_dict"_a)
      .def_prop_rw("lr", &Optimizer::learning_rate, &Optimizer::set_learning_rate);
  nb::class_<optim::SGD, Optimizer>(module, "SGD")
      .def(
          "__init__",
          [](optim::SGD* self, Parameters params, double lr, double momentum, double dampening,
             double decay, bool nesterov) {
            new (self) optim::SGD(params, {lr, momentum, dampening, decay, nesterov});
          },
          "params"_a, "lr"_a = optim::SGDOptions().lr, "momentum"_a = 0.0, "dampening"_a = 0.0,
          "weight_decay"_a = 0.0, "nesterov"_a = false);
  bind_adam<optim::Adam>(module, "Adam", 0);
  bind_adam<optim::AdamW>(module, "AdamW", 0.01);
  module.def("clip_grad_norm_", optim::clip_grad_norm_, "parameters"_a, "max_norm"_a,
             "norm_type"_a = 2.0, ReleasesGil());
  module.def("clip_grad_value_", optim::clip_grad_value_, "parameters"_a, "clip_value"_a,
             ReleasesGil());
}

}  // namespace keyrail::python

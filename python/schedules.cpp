#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <keyrail/optim/schedules.hpp>

#include "bindings.hpp"

namespace keyrail::python {
namespace {

using namespace nb::literals;
using optim::Optimizer;
using optim::StepSchedule;
using KeepsOptimizer = nb::keep_alive<1, 2>;

template <class Kind, class... Arguments>
void bind_schedule(nb::module_& module, const char* name, const auto&... names) {
  nb::class_<Kind, StepSchedule>(module, name)
      .def(nb::init<Optimizer&, Arguments...>(), "optimizer"_a, names..., KeepsOptimizer());
}

void bind_linear(nb::module_& module) {
  const optim::LinearLROptions usual;
  nb::class_<optim::LinearLR, StepSchedule>(module, "LinearLR")
      .def(
          "__init__",
          [](optim::LinearLR* self, Optimizer& optimizer, double start, double end, int64_t steps) {
            new (self) optim::LinearLR(optimizer, {start, end, steps});
          },
          "optimizer"_a, "start_factor"_a = usual.start_factor, "end_factor"_a = usual.end_factor,
          "total_iters"_a = usual.total_iters, KeepsOptimizer());
}

void bind_one_cycle(nb::module_& module) {
  const optim::OneCycleOptions usual;
  nb::class_<optim::OneCycleLR, StepSchedule>(module, "OneCycleLR")
      .def(
          "__init__",
          [](optim::OneCycleLR* self, Optimizer& optimizer, double max_lr, int64_t steps,
             double rise, const std::string& strategy, bool cycles, double least, double most,
             double divisor, double final_divisor) {
            new (self)
                optim::OneCycleLR(optimizer, max_lr, steps,
                                  {rise, strategy, cycles, least, most, divisor, final_divisor});
          },
          "optimizer"_a, "max_lr"_a, "total_steps"_a, nb::kw_only(),
          "pct_start"_a = usual.pct_start, "anneal_strategy"_a = usual.anneal_strategy,
          "cycle_momentum"_a = usual.cycle_momentum, "base_momentum"_a = usual.base_momentum,
          "max_momentum"_a = usual.max_momentum, "div_factor"_a = usual.div_factor,
          "final_div_factor"_a = usual.final_div_factor, KeepsOptimizer());
}

void bind_plateau(nb::module_& module) {
  using optim::ReduceLROnPlateau;
  const optim::PlateauOptions usual;
  nb::class_<ReduceLROnPlateau, optim::Schedule>(module, "ReduceLROnPlateau")
      .def(
          "__init__",
          [](ReduceLROnPlateau* self, Optimizer& optimizer, const std::string& mode, double factor,
             int64_t patience, double threshold, const std::string& threshold_mode,
             int64_t cooldown, double min_lr, double eps) {
            new (self) ReduceLROnPlateau(optimizer, {mode, factor, patience, threshold,
                                                     threshold_mode, cooldown, min_lr, eps});
          },
          "optimizer"_a, "mode"_a = usual.mode, "factor"_a = usual.factor,
          "patience"_a = usual.patience, "threshold"_a = usual.threshold,
          "threshold_mode"_a = usual.threshold_mode, "cooldown"_a = usual.cooldown,
          "min_lr"_a = usual.min_lr, "eps"_a = usual.eps, KeepsOptimizer())
      .def(
          "step",
          [](ReduceLROnPlateau& self, const Tensor& metrics) { self.step(metrics.item<double>()); },
          "metrics"_a)
      .def("step", &ReduceLROnPlateau::step, "metrics"_a);
}

}  // namespace

void bind_schedules(nb::module_& module) {
  nb::class_<optim::Schedule>(module, "Schedule")
      .def("state_dict", &optim::Schedule::state_dict)
      .def("load_state_dict", &optim::Schedule::load_state_dict, "state_dict"_a);
  nb::class_<StepSchedule, optim::Schedule>(module, "StepSchedule")
      .def("step", &StepSchedule::step)
      .def("warm_up", &StepSchedule::warm_up, "steps"_a, "start_factor"_a = 0.0)
      .def_prop_ro("steps", &StepSchedule::steps);
  bind_schedule<optim::StepLR, int64_t, double>(module, "StepLR", "step_size"_a, "gamma"_a = 0.1);
  bind_schedule<optim::MultiStepLR, std::vector<int64_t>, double>(module, "MultiStepLR",
                                                                  "milestones"_a, "gamma"_a = 0.1);
  bind_schedule<optim::ExponentialLR, double>(module, "ExponentialLR", "gamma"_a);
  bind_schedule<optim::CosineAnnealingLR, int64_t, double>(module, "CosineAnnealingLR", "T_max"_a,
                                                           "eta_min"_a = 0.0);
  bind_linear(module);
  bind_one_cycle(module);
  bind_plateau(module);
}

}  // namespace keyrail::python

#include <algorithm>
#include <cmath>
#include <keyrail/core/check.hpp>
#include <keyrail/optim/schedules.hpp>
#include <keyrail/plugins/settings.hpp>
#include <numbers>

namespace keyrail::optim {
namespace {

constexpr std::string_view kBest = "best";  // the only progress that may be negative or infinite

double as_real(int64_t count) { return static_cast<double>(count); }

bool is_rate(double value) { return value >= 0 && std::isfinite(value); }

/// From 0 to 1 as `share` is, but slowly at both ends.
double eased(double share) { return (1 - std::cos(std::numbers::pi * share)) / 2; }

}  // namespace

Schedule::~Schedule() = default;

void Schedule::check_option(bool is_valid, std::string_view option, double value) const {
  check(is_valid, "{}: {} cannot be {}", name_, option, value);
}

StateDict Schedule::state_dict() const {
  StateDict state;
  for (const auto& [key, value] : progress_) state[key] = full({}, value, float64, cpu_device());
  return state;
}

void Schedule::check_fits(const StateDict& state) const {
  check_same_structure(state_dict(), state);
  for (const auto& [key, tensor] : state) {
    const auto value = tensor.item<double>();
    check_option(key == kBest ? !std::isnan(value) : value >= 0 && value < 0x1p53, key, value);
  }
}

void Schedule::load_state_dict(const StateDict& state) {
  check_fits(state);
  for (auto& [key, value] : progress_) value = state.at(key).item<double>();
  apply();
}

StepSchedule::StepSchedule(std::string_view name, Optimizer& optimizer)
    : Schedule(name, optimizer, {{"step", 0}, {"initial_lr", optimizer.learning_rate()}}) {}

void StepSchedule::follow(Rule rate, Rule momentum) {
  rate_ = std::move(rate);
  momentum_ = std::move(momentum);
  apply();
}

void StepSchedule::step() {
  ++progress("step");
  apply();
}

void StepSchedule::warm_up(int64_t steps, double start_factor) {
  check_option(steps >= 0, "the warm-up's steps", as_real(steps));
  check_option(is_rate(start_factor), "start_factor", start_factor);
  warm_steps_ = as_real(steps);
  warm_start_ = start_factor;
  apply();
}

void StepSchedule::apply() const {
  const double step = progress("step");
  const double first_rate = progress("initial_lr");
  const double warmth = step < warm_steps_ ? std::lerp(warm_start_, 1.0, step / warm_steps_) : 1;
  const double own_step = std::max(step - warm_steps_, 0.0);
  if (momentum_) optimizer().set_momentum(momentum_(first_rate, own_step));
  optimizer().set_learning_rate(warmth * rate_(first_rate, own_step));
}

LambdaLR::LambdaLR(Optimizer& optimizer, std::function<double(int64_t step)> factor)
    : StepSchedule("LambdaLR", optimizer) {
  check(factor != nullptr, "LambdaLR: there is no function");
  follow([factor = std::move(factor)](double rate, double step) {
    return rate * factor(static_cast<int64_t>(step));
  });
}

StepLR::StepLR(Optimizer& optimizer, int64_t step_size, double gamma)
    : StepSchedule("StepLR", optimizer) {
  check_option(step_size > 0, "step_size", as_real(step_size));
  check_option(is_rate(gamma), "gamma", gamma);
  follow([=](double rate, double step) {
    return rate * std::pow(gamma, std::floor(step / as_real(step_size)));
  });
}

MultiStepLR::MultiStepLR(Optimizer& optimizer, std::vector<int64_t> milestones, double gamma)
    : StepSchedule("MultiStepLR", optimizer) {
  check_option(is_rate(gamma), "gamma", gamma);
  follow([gamma, milestones = std::move(milestones)](double rate, double step) {
    const auto is_passed = [&](int64_t milestone) { return as_real(milestone) <= step; };
    return rate * std::pow(gamma, std::ranges::count_if(milestones, is_passed));
  });
}

ExponentialLR::ExponentialLR(Optimizer& optimizer, double gamma)
    : StepSchedule("ExponentialLR", optimizer) {
  check_option(is_rate(gamma), "gamma", gamma);
  follow([=](double rate, double step) { return rate * std::pow(gamma, step); });
}

CosineAnnealingLR::CosineAnnealingLR(Optimizer& optimizer, int64_t t_max, double eta_min)
    : StepSchedule("CosineAnnealingLR", optimizer) {
  check_option(t_max > 0, "T_max", as_real(t_max));
  check_option(is_rate(eta_min), "eta_min", eta_min);
  follow([=](double rate, double step) {
    return std::lerp(rate, eta_min, eased(step / as_real(t_max)));
  });
}

LinearLR::LinearLR(Optimizer& optimizer, LinearLROptions options)
    : StepSchedule("LinearLR", optimizer) {
  check_option(is_rate(options.start_factor), "start_factor", options.start_factor);
  check_option(is_rate(options.end_factor), "end_factor", options.end_factor);
  check_option(options.total_iters > 0, "total_iters", as_real(options.total_iters));
  follow([=](double rate, double step) {
    const double share = std::min(step / as_real(options.total_iters), 1.0);
    return rate * std::lerp(options.start_factor, options.end_factor, share);
  });
}

OneCycleLR::OneCycleLR(Optimizer& optimizer, double max_lr, int64_t total_steps,
                       const OneCycleOptions& options)
    : StepSchedule("OneCycleLR", optimizer) {
  check_option(is_rate(max_lr), "max_lr", max_lr);
  check_option(total_steps > 0, "total_steps", as_real(total_steps));
  check_option(options.pct_start >= 0 && options.pct_start <= 1, "pct_start", options.pct_start);
  check_option(options.div_factor > 0, "div_factor", options.div_factor);
  check_option(options.final_div_factor > 0, "final_div_factor", options.final_div_factor);
  check_option(options.base_momentum >= 0 && options.base_momentum < 1, "base_momentum",
               options.base_momentum);
  const bool is_linear = options.anneal_strategy == "linear";
  check(is_linear || options.anneal_strategy == "cos",
        "OneCycleLR: the strategy is '{}', not 'cos' or 'linear'", options.anneal_strategy);
  const double peak = options.pct_start * as_real(total_steps) - 1;
  const double last = as_real(total_steps) - 1;
  const auto cycle = [=](double first, double middle, double end) -> Rule {
    return [=](double /*rate*/, double step) {
      const auto shaped = [&](double share) { return is_linear ? share : eased(share); };
      if (step <= peak && peak > 0) return std::lerp(first, middle, shaped(step / peak));
      return step < last ? std::lerp(middle, end, shaped((step - peak) / (last - peak))) : end;
    };
  };
  const double first_rate = max_lr / options.div_factor;
  follow(cycle(first_rate, max_lr, first_rate / options.final_div_factor),
         options.cycle_momentum
             ? cycle(options.max_momentum, options.base_momentum, options.max_momentum)
             : Rule());
}

ReduceLROnPlateau::ReduceLROnPlateau(Optimizer& optimizer, const PlateauOptions& options)
    : Schedule("ReduceLROnPlateau", optimizer,
               {{std::string(kBest), options.mode == "min" ? HUGE_VAL : -HUGE_VAL},
                {"num_bad_epochs", 0},
                {"cooldown_counter", 0}}),
      options_(options) {
  check(options.mode == "min" || options.mode == "max",
        "ReduceLROnPlateau: the mode is '{}', not 'min' or 'max'", options.mode);
  check(options.threshold_mode == "rel" || options.threshold_mode == "abs",
        "ReduceLROnPlateau: the threshold mode is '{}', not 'rel' or 'abs'",
        options.threshold_mode);
  check_option(options.factor >= 0 && options.factor < 1, "factor", options.factor);
  check_option(options.patience >= 0, "patience", as_real(options.patience));
  check_option(options.cooldown >= 0, "cooldown", as_real(options.cooldown));
  check_option(is_rate(options.min_lr), "min_lr", options.min_lr);
}

bool ReduceLROnPlateau::is_improvement(double metric) const {
  const bool is_falling = options_.mode == "min";
  const double margin = is_falling ? -options_.threshold : options_.threshold;
  const double best = progress(kBest);
  const double bar = options_.threshold_mode == "rel" ? best * (1 + margin) : best + margin;
  return is_falling ? metric < bar : metric > bar;
}

void ReduceLROnPlateau::step(double metric) {
  double& bad_steps = progress("num_bad_epochs");
  double& cooling = progress("cooldown_counter");
  const bool improves = is_improvement(metric);
  if (improves) progress(kBest) = metric;
  bad_steps = improves || cooling > 0 ? 0 : bad_steps + 1;
  cooling = std::max(cooling - 1, 0.0);
  if (bad_steps <= as_real(options_.patience)) return;
  const double rate = optimizer().learning_rate();
  const double lower = std::max(rate * options_.factor, options_.min_lr);
  if (rate - lower > options_.eps) optimizer().set_learning_rate(lower);
  bad_steps = 0;
  cooling = as_real(options_.cooldown);
}

}  // namespace keyrail::optim

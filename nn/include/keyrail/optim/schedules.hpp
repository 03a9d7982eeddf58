// Learning-rate schedules. Their options and defaults are PyTorch's. Each sets the rate of an
// optimizer, which must stay where it is for as long as the schedule is used.
#pragma once

#include <functional>
#include <keyrail/optim/optimizer.hpp>

namespace keyrail::optim {

/// Keeps a schedule's progress as named numbers.
class Schedule {
 public:
  Schedule(Schedule&&) noexcept = default;
  virtual ~Schedule();

  StateDict state_dict() const;

  /// If anything does not fit, nothing changes.
  void load_state_dict(const StateDict& state);

  /// Throws if `load_state_dict` would.
  void check_fits(const StateDict& state) const;

 protected:
  using Progress = std::map<std::string, double, std::less<>>;

  Schedule(std::string_view name, Optimizer& optimizer, Progress progress)
      : name_(name), optimizer_(optimizer), progress_(std::move(progress)) {}

  /// Brings the optimizer in line with the progress.
  virtual void apply() const {}

  void check_option(bool is_valid, std::string_view option, double value) const;
  Optimizer& optimizer() const { return optimizer_; }
  double& progress(std::string_view key) { return progress_.find(key)->second; }
  double progress(std::string_view key) const { return progress_.find(key)->second; }

 private:
  std::string name_;
  Optimizer& optimizer_;
  Progress progress_;
};

/// A rate that follows from the optimizer's first one and from how often `step` was called.
class StepSchedule : public Schedule {
 public:
  void step();
  int64_t steps() const { return static_cast<int64_t>(progress("step")); }

  /// Puts `steps` steps ahead of the schedule, in which the rate rises in a line from
  /// `start_factor` times its first value.
  void warm_up(int64_t steps, double start_factor = 0);

 protected:
  using Rule = std::function<double(double first_rate, double step)>;

  StepSchedule(std::string_view name, Optimizer& optimizer);

  /// Ends a constructor, once the options have passed.
  void follow(Rule rate, Rule momentum = {});

 private:
  void apply() const final;

  Rule rate_;
  Rule momentum_;
  double warm_steps_ = 0;
  double warm_start_ = 0;
};

/// The first rate times `factor(step)`.
struct LambdaLR : StepSchedule {
  LambdaLR(Optimizer& optimizer, std::function<double(int64_t step)> factor);
};

/// Times `gamma` every `step_size` steps.
struct StepLR : StepSchedule {
  StepLR(Optimizer& optimizer, int64_t step_size, double gamma = 0.1);
};

/// Times `gamma` at each of the `milestones`.
struct MultiStepLR : StepSchedule {
  MultiStepLR(Optimizer& optimizer, std::vector<int64_t> milestones, double gamma = 0.1);
};

struct ExponentialLR : StepSchedule {
  ExponentialLR(Optimizer& optimizer, double gamma);
};

/// Half a cosine, down to `eta_min` at step `t_max`.
struct CosineAnnealingLR : StepSchedule {
  CosineAnnealingLR(Optimizer& optimizer, int64_t t_max, double eta_min = 0);
};

struct LinearLROptions {
  double start_factor = 1.0 / 3;
  double end_factor = 1;
  int64_t total_iters = 5;
};

struct LinearLR : StepSchedule {
  explicit LinearLR(Optimizer& optimizer, LinearLROptions options = {});
};

struct OneCycleOptions {
  double pct_start = 0.3;
  std::string anneal_strategy = "cos";  ///< or "linear"
  bool cycle_momentum = true;           ///< SGD's momentum or Adam's beta1, against the rate
  double base_momentum = 0.85;
  double max_momentum = 0.95;
  double div_factor = 25;
  double final_div_factor = 1e4;
};

/// Up to `max_lr` and far down again in `total_steps`. After them it stays there.
struct OneCycleLR : StepSchedule {
  OneCycleLR(Optimizer& optimizer, double max_lr, int64_t total_steps,
             const OneCycleOptions& options = {});
};

struct PlateauOptions {
  std::string mode = "min";  ///< or "max"
  double factor = 0.1;
  int64_t patience = 10;
  double threshold = 1e-4;
  std::string threshold_mode = "rel";  ///< or "abs"
  int64_t cooldown = 0;
  double min_lr = 0;
  double eps = 1e-8;
};

/// Times `factor` once a metric has not improved for more than `patience` steps.
class ReduceLROnPlateau : public Schedule {
 public:
  explicit ReduceLROnPlateau(Optimizer& optimizer, const PlateauOptions& options = {});
  void step(double metric);

 private:
  bool is_improvement(double metric) const;

  PlateauOptions options_;
};

}  // namespace keyrail::optim

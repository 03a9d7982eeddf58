#pragma once

#include <keyrail/nn/state_dict.hpp>
#include <limits>
#include <vector>

namespace keyrail::optim {

/// Keeps the state of each parameter; a subclass supplies the rule that updates one.
class Optimizer {
 public:
  Optimizer(Optimizer&&) noexcept = default;
  virtual ~Optimizer();

  /// Updates every parameter that has a gradient.
  void step();

  /// Drops the gradients, so that the next backward pass writes them instead of adding to them.
  void zero_grad();

  double learning_rate() const { return learning_rate_; }
  void set_learning_rate(double learning_rate);

  /// SGD's momentum, or Adam's beta1. It is no part of the state.
  virtual void set_momentum(double momentum);

  /// "lr", and for parameter i "i.step" and its buffers, as in "0.exp_avg". These are not copies.
  StateDict state_dict() const;

  /// Copies the state in. If anything does not fit, nothing changes.
  void load_state_dict(const StateDict& state);

 protected:
  struct Slot {
    Tensor parameter;
    Tensors buffers;   ///< one per buffer name, like the parameter, and zero before the first step
    int64_t step = 0;  ///< during an update: its number, from 1
  };

  Optimizer(std::string_view name, const std::vector<Tensor>& parameters, double learning_rate,
            std::vector<std::string> buffer_names);

  /// Runs with gradients off.
  virtual void update(const Slot& slot, const Tensor& grad) const = 0;

  /// Refuses a hyperparameter outside [0, limit).
  void check_option(std::string_view option, double value, double limit = kUnlimited) const;

 private:
  static constexpr double kUnlimited = std::numeric_limits<double>::infinity();

  void prepare_buffers(Slot& slot) const;

  std::string name_;
  double learning_rate_ = 0;
  std::vector<std::string> buffer_names_;
  std::vector<Slot> slots_;
};

}  // namespace keyrail::optim

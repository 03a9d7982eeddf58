#include <cmath>
#include <keyrail/core/check.hpp>
#include <keyrail/optim/optimizers.hpp>

namespace keyrail::optim {

SGD::SGD(const std::vector<Tensor>& parameters, SGDOptions options)
    : Optimizer("SGD", parameters, options.lr,
                std::vector<std::string>(options.momentum != 0 ? 1 : 0, "momentum_buffer")),
      options_(options) {
  check_option("momentum", options.momentum);
  check_option("dampening", options.dampening);
  check_option("weight_decay", options.weight_decay);
  check(!options.nesterov || (options.momentum > 0 && options.dampening == 0),
        "SGD: nesterov needs momentum, and no dampening");
}

void SGD::set_momentum(double momentum) {
  check(has_momentum_, "SGD: was made without momentum, so it has none to set");
  check_option("momentum", momentum);
  options_.momentum = momentum;
}

void SGD::update(const Slot& slot, const Tensor& grad) const {
  const Tensor& parameter = slot.parameter;
  const double decay = options_.weight_decay;
  if (slot.buffers.empty()) {
    parameter.add_(decay == 0 ? grad : grad.add(parameter, decay), -learning_rate());
    return;
  }
  const double grad_weight = slot.step == 1 ? 1 : 1 - options_.dampening;
  _momentum_update_(parameter, slot.buffers[0], grad, learning_rate(), options_.momentum,
                    grad_weight, decay, options_.nesterov);
}

Adam::Adam(std::string_view name, const std::vector<Tensor>& parameters, AdamOptions options,
           double l2, double decoupled_decay)
    : Optimizer(name, parameters, options.lr, {"exp_avg", "exp_avg_sq"}),
      options_(options),
      l2_(l2),
      decoupled_decay_(decoupled_decay) {
  check_option("beta1", options.beta1, 1);
  check_option("beta2", options.beta2, 1);
  check_option("eps", options.eps);
  check_option("weight_decay", options.weight_decay.value_or(0));
}

void Adam::set_momentum(double momentum) {
  check_option("beta1", momentum, 1);
  options_.beta1 = momentum;
}

void Adam::update(const Slot& slot, const Tensor& grad) const {
  const double correction1 = 1 - std::pow(options_.beta1, slot.step);
  const double correction2 = 1 - std::pow(options_.beta2, slot.step);
  _adam_update_(slot.parameter, slot.buffers[0], slot.buffers[1], grad,
                learning_rate() / correction1, options_.beta1, options_.beta2,
                1 / std::sqrt(correction2), options_.eps, l2_,
                1 - learning_rate() * decoupled_decay_);
}

}  // namespace keyrail::optim

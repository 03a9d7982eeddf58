# One pass over the parameter and its state. `l2` joins the gradient; `decay` scales the parameter.
- op: _adam_update_(Tensor(a!) param, Tensor(b!) exp_avg, Tensor(c!) exp_avg_sq, Tensor grad, Scalar step_size, Scalar beta1, Scalar beta2, Scalar inverse_root_correction2, Scalar eps, Scalar l2, Scalar decay) -> ()
  map: |
    const Value slope = l2.is(0) ? grad : grad + l2 * param;
    const Value mean = beta1 * exp_avg + (1 - beta1) * slope;
    const Value power = beta2 * exp_avg_sq + (1 - beta2) * slope * slope;
    const Value direction = mean / (sqrt(power) * inverse_root_correction2 + eps);
    return Values{decay * param + -step_size * direction, mean, power};
  accepts: floating
  coefficients: [step_size, beta1, beta2, inverse_root_correction2, eps, l2, decay]
  selects_code: [l2, decay]
  derivative: none
  domain: {exp_avg_sq: [0.5, 2]}
  samples:
    - {param: [3, 23], exp_avg: [3, 23], exp_avg_sq: [3, 23], grad: [3, 23], step_size: 0.1, beta1: 0.9, beta2: 0.75, inverse_root_correction2: 1.2, eps: 0.001, l2: 0.1, decay: 0.99}

- op: _momentum_update_(Tensor(a!) param, Tensor(b!) buffer, Tensor grad, Scalar lr, Scalar momentum, Scalar grad_weight, Scalar l2, bool nesterov) -> ()
  map: |
    const Value slope = l2.is(0) ? grad : grad + l2 * param;
    const Value velocity = momentum * buffer + grad_weight * slope;
    return Values{param + -lr * (nesterov ? slope + momentum * velocity : velocity), velocity};
  accepts: floating
  coefficients: [lr, momentum, grad_weight, l2]
  selects_code: [grad_weight, l2]
  derivative: none
  samples:
    - {param: [3, 23], buffer: [3, 23], grad: [3, 23], lr: 0.1, momentum: 0.9, grad_weight: 1, l2: 0, nesterov: true}

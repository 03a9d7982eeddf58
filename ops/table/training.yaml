- op: mse_loss(Tensor self, Tensor target, int reduction=1) -> Tensor
  composite: reduce_loss((self - target).square(), reduction)
  samples: &pairs [{self: [2, 3], target: [2, 3]}, {self: [2, 3], target: [3], reduction: 0}, {self: [4], target: [4], reduction: 2}]

- op: l1_loss(Tensor self, Tensor target, int reduction=1) -> Tensor
  composite: reduce_loss((self - target).abs(), reduction)
  samples: *pairs

- op: binary_cross_entropy_with_logits(Tensor self, Tensor target, Tensor? weight=None, Tensor? pos_weight=None, int reduction=1) -> Tensor
  composite: compose_binary_cross_entropy_with_logits
  domain: {target: [0, 1], weight: [0.5, 2], pos_weight: [0.5, 2]}
  samples: [{self: [2, 3], target: [2, 3]}, {self: [2, 3], target: [2, 3], weight: [3], pos_weight: [3], reduction: 0}]

- op: nll_loss(Tensor self, Tensor target, Tensor? weight=None, int reduction=1, int ignore_index=-100) -> Tensor
  composite: compose_nll_loss
  domain: {weight: [0.5, 2]}
  samples:
    - {self: [4, 3], target: {shape: [4], below: 3}}
    - {self: [4, 3], target: {shape: [4], values: [0, 1, 2, 1]}, weight: {shape: [3], constant: true}, ignore_index: 1}
    - {self: [3], target: {shape: [], below: 3}, reduction: 0}

- op: cross_entropy_loss(Tensor self, Tensor target, Tensor? weight=None, int reduction=1, int ignore_index=-100, float label_smoothing=0.0) -> Tensor
  composite: compose_cross_entropy_loss
  domain: {weight: [0.5, 2], target: [0, 1]}
  samples:
    - {self: [2, 3, 4], target: {shape: [2, 4], below: 3}}
    - {self: [4, 3], target: {shape: [4], values: [0, 1, 2, 1]}, weight: {shape: [3], constant: true}, ignore_index: 2, label_smoothing: 0.2}
    - {self: [4, 3], target: [4, 3], weight: {shape: [3], constant: true}, label_smoothing: 0.1}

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

- op: relu(Tensor self) -> Tensor
  map: maximum(self, 0)
  accepts: numeric
  derivative:
    self: where(result <= 0, 0, grad)

- op: leaky_relu(Tensor self, Scalar negative_slope=0.01) -> Tensor
  map: where(self > 0, self, self * negative_slope)
  accepts: floating
  coefficients: [negative_slope]
  derivative:
    self: where(self > 0, grad, grad * negative_slope)

- op: sigmoid(Tensor self) -> Tensor
  map: 1 / (1 + exp(-self))
  promote: floating
  derivative:
    self: grad * (1 - result) * result

- op: log_sigmoid(Tensor self) -> Tensor
  map: minimum(self, 0) - log1p(exp(-abs(self)))
  accepts: floating
  derivative:
    self: grad * sigmoid(-self)

- op: silu(Tensor self) -> Tensor
  map: self / (1 + exp(-self))
  accepts: inexact
  derivative:
    self: |
      const auto gate = sigmoid(self);
      return grad * gate * (1 + self * (1 - gate));

- op: softplus(Tensor self, Scalar beta=1, Scalar threshold=20) -> Tensor
  map: where(self * beta > threshold, self, log1p(exp(self * beta)) / beta)
  accepts: floating
  coefficients: [beta, threshold]
  selects_code: [beta]
  autocast: wide
  derivative:
    self: where(self * beta > threshold, grad, grad * sigmoid(self * beta))
  samples: [{}, {beta: 3, threshold: 4}]

- op: gelu(Tensor self, *, str approximate='none') -> Tensor
  map: |
    if (is_tanh_form(approximate)) return self * sigmoid(self * (kGeluLinear + kGeluCubic * self * self));
    return self * (0.5 + 0.5 * erf(self * kHalfRoot2));
  accepts: floating
  derivative:
    self: |
      if (is_tanh_form(approximate)) {
        const auto gate = sigmoid(self * (kGeluLinear + kGeluCubic * self * self));
        return grad * gate * (1 + self * (1 - gate) * (kGeluLinear + 3 * kGeluCubic * self * self));
      }
      return grad * (0.5 + 0.5 * erf(self * kHalfRoot2) + kInverseRoot2Pi * self * exp(-0.5 * self * self));
  samples: [{}, {approximate: tanh}]

- op: elu(Tensor self, Scalar alpha=1, Scalar scale=1, Scalar input_scale=1) -> Tensor
  map: where(self > 0, self * scale, expm1(self * input_scale) * (alpha * scale))
  accepts: floating
  coefficients: [alpha, scale, input_scale]
  selects_code: [scale, input_scale]
  derivative:
    self: |
      const auto growth = exp(where(self > 0, 0, self) * input_scale);
      return grad * scale * where(self > 0, 1, growth * alpha * input_scale);
  samples: [{}, {alpha: 1.7, scale: 1.1, input_scale: 0.6}]

# tanh(log(1 + e)) as one fraction, which is 1 long before e overflows.
- op: mish(Tensor self) -> Tensor
  map: |
    const Value growth = exp(minimum(self, 20));
    const Value excess = growth * (growth + 2);
    return self * (excess / (excess + 2));
  accepts: floating
  derivative:
    self: |
      const auto gate = tanh(softplus(self, 1, 20));
      return grad * (gate + self * sigmoid(self) * (1 - gate * gate));

- op: hardsigmoid(Tensor self) -> Tensor
  map: minimum(maximum(self * (1.0 / 6) + 0.5, 0), 1)
  accepts: floating
  derivative:
    self: where(abs(self) < 3, grad / 6, 0)
  domain: {self: [-5, 5]}

- op: hardswish(Tensor self) -> Tensor
  map: self * hardsigmoid(self)
  accepts: floating
  derivative:
    self: where(self <= -3, 0, where(self < 3, grad * (self * (1.0 / 3) + 0.5), grad))
  domain: {self: [-5, 5]}

- op: hardtanh(Tensor self, Scalar min_val=-1, Scalar max_val=1) -> Tensor
  composite: self.clamp(hard_limit(self, min_val), hard_limit(self, max_val))
  variants: [out]
  samples: &limits [{self: [3, 7]}, {self: [9], min_val: 0.5, max_val: 6}]

- op: hardtanh_(Tensor(a!) self, Scalar min_val=-1, Scalar max_val=1) -> Tensor(a!)
  composite: self.clamp_(hard_limit(self, min_val), hard_limit(self, max_val))
  samples: *limits

- op: glu(Tensor self, int dim=-1) -> Tensor
  composite: |
    check(self.size(dim) % 2 == 0, "dimension {} of the shape {} is odd", dim, self.sizes());
    const Tensors halves = self.chunk(2, dim);
    return _gated(halves[0], halves[1]);
  variants: [out]
  derivative:
    self: glu_gradient(grad, self, dim, backward.is_recorded())
  samples: [{self: [3, 8]}, {self: [4, 3], dim: 0}]

- op: _gated(Tensor self, Tensor gate) -> Tensor
  map: self / (1 + exp(-gate))
  accepts: floating
  variants: [out]
  derivative: none

- op: _gate_slope(Tensor self, Tensor gate, Tensor value_grad) -> Tensor
  map: self * value_grad / (1 + exp(gate))
  accepts: floating
  variants: [out]
  derivative: none

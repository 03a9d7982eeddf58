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
  accepts: floating
  derivative:
    self: |
      const auto gate = sigmoid(self);
      return grad * gate * (1 + self * (1 - gate));

- op: softplus(Tensor self, Scalar beta=1, Scalar threshold=20) -> Tensor
  map: where(self * beta > threshold, self, log1p(exp(self * beta)) / beta)
  accepts: floating
  coefficients: [beta, threshold]
  selects_code: [beta]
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

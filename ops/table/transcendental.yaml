- op: sqrt(Tensor self) -> Tensor
  map: sqrt(self)
  promote: floating
  derivative:
    self: grad / (2 * result)
  domain: {self: [0.2, 9]}

- op: rsqrt(Tensor self) -> Tensor
  map: 1 / sqrt(self)
  promote: floating
  autocast: wide
  derivative:
    self: -0.5 * grad * pow(result, 3)
  domain: {self: [0.2, 9]}

- op: exp(Tensor self) -> Tensor
  map: exp(self)
  promote: floating
  autocast: wide
  derivative:
    self: grad * result

- op: expm1(Tensor self) -> Tensor
  map: expm1(self)
  promote: floating
  autocast: wide
  derivative:
    self: grad * (result + 1)

- op: log(Tensor self) -> Tensor
  map: log(self)
  promote: floating
  autocast: wide
  derivative:
    self: grad / self
  domain: {self: [0.2, 9]}

- op: log1p(Tensor self) -> Tensor
  map: log1p(self)
  promote: floating
  autocast: wide
  derivative:
    self: grad / (self + 1)
  domain: {self: [-0.8, 9]}

- op: log2(Tensor self) -> Tensor
  map: |
    const Value logarithm = log(self) / kLn2;
    if (self.is_complex()) return logarithm;
    return where(has_no_fraction_bits(self), round(logarithm), logarithm);
  promote: floating
  autocast: wide
  derivative:
    self: grad / (self * kLn2)
  domain: {self: [0.2, 9]}

- op: log10(Tensor self) -> Tensor
  map: log(self) / kLn10
  promote: floating
  autocast: wide
  derivative:
    self: grad / (self * kLn10)
  domain: {self: [0.2, 9]}

- op: sin(Tensor self) -> Tensor
  map: sin(self)
  promote: floating
  derivative:
    self: grad * cos(self)

- op: cos(Tensor self) -> Tensor
  map: cos(self)
  promote: floating
  derivative:
    self: -grad * sin(self)

- op: tan(Tensor self) -> Tensor
  map: |
    if (self.is_complex()) return divided_by_i(tanh(times_i(self)));
    return sin(self) / cos(self);
  promote: floating
  autocast: wide
  derivative:
    self: grad * (1 + result * result)
  domain: {self: [-1.3, 1.3]}

- op: asin(Tensor self) -> Tensor
  map: |
    if (self.is_complex()) return complex_asin(self);
    return atan2(self, sqrt((1 - self) * (1 + self)));
  promote: floating
  autocast: wide
  derivative:
    self: grad / sqrt((1 - self) * (1 + self))
  domain: {self: [-0.9, 0.9]}

- op: acos(Tensor self) -> Tensor
  map: |
    if (self.is_complex()) return complex_acos(self);
    return atan2(sqrt((1 - self) * (1 + self)), self);
  promote: floating
  autocast: wide
  derivative:
    self: -grad / sqrt((1 - self) * (1 + self))
  domain: {self: [-0.9, 0.9]}

- op: atan(Tensor self) -> Tensor
  map: |
    if (self.is_complex()) return divided_by_i(complex_atanh(times_i(self)));
    return atan2(self, 1);
  promote: floating
  derivative:
    self: grad / (1 + self * self)

- op: atan2(Tensor self, Tensor other) -> Tensor
  map: atan2(self, other)
  promote: floating
  derivative:
    self: grad * other * _reciprocal_or_zero(self * self + other * other)
    other: -grad * self * _reciprocal_or_zero(self * self + other * other)
  domain: {self: [0.2, 3]}

# For gradients that are 0, not 0 / 0, at a singular point.
- op: _reciprocal_or_zero(Tensor self) -> Tensor
  map: where(self == 0, 0, 1 / self)
  accepts: inexact
  derivative:
    self: -grad * (result * result)
  domain: {self: [0.5, 4]}

- op: sinh(Tensor self) -> Tensor
  map: sinh(self)
  promote: floating
  autocast: wide
  derivative:
    self: grad * cosh(self)

- op: cosh(Tensor self) -> Tensor
  map: cosh(self)
  promote: floating
  autocast: wide
  derivative:
    self: grad * sinh(self)

- op: asinh(Tensor self) -> Tensor
  map: asinh(self)
  promote: floating
  derivative:
    self: grad / sqrt(self * self + 1)

# Far from 0 it is log(2 x), and the square would overflow.
- op: acosh(Tensor self) -> Tensor
  map: |
    if (self.is_complex()) return complex_acosh(self);
    const Value excess = self - 1;
    const Value is_far = self > 0x1p28;
    const Value near = excess + sqrt(excess * (abs(self) + 1));
    return log1p(where(is_far, excess, near)) + where(is_far, kLn2, 0);
  promote: floating
  derivative:
    self: grad / (sqrt(self - 1) * sqrt(self + 1))
  domain: {self: [1.2, 9]}

- op: atanh(Tensor self) -> Tensor
  map: |
    if (self.is_complex()) return complex_atanh(self);
    return copysign(0.5 * log1p(2 * abs(self) / (1 - abs(self))), self);
  promote: floating
  derivative:
    self: grad / ((1 - self) * (1 + self))
  domain: {self: [-0.9, 0.9]}

- op: tanh(Tensor self) -> Tensor
  map: tanh(self)
  promote: floating
  derivative:
    self: tanh_backward(grad, result)

# An operator of its own, so that each further derivative is one node and not three.
- op: tanh_backward(Tensor grad_output, Tensor output) -> Tensor
  map: grad_output * (1 - output * output)
  accepts: inexact
  derivative:
    grad_output: tanh_backward(grad, output)
    output: -2 * grad * grad_output * output

- op: erf(Tensor self) -> Tensor
  map: erf(self)
  promote: floating
  derivative:
    self: 2 * kInverseRootPi * grad * exp(-(self * self))

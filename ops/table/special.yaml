# Special functions, whose programs are in ops/program/special.
- op: erfc(Tensor self) -> Tensor
  map: erfc(self)
  promote: floating
  accepts: floating
  derivative:
    self: -2 * kInverseRootPi * grad * exp(-(self * self))

- op: special_erfcx(Tensor self) -> Tensor
  map: erfcx(self)
  promote: floating
  accepts: floating
  variants: [out]
  derivative:
    self: 2 * grad * (self * result - kInverseRootPi)

- op: erfinv(Tensor self) -> Tensor
  map: erfinv(self)
  promote: floating
  accepts: floating
  autocast: wide
  derivative:
    self: grad * exp(result * result) * (0.5 / kInverseRootPi)
  domain: {self: [-0.95, 0.95]}

- op: special_ndtri(Tensor self) -> Tensor
  map: ndtri(self)
  promote: floating
  accepts: floating
  variants: [out]
  derivative:
    self: grad * exp(0.5 * result * result) * (1 / kInverseRoot2Pi)
  domain: {self: [0.02, 0.98]}

- op: special_log_ndtr(Tensor self) -> Tensor
  map: log_ndtr(self)
  promote: floating
  accepts: floating
  variants: [out]
  derivative:
    self: grad * _log_ndtr_slope(self)

# The density over the distribution function, which underflow together.
- op: _log_ndtr_slope(Tensor self) -> Tensor
  map: 2 * kInverseRoot2Pi / erfcx(self * -kHalfRoot2)
  promote: floating
  accepts: floating
  derivative:
    self: -grad * result * (self + result)

- op: i0(Tensor self) -> Tensor
  map: bessel_i(0, self, false)
  promote: floating
  accepts: floating
  derivative:
    self: grad * special_i1(self)
  domain: &both_ranges {self: [-10, 10]}

- op: special_i0e(Tensor self) -> Tensor
  map: bessel_i(0, self, true)
  promote: floating
  accepts: floating
  variants: [out]
  derivative:
    self: grad * (special_i1e(self) - sign(self) * result)
  domain: *both_ranges

- op: special_i1(Tensor self) -> Tensor
  map: bessel_i(1, self, false)
  promote: floating
  accepts: floating
  variants: [out]
  derivative:
    self: grad * where(self == 0, 0.5, i0(self) - result / where(self == 0, 1, self))
  domain: *both_ranges

- op: special_i1e(Tensor self) -> Tensor
  map: bessel_i(1, self, true)
  promote: floating
  accepts: floating
  variants: [out]
  derivative:
    self: grad * where(self == 0, 0.5, special_i0e(self) - abs(result) - result / where(self == 0, 1, self))
  domain: *both_ranges

- op: lgamma(Tensor self) -> Tensor
  map: lgamma(self)
  promote: floating
  accepts: floating
  derivative:
    self: grad * digamma(self)
  domain: &beside_poles {self: [0.2, 6]}

- op: digamma(Tensor self) -> Tensor
  map: digamma(self)
  promote: floating
  accepts: floating
  derivative:
    self: grad * polygamma(1, self)
  domain: *beside_poles

- op: polygamma(int n, Tensor self) -> Tensor
  map: polygamma(n, self)
  promote: floating
  accepts: floating
  variants: [out]
  derivative:
    self: grad * polygamma(std::min<int64_t>(n, INT32_MAX) + 1, self)
  domain: *beside_poles
  samples: &orders [{n: 0, self: [5]}, {n: 1, self: [3, 37]}, {n: 4, self: [2, 9]}]

- op: polygamma_(Tensor(a!) self, int n) -> Tensor(a!)
  composite: "self.copy_(polygamma(n, may_be_differentiated(self) ? self.clone() : self))"
  domain: *beside_poles
  samples: *orders

- op: mvlgamma(Tensor self, int p) -> Tensor
  composite: compose_mvlgamma
  variants: [in_place, out]
  domain: {self: [1.3, 6]}
  samples: [{self: [3, 7], p: 1}, {self: [9], p: 3}, {self: [], p: 2}]

- op: special_zeta(Tensor self, Tensor other) -> Tensor
  map: zeta(self, other)
  promote: floating
  accepts: floating
  variants: [out]
  fuse_derivative: false
  derivative:
    self: refuse_derivative(grad, "self")
    other: -grad * self * special_zeta(self + 1, other)
  domain: &converging {self: [1.5, 5], other: [0.5, 6]}
  samples: [{self: {shape: [3, 37], constant: true}, other: [37]}]

- op: special_zeta.other_scalar(Tensor self, Scalar other) -> Tensor
  composite: special_zeta(self, floating_operand(other, self))
  variants: [out]
  domain: *converging
  samples: [{self: {shape: [9], constant: true}, other: 1.5}]

- op: special_zeta.self_scalar(Scalar self, Tensor other) -> Tensor
  composite: special_zeta(floating_operand(self, other), other)
  variants: [out]
  domain: *converging
  samples: [{self: 3, other: [9]}]

- op: igamma(Tensor self, Tensor other) -> Tensor
  map: gamma_tail(self, other, false)
  accepts: floating
  derivative:
    self: -grad * _gamma_density(self, other) * _standard_gamma_grad(self, other)
    other: grad * _gamma_density(self, other)
  domain: &positive {self: [0.2, 6], other: [0.2, 6]}
  samples: &fixed_shapes [{self: {shape: [3, 37], constant: true}, other: [37]}]

- op: igammac(Tensor self, Tensor other) -> Tensor
  map: gamma_tail(self, other, true)
  accepts: floating
  derivative:
    self: grad * _gamma_density(self, other) * _standard_gamma_grad(self, other)
    other: -grad * _gamma_density(self, other)
  domain: *positive
  samples: *fixed_shapes

- op: _gamma_density(Tensor self, Tensor other) -> Tensor
  map: gamma_density(self, other)
  accepts: floating
  fuse_derivative: false
  derivative:
    self: grad * result * (log(other) - digamma(self))
    other: grad * result * ((self - 1) / other - 1)
  domain: *positive
  samples: [{self: [3, 37], other: [37]}]

- op: _standard_gamma_grad(Tensor self, Tensor output) -> Tensor
  map: gamma_quantile_slope(self, output)
  accepts: floating
  fuse_derivative: false
  derivative:
    self: refuse_derivative(grad, "self")
    output: refuse_derivative(grad, "output")
  domain: {self: [0.2, 40], output: [0.2, 40]}
  samples: [{self: {shape: [3, 37], constant: true}, output: {shape: [37], constant: true}}]

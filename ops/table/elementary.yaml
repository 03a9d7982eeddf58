# Elementary functions beyond C's usual ones, and those that take a float apart.
- op: deg2rad(Tensor self) -> Tensor
  map: self * (std::numbers::pi / 180)
  promote: floating
  derivative:
    self: grad * (std::numbers::pi / 180)

- op: rad2deg(Tensor self) -> Tensor
  map: self * (180 / std::numbers::pi)
  promote: floating
  derivative:
    self: grad * (180 / std::numbers::pi)

- op: exp2(Tensor self) -> Tensor
  map: pow(2, self)
  promote: floating
  derivative:
    self: grad * result * kLn2

- op: hypot(Tensor self, Tensor other) -> Tensor
  map: hypot(self, other)
  accepts: floating
  derivative:
    self: grad * (self / result)
    other: grad * (other / result)

- op: sinc(Tensor self) -> Tensor
  map: sinc(self)
  promote: floating
  derivative:
    self: grad * _sinc_derivative(self, 1)

- op: _sinc_derivative(Tensor self, int order) -> Tensor
  map: sinc_derivative(self, order)
  promote: floating
  derivative:
    self: grad * _sinc_derivative(self, std::min<int64_t>(order, INT32_MAX) + 1)
  samples: [{order: 1}]

# Equal infinities are no distance apart.
- op: _gap(Tensor self, Tensor other) -> Tensor
  map: where(self == other, 0, self - other)
  accepts: inexact
  derivative:
    self: grad
    other: -grad

- op: logaddexp(Tensor self, Tensor other) -> Tensor
  map: |
    if (!self.is_complex()) return maximum(self, other) + log1p(exp(-abs(_gap(self, other))));
    const Value is_first = real(other) < real(self);
    const Value larger = where(is_first, self, other);
    return larger + log1p(exp(_gap(where(is_first, other, self), larger)));
  accepts: inexact
  derivative:
    self: grad * sigmoid(self - other)
    other: grad * sigmoid(other - self)

- op: logaddexp2(Tensor self, Tensor other) -> Tensor
  map: maximum(self, other) + log1p(exp2(-abs(_gap(self, other)))) / kLn2
  accepts: floating
  derivative:
    self: grad * sigmoid((self - other) * kLn2)
    other: grad * sigmoid((other - self) * kLn2)

# Near 1/2 the odds are too close to 1 for their logarithm to be accurate.
- op: logit(Tensor self, float? eps=None) -> Tensor
  map: |
    const bool clamps = eps && *eps >= 0;
    const Value p = clamps ? where(self < *eps, *eps, minimum(self, 1 - *eps)) : self;
    return where(abs(p - 0.5) < 0.25, log1p((2 * p - 1) / (1 - p)), log(p / (1 - p)));
  promote: floating
  accepts: floating
  variants: [in_place, out]
  derivative:
    self: |
      const auto variance = self * (1 - self);
      const auto slope = grad / variance;
      if (eps && *eps >= 0) return where(self < *eps, 0, where(self > 1 - *eps, 0, slope));
      return where(variance < 0, kNotANumber, slope);
  domain: {self: [0.05, 0.95]}
  samples: [{}, {eps: 0.25}]

- op: special_entr(Tensor self) -> Tensor
  map: where(self < 0, -kInfinity, where(self == 0, 0, -self * log(self)))
  promote: floating
  accepts: floating
  variants: [out]
  derivative:
    self: grad * (-1 - log(self))
  domain: {self: [0.1, 3]}

- op: xlogy.Tensor(Tensor self, Tensor other) -> Tensor
  map: where(isnan(other), other, where(self == 0, 0, self * log(other)))
  promote: floating
  accepts: floating
  out_overload: OutTensor
  derivative:
    self: where((self == 0) & (other <= 0), 0, xlogy(grad, other))
    other: grad * self / other
  domain: &positive_other {other: [0.2, 9]}

- op: xlogy.Scalar_Other(Tensor self, Scalar other) -> Tensor
  composite: xlogy(self, floating_operand(other, self))
  variants: [in_place, out]
  out_overload: OutScalar_Other
  samples: &number_as_other [{self: [3, 7], other: 2.5}]

- op: xlogy.Scalar_Self(Scalar self, Tensor other) -> Tensor
  composite: xlogy(floating_operand(self, other), other)
  variants: [out]
  out_overload: OutScalar_Self
  domain: *positive_other
  samples: &number_as_self [{self: -3, other: [3, 7]}]

- op: special_xlog1py(Tensor self, Tensor other) -> Tensor
  map: where(isnan(other), other, where(self == 0, 0, self * log1p(other)))
  promote: floating
  accepts: floating
  variants: [out]
  derivative:
    self: where((self == 0) & (other <= -1), 0, special_xlog1py(grad, other))
    other: grad * self / (other + 1)
  domain: {other: [-0.8, 9]}

- op: special_xlog1py.other_scalar(Tensor self, Scalar other) -> Tensor
  composite: special_xlog1py(self, floating_operand(other, self))
  variants: [out]
  samples: *number_as_other

- op: special_xlog1py.self_scalar(Scalar self, Tensor other) -> Tensor
  composite: special_xlog1py(floating_operand(self, other), other)
  variants: [out]
  domain: *positive_other
  samples: *number_as_self

- op: copysign.Tensor(Tensor self, Tensor other) -> Tensor
  map: copysign(self, other)
  promote: floating
  accepts: floating
  with_scalar: {copysign.Scalar: other}
  out_overload: out
  derivative:
    self: grad * sign(self) * sign(result)
    other: zeros_like(grad)

- op: fmax(Tensor self, Tensor other) -> Tensor
  map: where(self < other, other, where(isnan(self), other, self))
  derivative:
    self: where(self == other, grad / 2, where((self > other) | isnan(other), grad, 0))
    other: where(self == other, grad / 2, where((self > other) | isnan(other), 0, grad))

- op: fmin(Tensor self, Tensor other) -> Tensor
  map: where(self > other, other, where(isnan(self), other, self))
  derivative:
    self: where(self == other, grad / 2, where((self < other) | isnan(other), grad, 0))
    other: where(self == other, grad / 2, where((self < other) | isnan(other), 0, grad))

- op: clamp_min.Tensor(Tensor self, Tensor min) -> Tensor
  composite: maximum(self, min)
  variants: [in_place, out]
  samples: [{self: [3, 7], min: [7]}]

- op: clamp_max.Tensor(Tensor self, Tensor max) -> Tensor
  composite: minimum(self, max)
  variants: [in_place, out]
  samples: [{self: [3, 7], max: [3, 1]}]

- op: frac(Tensor self) -> Tensor
  map: self - trunc(self)
  accepts: floating
  derivative:
    self: grad

- op: round.decimals(Tensor self, *, int decimals) -> Tensor
  map: round_to_decimals(self, decimals)
  accepts: floating
  variants: [in_place, out]
  derivative:
    self: zeros_like(grad)
  samples: [{decimals: 1}, {decimals: -2}]

- op: nextafter(Tensor self, Tensor other) -> Tensor
  map: next_toward(self, other, loop.dtype())
  accepts: floating
  derivative:
    self: where(self == other, 0, grad)
    other: zeros_like(grad)

- op: frexp.Tensor(Tensor self) -> (Tensor mantissa, Tensor exponent)
  composite: |
    const Tensor mantissa = _mantissa(self);
    return Pair(mantissa, _exponent_(empty_like(self, int32), self.detach()));
  variants: [out]
  samples: [{self: [3, 37]}, {self: []}]

- op: _mantissa(Tensor self) -> Tensor
  map: binary_mantissa(self)
  accepts: floating
  derivative:
    self: grad * _mantissa_slope(self)

- op: _mantissa_slope(Tensor self) -> Tensor
  map: where((self != 0) & isfinite(self), binary_mantissa(self) / self, 1)
  accepts: floating
  derivative: none

- op: _exponent_(Tensor(a!) self, Tensor number) -> Tensor(a!)
  map: binary_exponent(number)
  promote: first
  unconverted: [number]
  derivative: none
  samples: []

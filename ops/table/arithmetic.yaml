- op: add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
  map: self + alpha * other
  coefficients: [alpha]
  selects_code: [alpha]
  with_scalar: {add.Scalar: other}
  out_overload: out
  fuse_derivative: false
  derivative:
    self: grad
    other: scaled(grad, alpha)
  samples: [{}, {alpha: 3}]

- op: sub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
  map: self - alpha * other
  accepts: numeric
  coefficients: [alpha]
  selects_code: [alpha]
  with_scalar: {sub.Scalar: other}
  out_overload: out
  derivative:
    self: grad
    other: grad * -alpha
  samples: [{}, {alpha: 5}]

- op: rsub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
  map: other - alpha * self
  accepts: numeric
  coefficients: [alpha]
  selects_code: [alpha]
  with_scalar: {rsub.Scalar: other}
  variants: [out]
  derivative:
    self: grad * -alpha
    other: grad
  samples: [{}, {alpha: 2}]

- op: mul.Tensor(Tensor self, Tensor other) -> Tensor
  map: self * other
  with_scalar: {mul.Scalar: other}
  out_overload: out
  derivative:
    self: grad * other
    other: grad * self

- op: div.Tensor(Tensor self, Tensor other) -> Tensor
  map: self / other
  promote: floating
  with_scalar: {div.Scalar: other}
  out_overload: out
  derivative:
    self: grad / other
    other: -grad * (self / other / other)
  domain: {other: [0.5, 4]}

- op: _rdiv(Tensor self, Scalar other) -> Tensor
  map: other / self
  promote: floating
  derivative:
    self: -grad * (other / self / self)
  domain: {self: [0.5, 4]}

- op: _rounded_div.Tensor(Tensor self, Tensor other, str rounding_mode) -> Tensor
  map: divide(self, other, rounding_mode)
  accepts: numeric
  with_scalar: {_rounded_div.Scalar: other}
  derivative:
    self: zeros_like(grad)
    other: zeros_like(grad)
  domain: {other: [1, 4]}
  samples: [{rounding_mode: floor}, {rounding_mode: trunc}]

- op: div.Tensor_mode(Tensor self, Tensor other, *, str? rounding_mode) -> Tensor
  composite: |
    const auto is_half = [](const Tensor& x) { return x.is_floating_point() && x.element_size() == 2; };
    // As in ATen, a quotient of 16-bit tensors is one itself before it is truncated.
    if (rounding_mode == "trunc" && other.dim() > 0 && (is_half(self) || is_half(other))) return div(self, other).trunc();
    return rounding_mode ? _rounded_div(self, other, *rounding_mode) : div(self, other);
  variants: [in_place, out]
  out_overload: out_mode
  domain: {other: [1, 4]}
  samples:
    - {self: [2, 3], other: [3], rounding_mode: floor}
    - {self: [2, 3], other: [3], rounding_mode: null}

- op: div.Scalar_mode(Tensor self, Scalar other, *, str? rounding_mode) -> Tensor
  composite: "rounding_mode ? _rounded_div(self, other, *rounding_mode) : div(self, other)"
  variants: [in_place, out]
  samples: [{self: [2, 3], other: -2, rounding_mode: trunc}]

- op: floor_divide(Tensor self, Tensor other) -> Tensor
  map: divide(self, other, "floor")
  accepts: numeric
  with_scalar: {floor_divide.Scalar: other}
  derivative: none
  domain: {other: [-4, -1]}

- op: remainder.Tensor(Tensor self, Tensor other) -> Tensor
  map: floored_remainder(self, other)
  accepts: numeric
  with_scalar: {remainder.Scalar: other}
  fuse_derivative: false
  derivative:
    self: grad
    other: -grad * div(self, other, "floor")
  domain: {other: [1, 4]}

- op: fmod.Tensor(Tensor self, Tensor other) -> Tensor
  map: truncated_remainder(self, other)
  accepts: numeric
  with_scalar: {fmod.Scalar: other}
  derivative:
    self: grad
    other: -grad * trunc(self / other)
  domain: {other: [1, 4]}

- op: pow.Tensor_Tensor(Tensor self, Tensor exponent) -> Tensor
  map: pow(self, exponent)
  accepts: numeric
  with_scalar: {pow.Scalar: self}
  autocast: wide
  derivative:
    self: where(exponent == 0, 0, grad * (exponent * pow(self, exponent - 1)))
    exponent: grad * where((self == 0) & (real(exponent) >= 0), 0, result * log(self))
  domain: {self: [0.5, 3]}

- op: pow.Tensor_Scalar(Tensor self, Scalar exponent) -> Tensor
  map: |
    if (!self.is_floating()) require(exponent >= 0, "an integer has no negative power");
    return pow(self, exponent);
  selects_code: [exponent]
  autocast: wide
  derivative:
    self: where(exponent == 0, 0, grad * (exponent * pow(self, exponent - 1)))
  domain: {self: [0.5, 3]}
  samples: [{exponent: 0}, {exponent: 2}, {exponent: 5}, {exponent: 0.5}, {exponent: -1.7}]

- op: neg(Tensor self) -> Tensor
  map: -self
  accepts: numeric
  derivative:
    self: -grad

- op: abs(Tensor self) -> Tensor
  map: modulus(self)
  accepts: numeric
  holomorphic: false
  derivative:
    self: real(grad) * sgn(self)

- op: sign(Tensor self) -> Tensor
  map: where(self > 0, 1, where(self < 0, -1, 0))
  derivative:
    self: zeros_like(grad)

- op: reciprocal(Tensor self) -> Tensor
  map: 1 / self
  promote: floating
  autocast: wide
  derivative:
    self: -grad * (result * result)
  domain: {self: [0.5, 4]}

- op: square(Tensor self) -> Tensor
  map: self * self
  promote: numeric
  derivative:
    self: 2 * grad * self

- op: floor(Tensor self) -> Tensor
  map: floor(self)
  accepts: numeric
  derivative:
    self: zeros_like(grad)

- op: ceil(Tensor self) -> Tensor
  map: -floor(-self)
  accepts: numeric
  derivative:
    self: zeros_like(grad)

- op: trunc(Tensor self) -> Tensor
  map: trunc(self)
  accepts: numeric
  derivative:
    self: zeros_like(grad)

- op: round(Tensor self) -> Tensor
  map: round(self)
  accepts: numeric
  derivative:
    self: zeros_like(grad)

- op: maximum(Tensor self, Tensor other) -> Tensor
  map: maximum(self, other)
  derivative:
    self: where(self == other, grad / 2, where(self < other, 0, grad))
    other: where(self == other, grad / 2, where(self > other, 0, grad))

- op: minimum(Tensor self, Tensor other) -> Tensor
  map: minimum(self, other)
  derivative:
    self: where(self == other, grad / 2, where(self > other, 0, grad))
    other: where(self == other, grad / 2, where(self < other, 0, grad))

- op: clamp(Tensor self, Scalar? min=None, Scalar? max=None) -> Tensor
  map: |
    check(min || max, "needs 'min' or 'max'");
    const Value raised = min ? maximum(self, *min) : self;
    return max ? minimum(raised, *max) : raised;
  accepts: numeric
  derivative:
    self: |
      const auto above = min ? where(self > *min, grad, 0) : grad;
      return max ? where(self < *max, above, 0) : above;
  samples: [{min: 1, max: 2}, {min: -0.5}, {max: 1}]

- op: clamp.Tensor(Tensor self, Tensor? min=None, Tensor? max=None) -> Tensor
  composite: |
    check(min.defined() || max.defined(), "needs 'min' or 'max'");
    if (min.defined() && max.defined()) return _clamp_between(self, min, max);
    return min.defined() ? maximum(self, min) : minimum(self, max);
  variants: [in_place, out]
  samples: [{self: [3, 7], min: [7], max: [3, 1]}, {self: [5], min: [5]}, {self: [5], max: []}]

# An element shares its gradient with a bound that it equals. Of crossed bounds `max` holds.
- op: _clamp_between(Tensor self, Tensor min, Tensor max) -> Tensor
  map: minimum(maximum(self, min), max)
  accepts: numeric
  derivative:
    self: where((self < min) | (self > max), 0, where((self == min) ^ (self == max), grad / 2, grad))
    min: where((self < min) & (min <= max), grad, where((self == min) & (min < max), grad / 2, 0))
    max: where((self > max) | (min > max), grad, where((self == max) & (min < max), grad / 2, 0))

- op: clamp_min(Tensor self, Scalar min) -> Tensor
  map: maximum(self, min)
  derivative:
    self: where(self > min, grad, 0)

- op: clamp_max(Tensor self, Scalar max) -> Tensor
  map: minimum(self, max)
  derivative:
    self: where(self < max, grad, 0)

- op: nan_to_num(Tensor self, float? nan=None, float? posinf=None, float? neginf=None) -> Tensor
  map: |
    if (!self.is_floating()) return self;
    const double most = largest_finite(real_dtype(loop.dtype()));
    const auto mended = [&](const Value& x) {
      if (!posinf && !neginf) return where(isnan(x), nan.value_or(0), minimum(maximum(x, -most), most));
      const Value capped = where(x == kInfinity, posinf.value_or(most), x);
      return where(isnan(x), nan.value_or(0), where(x == -kInfinity, neginf.value_or(-most), capped));
    };
    return self.is_complex() ? complex(mended(real(self)), mended(imag(self))) : mended(self);
  derivative:
    self: where(isfinite(self), grad, 0)
  samples: [{}, {nan: 2.0, posinf: 3.0, neginf: -4.0}]

- op: addcmul(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor
  map: self + value * tensor1 * tensor2
  accepts: numeric
  coefficients: [value]
  selects_code: [value]
  derivative:
    self: grad
    tensor1: grad * (value * tensor2)
    tensor2: grad * (value * tensor1)
  samples: [{}, {value: 7}]

- op: addcdiv(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor
  map: self + value * tensor1 / tensor2
  accepts: inexact
  coefficients: [value]
  selects_code: [value]
  derivative:
    self: grad
    tensor1: grad * (value / tensor2)
    tensor2: -grad * (value * tensor1 / tensor2 / tensor2)
  domain: {tensor2: [0.5, 4]}
  samples: [{}, {value: 0.3}]

# Starting from the nearer end makes both ends exact.
- op: lerp.Tensor(Tensor self, Tensor end, Tensor weight) -> Tensor
  map: |
    const Value is_near_start = modulus(weight) < 0.5;
    const Value nearest = where(is_near_start, self, end);
    const Value share = where(is_near_start, weight, weight - 1);
    return nearest + share * (end - self);
  accepts: inexact
  with_scalar: {lerp.Scalar: weight}
  derivative:
    self: grad * (1 - weight)
    end: grad * weight
    weight: grad * (end - self)
  domain: {weight: [0, 1]}

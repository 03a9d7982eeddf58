- op: eq.Tensor(Tensor self, Tensor other) -> Tensor
  map: self == other
  result: bool
  with_scalar: {eq.Scalar: other}
  variants: [in_place, out]
  derivative: none

- op: ne.Tensor(Tensor self, Tensor other) -> Tensor
  map: self != other
  result: bool
  with_scalar: {ne.Scalar: other}
  variants: [in_place, out]
  derivative: none

- op: lt.Tensor(Tensor self, Tensor other) -> Tensor
  map: self < other
  result: bool
  with_scalar: {lt.Scalar: other}
  variants: [in_place, out]
  derivative: none

- op: le.Tensor(Tensor self, Tensor other) -> Tensor
  map: self <= other
  result: bool
  with_scalar: {le.Scalar: other}
  variants: [in_place, out]
  derivative: none

- op: gt.Tensor(Tensor self, Tensor other) -> Tensor
  map: self > other
  result: bool
  with_scalar: {gt.Scalar: other}
  variants: [in_place, out]
  derivative: none

- op: ge.Tensor(Tensor self, Tensor other) -> Tensor
  map: self >= other
  result: bool
  with_scalar: {ge.Scalar: other}
  variants: [in_place, out]
  derivative: none

- op: logical_and(Tensor self, Tensor other) -> Tensor
  map: cast(self, bool_) & cast(other, bool_)
  result: bool
  variants: [in_place, out]
  derivative: none

- op: logical_or(Tensor self, Tensor other) -> Tensor
  map: cast(self, bool_) | cast(other, bool_)
  result: bool
  variants: [in_place, out]
  derivative: none

- op: logical_xor(Tensor self, Tensor other) -> Tensor
  map: cast(self, bool_) ^ cast(other, bool_)
  result: bool
  variants: [in_place, out]
  derivative: none

- op: logical_not(Tensor self) -> Tensor
  map: self == 0
  result: bool
  variants: [in_place, out]
  derivative: none

- op: bitwise_and.Tensor(Tensor self, Tensor other) -> Tensor
  map: self & other
  accepts: integral
  with_scalar: {bitwise_and.Scalar: other}
  variants: [in_place, out]
  derivative: none

- op: bitwise_or.Tensor(Tensor self, Tensor other) -> Tensor
  map: self | other
  accepts: integral
  with_scalar: {bitwise_or.Scalar: other}
  variants: [in_place, out]
  derivative: none

- op: bitwise_xor.Tensor(Tensor self, Tensor other) -> Tensor
  map: self ^ other
  accepts: integral
  with_scalar: {bitwise_xor.Scalar: other}
  variants: [in_place, out]
  derivative: none

- op: bitwise_not(Tensor self) -> Tensor
  map: "~self"
  accepts: integral
  variants: [in_place, out]
  derivative: none

- op: isnan(Tensor self) -> Tensor
  map: isnan(self)
  result: bool
  variants: [out]
  derivative: none

- op: isinf(Tensor self) -> Tensor
  map: "self.is_complex() ? (abs(real(self)) == kInfinity) | (abs(imag(self)) == kInfinity) : abs(self) == kInfinity"
  result: bool
  variants: [out]
  derivative: none

- op: isfinite(Tensor self) -> Tensor
  map: "(self.is_complex() ? maximum(abs(real(self)), abs(imag(self))) : abs(self)) < kInfinity"
  result: bool
  variants: [out]
  derivative: none

- op: isclose(Tensor self, Tensor other, float rtol=1e-05, float atol=1e-08, bool equal_nan=False) -> Tensor
  map: |
    const Value gap = modulus(self - other);
    const Value close = (self == other) | (isfinite(gap) & (gap <= atol + rtol * modulus(other)));
    return equal_nan ? close | (isnan(self) & isnan(other)) : close;
  promote: floating
  result: bool
  variants: []
  derivative: none
  samples: [{rtol: 0.37, atol: 0.11}, {equal_nan: true}]

- op: where.self(Tensor condition, Tensor self, Tensor other) -> Tensor
  map: where(condition, self, other)
  unconverted: [condition]
  with_scalar: {where.ScalarSelf: self, where.ScalarOther: other}
  derivative:
    self: where(condition, grad, 0)
    other: where(condition, 0, grad)
  domain: {condition: bool}

- op: where.Scalar(Tensor condition, Scalar self, Scalar other) -> Tensor
  map: where(condition, self, other)
  unconverted: [condition]
  variants: []
  derivative: none
  domain: {condition: bool}

- op: masked_fill.Tensor(Tensor self, Tensor mask, Tensor value) -> Tensor
  map: where(mask, value, self)
  promote: first
  unconverted: [mask]
  zero_dim: [value]
  with_scalar: {masked_fill.Scalar: value}
  variants: [in_place, out]
  derivative:
    self: where(mask, 0, grad)
    value: where(mask, grad, 0)
  domain: {mask: bool}

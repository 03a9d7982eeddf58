- op: view_as_real(Tensor(a) self) -> Tensor(a)
  view: view_of_parts(self)
  derivative:
    self: |
      const bool is_paired = grad.is_contiguous() && grad.storage_offset() % 2 == 0 && grad.impl().storage->batch() == nullptr;
      return is_paired && !backward.is_recorded() ? grad.view_as_complex() : _from_parts(grad);
  samples: [{self: {shape: [2, 3], dtype: complex}}, {self: {shape: [], dtype: complex}}]

- op: view_as_complex(Tensor(a) self) -> Tensor(a)
  view: view_of_pairs(self)
  derivative:
    self: grad.view_as_real()
  samples: [{self: {shape: [3, 2], contiguous: true}}]

# As view_as_complex, but a copy, and so for any strides.
- op: _from_parts(Tensor self) -> Tensor
  composite: complex(self.select(-1, 0), self.select(-1, 1))

- op: real(Tensor(a) self) -> Tensor(a)
  composite: "self.is_complex() ? self.view_as_real().select(-1, 0) : self"
  samples: &real_and_complex [{self: [2, 3]}, {self: {shape: [2, 35], dtype: complex}}]

- op: imag(Tensor(a) self) -> Tensor(a)
  composite: self.view_as_real().select(-1, 1)
  samples: [{self: {shape: [2, 3], dtype: complex}}]

- op: complex(Tensor real, Tensor imag) -> Tensor
  map: |
    check_parts(lowering);
    return complex(real, imag);
  holomorphic: false
  fuse_derivative: false
  derivative:
    real: grad.real()
    imag: grad.imag()

- op: polar(Tensor abs, Tensor angle) -> Tensor
  map: |
    check_parts(lowering);
    return polar(abs, angle);
  holomorphic: false
  derivative:
    abs: real(grad) * cos(angle) + imag(grad) * sin(angle)
    angle: imag(grad * conj(result))
  domain: {abs: [0.5, 3]}

- op: conj_physical(Tensor self) -> Tensor
  map: conj(self)
  holomorphic: false
  derivative:
    self: conj(grad)
  samples: *real_and_complex

- op: conj(Tensor(a) self) -> Tensor(a)
  composite: "self.is_complex() ? self.conj_physical() : self"
  samples: *real_and_complex

- op: adjoint(Tensor(a) self) -> Tensor(a)
  composite: self.transpose(-2, -1).conj()
  samples: *real_and_complex

- op: _times_i(Tensor self) -> Tensor
  map: times_i(self)
  accepts: inexact
  variants: [out]
  holomorphic: false
  fuse_derivative: false
  derivative:
    self: -_times_i(grad)
  samples: [{self: {shape: [2, 3], dtype: complex}}]

- op: angle(Tensor self) -> Tensor
  map: |
    if (self.is_complex()) return angle(self);
    return where(self < 0, std::numbers::pi, where(isnan(self), self, 0));
  promote: floating
  variants: [out]
  holomorphic: false
  derivative:
    self: "self.is_complex() ? grad * _times_i(_reciprocal_or_zero(conj(self))) : zeros_like(grad)"
  samples: *real_and_complex

- op: sgn(Tensor self) -> Tensor
  map: "self.is_complex() ? where(self == 0, self, self / modulus(self)) : sign(self)"
  holomorphic: false
  derivative:
    self: |
      if (!self.is_complex()) return zeros_like(grad);
      return (grad - result * result * conj(grad)) * _reciprocal_or_zero(2 * real(self * conj(result)));
  samples: *real_and_complex

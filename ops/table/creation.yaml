- op: empty.memory_format(int[] size, *, ScalarType? dtype=None, Device? device=None) -> Tensor
  composite: allocate(size, contiguous_strides(size), dtype, device)
  samples: []

- op: empty_strided(int[] size, int[] stride, *, ScalarType? dtype=None, Device? device=None) -> Tensor
  composite: |
    check_strides(size, stride);
    return allocate(size, stride, dtype, device);
  samples: []

- op: empty_like(Tensor self, *, ScalarType? dtype=None, Device? device=None) -> Tensor
  composite: allocate(self.sizes(), strides_like(self), dtype.value_or(self.dtype()), device.value_or(self.device()))
  samples: []

- op: full(int[] size, Scalar fill_value, *, ScalarType? dtype=None, Device? device=None) -> Tensor
  composite: empty(size, dtype.value_or(dtype_for({fill_value})), device).fill_(fill_value)
  samples: [{size: [2, 3], fill_value: 7}]

- op: zeros(int[] size, *, ScalarType? dtype=None, Device? device=None) -> Tensor
  composite: empty(size, dtype, device).fill_(0)
  samples: [{size: [2, 0]}, {size: [3]}]

- op: ones(int[] size, *, ScalarType? dtype=None, Device? device=None) -> Tensor
  composite: empty(size, dtype, device).fill_(1)
  samples: [{size: []}]

- op: scalar_tensor(Scalar s, *, ScalarType? dtype=None, Device? device=None) -> Tensor
  composite: empty({}, dtype, device).fill_(s)
  samples: [{s: 3}]

- op: full_like(Tensor self, Scalar fill_value, *, ScalarType? dtype=None, Device? device=None) -> Tensor
  composite: empty_like(self, dtype, device).fill_(fill_value)
  samples: [{self: [2, 3], fill_value: 5}]

- op: zeros_like(Tensor self, *, ScalarType? dtype=None, Device? device=None) -> Tensor
  composite: full_like(self, 0, dtype, device)
  samples: [{self: [2, 3]}]

- op: ones_like(Tensor self, *, ScalarType? dtype=None, Device? device=None) -> Tensor
  composite: full_like(self, 1, dtype, device)
  samples: [{self: [2, 3]}]

- op: new_zeros(Tensor self, int[] size, *, ScalarType? dtype=None, Device? device=None) -> Tensor
  composite: zeros(size, dtype.value_or(self.dtype()), device.value_or(self.device()))
  samples: [{self: [2], size: [3, 2]}]

- op: _sequence_(Tensor(a!) self, Scalar start, Scalar step) -> Tensor(a!)
  map: start + step * loop.index()
  promote: first
  unconverted: [start, step]
  derivative: none
  domain: {start: [0, 3], step: [1, 2]}

- op: arange.start_step(Scalar start, Scalar end, Scalar step=1, *, ScalarType? dtype=None, Device? device=None) -> Tensor
  composite: compose_arange
  samples: [{start: 9, end: 2, step: -2}, {start: 0.5, end: 3, step: 0.75}]

- op: arange(Scalar end, *, ScalarType? dtype=None, Device? device=None) -> Tensor
  composite: arange(0, end, 1, dtype, device)
  samples: [{end: 5}]

# Each half counts from its own end, so that both ends are exact.
- op: _interpolation_(Tensor(a!) self, Scalar start, Scalar end, Scalar step, Scalar last) -> Tensor(a!)
  map: |
    const Value position = loop.index();
    const Value is_early = position <= (last - 1) >> 1;
    return where(is_early, start, end) + step * where(is_early, position, position - last);
  promote: first
  accepts: numeric
  unconverted: [start, end, step, last]
  derivative: none
  samples: [{self: [5], start: 1.0, end: 4.0, step: 0.75, last: 4}]

- op: linspace(Scalar start, Scalar end, int steps, *, ScalarType? dtype=None, Device? device=None) -> Tensor
  composite: compose_linspace
  samples: [{start: 1, end: 4, steps: 7}, {start: 1, end: 4, steps: 1}]

- op: eye(int n, *, ScalarType? dtype=None, Device? device=None) -> Tensor
  composite: |
    const Tensor result = zeros({n, n}, dtype, device);
    result.diagonal().fill_(1);
    return result;
  samples: [{n: 3}]

- op: fill.Tensor(Tensor self, Tensor value) -> Tensor
  map: value
  promote: first
  zero_dim: [value]
  with_scalar: {fill.Scalar: value}
  variants: [in_place, out]
  derivative:
    self: zeros_like(grad)
    value: grad

- op: zero_(Tensor(a!) self) -> Tensor(a!)
  composite: self.fill_(0)
  samples: [{self: [2, 3]}]

- op: copy_(Tensor(a!) self, Tensor src, bool non_blocking=False) -> Tensor(a!)
  map: src
  promote: first
  crosses_devices: true
  composite: copy_between_devices
  derivative:
    self: zeros_like(grad)
    src: grad

- op: copy(Tensor self, Tensor src, bool non_blocking=False) -> Tensor
  composite: empty_like(self).copy_(src, non_blocking)
  variants: [out]
  terms: [self, src]
  derivative:
    self: zeros_like(grad)
    src: grad
  samples: [{self: [2, 3], src: [3]}]

- op: resize_(Tensor(a!) self, int[] size) -> Tensor(a!)
  composite: compose_resize
  samples: [{self: {shape: [3, 4], contiguous: true, constant: true}, size: [2, 6]}]

- op: clone(Tensor self) -> Tensor
  map: self
  variants: [out]
  derivative:
    self: grad

- op: _to_copy(Tensor self, *, ScalarType? dtype=None, Device? device=None) -> Tensor
  composite: empty_like(self, dtype, device).copy_(self)
  terms: [self]
  derivative:
    self: grad
  samples: [{self: [2, 3]}]

- op: to.dtype(Tensor(a) self, ScalarType dtype) -> Tensor(a)
  composite: "dtype == self.dtype() ? self : _to_copy(self, dtype)"
  domain: {self: [0, 9]}
  samples:
    - {self: [2, 3], dtype: bool}
    - {self: [2, 3], dtype: int8}
    - {self: [2, 3], dtype: int64}
    - {self: [2, 3], dtype: float64}

- op: to.device(Tensor(a) self, Device device, ScalarType? dtype=None) -> Tensor(a)
  composite: |
    const bool stays = device == self.device() && dtype.value_or(self.dtype()) == self.dtype();
    return stays ? self : _to_copy(self, dtype, device);
  samples: [{self: [2, 3], device: cpu}]

- op: _contiguous_copy(Tensor self) -> Tensor
  composite: empty(self.sizes(), self.dtype(), self.device()).copy_(self)
  terms: [self]
  derivative:
    self: grad
  samples: [{self: [33, 2, 17]}]

- op: contiguous(Tensor(a) self) -> Tensor(a)
  composite: "self.is_contiguous() ? self : _contiguous_copy(self)"
  samples: [{self: [2, 3]}]

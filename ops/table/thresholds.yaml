# Functions that are pieced together at thresholds: rectifiers, shrinking and fake quantization.
- op: celu(Tensor self, Scalar alpha=1.0) -> Tensor
  composite: |
    check(alpha != 0, "'alpha' must not be 0");
    return elu(self, alpha, 1, 1 / alpha.to<double>());
  variants: [in_place, out]
  samples: [{self: [3, 7]}, {self: [9], alpha: 1.7}]

- op: hardshrink(Tensor self, Scalar lambd=0.5) -> Tensor
  map: where(abs(self) <= lambd, 0, self)
  promote: first
  accepts: floating
  variants: [out]
  derivative:
    self: where(result == 0, 0, grad)

- op: softshrink(Tensor self, Scalar lambd=0.5) -> Tensor
  composite: |
    const auto width = lambd.to<double>();
    check(width >= 0, "'lambd' must not be negative, but is {}", width);
    return _softshrink(self, width);
  variants: [out]
  samples: [{self: [3, 7]}, {self: [9], lambd: 1.25}]

- op: _softshrink(Tensor self, Scalar lambd) -> Tensor
  map: self - minimum(maximum(self, -lambd), lambd)
  promote: first
  accepts: floating
  derivative:
    self: where(result == 0, 0, grad)
  samples: [{lambd: 0.5}]

- op: threshold(Tensor self, Scalar threshold, Scalar value) -> Tensor
  composite: _threshold(self, hard_limit(self, threshold), hard_limit(self, value))
  variants: [in_place, out]
  samples: [{self: [3, 7], threshold: 0.5, value: 7}]

- op: _threshold(Tensor self, Scalar threshold, Scalar value) -> Tensor
  map: where(self <= threshold, value, self)
  coefficients: [threshold, value]
  derivative:
    self: where(self <= threshold, 0, grad)
  samples: [{threshold: 1, value: 3}]

- op: prelu(Tensor self, Tensor weight) -> Tensor
  composite: compose_prelu
  autocast: narrow
  samples: [{self: [2, 3, 4], weight: [3]}, {self: [7], weight: [1]}, {self: [], weight: []}]

- op: _prelu_kernel(Tensor self, Tensor weight) -> Tensor
  map: where(self > 0, self, self * weight)
  accepts: floating
  derivative:
    self: where(self > 0, grad, grad * weight)
    weight: where(self > 0, 0, grad * self)

- op: rrelu(Tensor self, Scalar lower=0.125, Scalar upper=0.3333333333333333, bool training=False, Generator? generator=None) -> Tensor
  composite: compose_rrelu
  variants: [in_place]
  samples: [{self: [3, 7]}, {self: [3, 7], lower: 0.2, upper: 0.9, training: true}]

# The gradient passes straight through the rounding, so finite differences cannot check it.
- op: fake_quantize_per_tensor_affine(Tensor self, float scale, int zero_point, int quant_min, int quant_max) -> Tensor
  composite: compose_fake_quantize_tensor
  samples: [{self: {shape: [3, 37], constant: true}, scale: 0.25, zero_point: 2, quant_min: -3, quant_max: 7}]

- op: fake_quantize_per_channel_affine(Tensor self, Tensor scale, Tensor zero_point, int axis, int quant_min, int quant_max) -> Tensor
  composite: compose_fake_quantize_channels
  domain: {scale: [0.1, 0.5], zero_point: [0, 3]}
  samples:
    - self: {shape: [2, 3, 9], constant: true}
      scale: {shape: [3], dtype: float32, constant: true}
      zero_point: {shape: [3], dtype: int32}
      axis: 1
      quant_min: -3
      quant_max: 7

# A zero point that is no integer is added before the rounding.
- op: _quantized(Tensor self, Tensor scale, Tensor zero_point) -> Tensor
  map: |
    const Value steps = self * (1 / cast(scale, float32));
    return zero_point.is_floating() ? round(steps + zero_point) : round(steps) + zero_point;
  promote: first
  unconverted: [scale, zero_point]
  derivative: none
  samples: []

- op: _fake_quantize(Tensor self, Tensor scale, Tensor zero_point, int quant_min, int quant_max) -> Tensor
  map: |
    if (!zero_point.is_floating()) {
      require((zero_point >= quant_min) & (zero_point <= quant_max), "the zero point {} is not between 'quant_min' and 'quant_max'", KR_VALUE_ERROR, zero_point);
    }
    const Value level = minimum(_quantized(self, scale, zero_point), quant_max);
    return cast(where(level >= quant_min, level, quant_min) - zero_point, float32) * scale;
  promote: first
  accepts: floating
  unconverted: [scale, zero_point]
  fuse_derivative: false
  derivative:
    self: _within_levels(grad, self, scale, zero_point, quant_min, quant_max)
  samples: []

- op: _within_levels(Tensor passed, Tensor self, Tensor scale, Tensor zero_point, int quant_min, int quant_max) -> Tensor
  map: |
    const Value level = _quantized(self, scale, zero_point);
    return where(level >= quant_min, where(level <= quant_max, passed, 0), 0);
  promote: first
  unconverted: [scale, zero_point]
  fuse_derivative: false
  derivative:
    passed: _within_levels(grad, self, scale, zero_point, quant_min, quant_max)
  samples: []

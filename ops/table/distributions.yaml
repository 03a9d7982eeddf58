# Distributions beyond those of random.yaml. As there, a public operator checks its numbers and
# hands the generator's state to a map.
- op: exponential_(Tensor(a!) self, float lambd=1, *, Generator? generator=None) -> Tensor(a!)
  composite: compose_exponential
  samples: [{self: [3, 21], lambd: 2.5}]

- op: _exponential_(Tensor(a!) self, Scalar seed, Scalar counter, Scalar mean) -> Tensor(a!)
  map: mean * Draw(seed, counter, loop.index()).exponential(loop.dtype())
  promote: first
  accepts: floating
  coefficients: [mean]
  unconverted: [seed, counter]
  derivative: none
  samples: []

- op: geometric_(Tensor(a!) self, float p, *, Generator? generator=None) -> Tensor(a!)
  composite: compose_geometric
  samples: [{self: [3, 21], p: 0.3}]

- op: cauchy_(Tensor(a!) self, float median=0, float sigma=1, *, Generator? generator=None) -> Tensor(a!)
  composite: compose_cauchy
  samples: [{self: [3, 21], median: 1, sigma: 0.5}]

- op: _cauchy_(Tensor(a!) self, Scalar seed, Scalar counter, Scalar median, Scalar sigma) -> Tensor(a!)
  map: |
    const Draw draw(seed, counter, loop.index());
    const Value share = draw.tail(loop.dtype());
    return median + where(draw.coin(), sigma, -sigma) * (sine_over_pi(0.5 - share) / sine_over_pi(share));
  promote: first
  accepts: floating
  coefficients: [median, sigma]
  unconverted: [seed, counter]
  derivative: none
  samples: []

- op: log_normal_(Tensor(a!) self, float mean=1, float std=2, *, Generator? generator=None) -> Tensor(a!)
  composite: compose_log_normal
  samples: [{self: [3, 21], mean: 0.5, std: 0.25}]

- op: _log_normal_(Tensor(a!) self, Scalar seed, Scalar counter, Scalar mean, Scalar std) -> Tensor(a!)
  map: exp(mean + std * Draw(seed, counter, loop.index()).normal(loop.dtype()))
  promote: first
  accepts: floating
  coefficients: [mean, std]
  unconverted: [seed, counter]
  derivative: none
  samples: []

# A draw's gradient is 0 by convention, so its parameters are constants to finite differences.
- op: normal.Tensor_Tensor(Tensor mean, Tensor std, *, Generator? generator=None) -> Tensor
  composite: compose_normal_draws
  variants: [out]
  domain: &deviations {std: [0.1, 2]}
  samples: [{mean: {shape: [3, 1], constant: true}, std: {shape: [21], constant: true}}]

- op: normal.Tensor_float(Tensor mean, float std=1, *, Generator? generator=None) -> Tensor
  composite: |
    check(std >= 0, "the standard deviation {} is negative", std);
    return normal(mean, floating_operand(std, mean), generator);
  variants: [out]
  samples: [{mean: {shape: [3, 21], constant: true}, std: 0.5}]

- op: normal.float_Tensor(float mean, Tensor std, *, Generator? generator=None) -> Tensor
  composite: |
    check_floating(std);
    return normal(floating_operand(mean, std), std, generator);
  variants: [out]
  domain: *deviations
  samples: [{mean: -1, std: {shape: [3, 21], constant: true}}]

- op: _normal_draws(Tensor mean, Tensor std, Scalar seed, Scalar counter) -> Tensor
  map: |
    require(std >= 0, "the standard deviation of element {} is negative or NaN", KR_VALUE_ERROR, loop.index());
    return mean + std * Draw(seed, counter, loop.index()).normal(loop.dtype());
  promote: first
  accepts: floating
  unconverted: [seed, counter]
  fuse_derivative: false
  derivative:
    mean: zeros_like(grad)
    std: zeros_like(grad)
  samples: []

- op: bernoulli_.Tensor(Tensor(a!) self, Tensor p, *, Generator? generator=None) -> Tensor(a!)
  composite: self.copy_(bernoulli(p.detach().expand(self.sizes()), generator))
  domain: {p: [0, 1]}
  samples: [{self: [3, 21], p: {shape: [21], dtype: float32, constant: true}}]

- op: poisson(Tensor self, Generator? generator=None) -> Tensor
  composite: compose_poisson
  variants: [out]
  domain: {self: [0, 25]}
  samples: [{self: [3, 21]}]

- op: _poisson(Tensor self, Scalar seed, Scalar counter) -> Tensor
  map: |
    require((self >= 0) & isfinite(self), "the rate of element {} is negative, infinite or NaN", KR_VALUE_ERROR, loop.index());
    return draw_poisson({seed, counter, loop.index()}, self);
  accepts: floating
  unconverted: [seed, counter]
  fuse_derivative: false
  derivative:
    self: zeros_like(grad)
  samples: []

- op: _standard_gamma(Tensor self, Generator? generator=None) -> Tensor
  composite: compose_standard_gamma
  variants: [out]
  domain: {self: [0.5, 9]}
  samples: [{self: {shape: [3, 21], constant: true}}]

# The gradient is that of the quantile that was drawn.
- op: _gamma_draws(Tensor self, Scalar seed, Scalar counter) -> Tensor
  map: |
    require(self > 0, "the shape of element {} is not positive", KR_VALUE_ERROR, loop.index());
    return draw_gamma({seed, counter, loop.index()}, self, loop.dtype());
  accepts: floating
  unconverted: [seed, counter]
  fuse_derivative: false
  derivative:
    self: grad * _standard_gamma_grad(self, result)
  samples: []

- op: random_(Tensor(a!) self, *, Generator? generator=None) -> Tensor(a!)
  composite: self.random_(0, std::nullopt, generator)
  samples: [{self: {shape: [3, 21], dtype: int64}}, {self: {shape: [21], dtype: float32}}]

- op: random_.from(Tensor(a!) self, int from, int? to, *, Generator? generator=None) -> Tensor(a!)
  composite: compose_random_integers
  samples: [{self: [3, 21], from: 3, to: 90}, {self: {shape: [21], dtype: int64}, from: -5, to: null}]

- op: random_.to(Tensor(a!) self, int to, *, Generator? generator=None) -> Tensor(a!)
  composite: self.random_(0, to, generator)
  samples: [{self: [3, 21], to: 2}]

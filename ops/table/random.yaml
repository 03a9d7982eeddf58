# The generator's state arrives as two run-time scalars, so one plan serves every draw.
- op: _uniform_(Tensor(a!) self, Scalar seed, Scalar counter, Scalar from, Scalar to) -> Tensor(a!)
  map: |
    const Value value = from + Draw(seed, counter, loop.index()).uniform(loop.dtype()) * (to - from);
    return where(value < to, value, from);
  promote: first
  accepts: floating
  unconverted: [seed, counter]
  derivative: none
  samples: [{seed: 12345678901, counter: 3, from: -1, to: 3}]

- op: _normal_(Tensor(a!) self, Scalar seed, Scalar counter, Scalar mean, Scalar std) -> Tensor(a!)
  map: mean + std * Draw(seed, counter, loop.index()).normal(loop.dtype())
  promote: first
  accepts: floating
  unconverted: [seed, counter]
  derivative: none
  samples: [{seed: -7, counter: 1, mean: 1, std: 2}]

- op: _integers_(Tensor(a!) self, Scalar seed, Scalar counter, Scalar low, Scalar count, bool count_is_int32) -> Tensor(a!)
  map: "low + Draw(seed, counter, loop.index()).below(cast(count, count_is_int32 ? int32 : int64))"
  promote: first
  unconverted: [seed, counter, low, count]
  derivative: none
  samples:
    - {seed: 5, counter: 0, low: 2, count: 90, count_is_int32: true}
    - {seed: 5, counter: 0, low: 2, count: 90, count_is_int32: false}

# `threshold` is the probability in units of 2^-24.
- op: _bernoulli_(Tensor(a!) self, Scalar seed, Scalar counter, Scalar threshold) -> Tensor(a!)
  map: Draw(seed, counter, loop.index()).bits(24) < cast(threshold, int32)
  promote: first
  unconverted: [seed, counter, threshold]
  derivative: none
  samples: [{seed: 5, counter: 9, threshold: 7000000}]

- op: uniform_(Tensor(a!) self, float from=0, float to=1, *, Generator? generator=None) -> Tensor(a!)
  composite: compose_uniform
  samples: [{self: [3, 21], from: -2, to: 5}]

- op: normal_(Tensor(a!) self, float mean=0, float std=1, *, Generator? generator=None) -> Tensor(a!)
  composite: compose_normal
  samples: [{self: [3, 21], mean: 1, std: 0.5}]

- op: bernoulli_.float(Tensor(a!) self, float p=0.5, *, Generator? generator=None) -> Tensor(a!)
  composite: compose_bernoulli
  samples: [{self: [3, 21], p: 0.3}]

- op: _trials(Tensor self, Scalar seed, Scalar counter) -> Tensor
  map: |
    require((self >= 0) & (self <= 1), "element {} is no probability", KR_VALUE_ERROR, loop.index());
    return Draw(seed, counter, loop.index()).uniform(self.type()) < self;
  accepts: floating
  unconverted: [seed, counter]
  derivative:
    self: zeros_like(grad)
  fuse_derivative: false
  samples: []

- op: bernoulli(Tensor self, *, Generator? generator=None) -> Tensor
  composite: compose_trials
  variants: [out]
  domain: {self: [0, 1]}
  samples: [{self: [3, 21]}]

- op: multinomial(Tensor self, int num_samples, bool replacement=False, *, Generator? generator=None) -> Tensor
  composite: compose_multinomial
  variants: [out]
  domain: {self: [0.1, 2]}
  samples: [{self: [3, 7], num_samples: 4}, {self: [5], num_samples: 9, replacement: true}]

# Weights of at most 1 can be summed without overflow.
- op: _relative_weights(Tensor self, Tensor largest) -> Tensor
  map: |
    require((self >= 0) & isfinite(self), "a weight is negative, infinite or NaN");
    require(largest != 0, "all the weights of a row are 0");
    return self / largest;
  derivative: none
  samples: []

# Each category waits an exponential time, the shorter the more it weighs. This is 1 / that time.
- op: _race(Tensor self, Scalar seed, Scalar counter) -> Tensor
  map: where(self > 0, self / -log1p(-Draw(seed, counter, loop.index()).uniform(self.type())), 0)
  unconverted: [seed, counter]
  derivative: none
  samples: []

- op: rand(int[] size, *, ScalarType? dtype=None, Device? device=None, Generator? generator=None) -> Tensor
  composite: empty(size, dtype, device).uniform_(0, 1, generator)
  samples: [{size: [2, 3]}]

- op: randn(int[] size, *, ScalarType? dtype=None, Device? device=None, Generator? generator=None) -> Tensor
  composite: empty(size, dtype, device).normal_(0, 1, generator)
  samples: [{size: [2, 3]}]

- op: rand_like(Tensor self, *, ScalarType? dtype=None, Device? device=None, Generator? generator=None) -> Tensor
  composite: empty_like(self, dtype, device).uniform_(0, 1, generator)
  samples: [{self: [2, 3]}]

- op: randn_like(Tensor self, *, ScalarType? dtype=None, Device? device=None, Generator? generator=None) -> Tensor
  composite: empty_like(self, dtype, device).normal_(0, 1, generator)
  samples: [{self: [2, 3]}]

- op: randint.low(int low, int high, int[] size, *, ScalarType? dtype=None, Device? device=None, Generator? generator=None) -> Tensor
  composite: empty(size, dtype.value_or(int64), device).random_(low, high, generator)
  samples: [{low: 3, high: 9, size: [20]}]

- op: randint(int high, int[] size, *, ScalarType? dtype=None, Device? device=None, Generator? generator=None) -> Tensor
  composite: randint(0, high, size, dtype, device, generator)
  samples: [{high: 2, size: [2, 9]}]

- op: randperm(int n, *, ScalarType? dtype=None, Device? device=None, Generator? generator=None) -> Tensor
  composite: compose_randperm
  samples: [{n: 40}]

# For each position, one that is no later.
- op: _partners_(Tensor(a!) self, Scalar seed, Scalar counter, bool count_is_int32) -> Tensor(a!)
  map: "Draw(seed, counter, loop.index()).below(cast(loop.index(), count_is_int32 ? int32 : int64) + 1)"
  promote: first
  unconverted: [seed, counter]
  derivative: none
  samples: []

# 0, 1, 2, ... after each position, from the last, has swapped with its partner.
- op: _shuffle(Tensor partners) -> Tensor
  shape: |
    check_tensor(partners, "partners", partners.numel(), int64);
    lowering.add_output(partners.sizes(), int64);
  composite: compose_shuffle
  derivative: none
  samples: [{partners: {shape: [9], values: [0, 1, 0, 2, 3, 2, 6, 4, 0]}}]

- op: _masked_scale(Tensor self, Tensor mask, Scalar scale) -> Tensor
  map: self * where(mask, scale, 0)
  accepts: inexact
  coefficients: [scale]
  unconverted: [mask]
  fuse_derivative: false
  derivative:
    self: _masked_scale(grad, mask, scale)
  domain: {mask: bool}

- op: dropout(Tensor input, float p, bool train) -> Tensor
  composite: compose_dropout
  samples: [{input: [2, 3], p: 0.5, train: false}, {input: [4, 9], p: 0.25, train: true}, {input: [2, 3], p: 1, train: true}]

- op: native_dropout(Tensor input, float p, bool? train) -> (Tensor, Tensor)
  composite: compose_native_dropout
  samples: [{input: [4, 9], p: 0.25, train: null}, {input: [2, 3], p: 0.5, train: false}]

- op: _squared_error(Tensor self, Tensor target) -> Tensor
  map: square(self - target)
  accepts: floating
  derivative:
    self: 2 * grad * (self - target)
    target: 2 * grad * (target - self)

- op: mse_loss(Tensor self, Tensor target, int reduction=1) -> Tensor
  composite: reduce_loss(_squared_error(self, target), reduction)
  autocast: wide
  samples: &pairs [{self: [2, 3], target: [2, 3]}, {self: [2, 3], target: [3], reduction: 0}, {self: [4], target: [4], reduction: 2}]

- op: l1_loss(Tensor self, Tensor target, int reduction=1) -> Tensor
  composite: reduce_loss((self - target).abs(), reduction)
  autocast: wide
  samples: *pairs

# Logarithms stop at -100, so that a certain and wrong answer costs a finite amount.
- op: _probability_error(Tensor self, Tensor target) -> Tensor
  map: |
    require((self >= 0) & (self <= 1), "an input is outside [0, 1]");
    require((target >= 0) & (target <= 1), "a target is outside [0, 1]");
    return (target - 1) * maximum(log1p(-self), -100) - target * maximum(log(self), -100);
  accepts: floating
  derivative:
    self: grad * (self - target) / clamp_min(self * (1 - self), 1e-12)
    target: grad * log((1 - self) / self)
  samples: []

- op: binary_cross_entropy(Tensor self, Tensor target, Tensor? weight=None, int reduction=1) -> Tensor
  composite: compose_binary_cross_entropy
  autocast: wide
  domain: {self: [0.1, 0.9], target: [0.1, 0.9], weight: [0.5, 2]}
  samples: [{self: [2, 3], target: [2, 3]}, {self: [2, 3], target: [2, 3], weight: [3], reduction: 0}]

- op: _logit_error(Tensor self, Tensor target, Tensor pos_weight) -> Tensor
  map: |
    const Value rest = log1p(exp(-abs(self)));
    return (1 - target) * (maximum(self, 0) + rest) + pos_weight * target * (maximum(-self, 0) + rest);
  accepts: floating
  derivative:
    self: grad * ((1 + (pos_weight - 1) * target) * sigmoid(self) - pos_weight * target)
    target: grad * ((1 - pos_weight) * log_sigmoid(self) - self)
    pos_weight: -grad * target * log_sigmoid(self)
  samples: []

- op: binary_cross_entropy_with_logits(Tensor self, Tensor target, Tensor? weight=None, Tensor? pos_weight=None, int reduction=1) -> Tensor
  composite: compose_binary_cross_entropy_with_logits
  autocast: wide
  domain: {target: [0, 1], weight: [0.5, 2], pos_weight: [0.5, 2]}
  samples: [{self: [2, 3], target: [2, 3]}, {self: [2, 3], target: [2, 3], weight: [3], pos_weight: [3], reduction: 0}]

- op: _class_unless_ignored(Tensor self, int ignore_index) -> Tensor
  map: where(self == ignore_index, 0, self)
  accepts: integral
  derivative: none
  samples: []

# Minus the mean of the elements whose target is not ignored, and how many those are.
- op: _mean_surprise(Tensor self, Tensor target, int ignore_index) -> (Tensor loss, Tensor count)
  reduce: |
    const Value count = loop.sum(where(target == ignore_index, 0, zeros_like(self) + 1));
    return Values{loop.sum(where(target == ignore_index, 0, -self)) / count, count};
  accepts: floating
  unconverted: [target]
  derivative:
    self: _surprise_slope(grad, count.detach(), target, ignore_index)

- op: _surprise_slope(Tensor self, Tensor count, Tensor target, int ignore_index) -> Tensor
  map: where(target == ignore_index, 0, -self / count)
  accepts: floating
  unconverted: [target]
  derivative:
    self: _surprise_slope(grad, count, target, ignore_index)
  samples: []

- op: nll_loss(Tensor self, Tensor target, Tensor? weight=None, int reduction=1, int ignore_index=-100) -> Tensor
  composite: compose_nll_loss
  autocast: wide
  domain: {weight: [0.5, 2]}
  samples:
    - {self: [4, 3], target: {shape: [4], below: 3}}
    - {self: [4, 3], target: {shape: [4], values: [0, 1, 2, 1]}, weight: {shape: [3], constant: true}, ignore_index: 1}
    - {self: [3], target: {shape: [], below: 3}, reduction: 0}

- op: cross_entropy_loss(Tensor self, Tensor target, Tensor? weight=None, int reduction=1, int ignore_index=-100, float label_smoothing=0.0) -> Tensor
  composite: compose_cross_entropy_loss
  autocast: wide
  domain: {weight: [0.5, 2], target: [0, 1]}
  samples:
    - {self: [2, 3, 4], target: {shape: [2, 4], below: 3}}
    - {self: [4, 3], target: {shape: [4], values: [0, 1, 2, 1]}, weight: {shape: [3], constant: true}, ignore_index: 2, label_smoothing: 0.2}
    - {self: [4, 3], target: [4, 3], weight: {shape: [3], constant: true}, label_smoothing: 0.1}

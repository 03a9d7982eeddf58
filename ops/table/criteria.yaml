# `scale` times a cost that is quadratic up to `delta`, and linear beyond.
- op: _huber_error(Tensor self, Tensor target, float delta, float scale) -> Tensor
  map: |
    const Value gap = abs(self - target);
    const Value inner = minimum(gap, delta);
    return scale * inner * (gap - 0.5 * inner);
  accepts: floating
  derivative:
    self: grad * scale * clamp(self - target, -delta, delta)
    target: grad * scale * clamp(target - self, -delta, delta)
  samples: [{delta: 0.75, scale: 2.0}]

- op: huber_loss(Tensor self, Tensor target, int reduction=1, float delta=1.0) -> Tensor
  composite: |
    check(delta > 0, "'delta' must be positive, not {}", delta);
    return reduce_loss(_huber_error(self, target, delta, 1), reduction);
  autocast: wide
  samples: [{self: [2, 3], target: [2, 3]}, {self: [2, 3], target: [3], reduction: 0, delta: 0.5}]

- op: smooth_l1_loss(Tensor self, Tensor target, int reduction=1, float beta=1.0) -> Tensor
  composite: |
    check(beta >= 0, "'beta' must not be negative, but is {}", beta);
    if (beta == 0) return l1_loss(self, target, reduction);
    return reduce_loss(_huber_error(self, target, beta, 1 / beta), reduction);
  autocast: wide
  samples: [{self: [2, 3], target: [2, 3], beta: 0.5}, {self: [4], target: [4], reduction: 2, beta: 0.0}]

- op: _margin_error(Tensor self, Tensor target) -> Tensor
  map: |
    const Value margin = self * target;
    return maximum(-margin, 0) + log1p(exp(-abs(margin)));
  accepts: floating
  derivative:
    self: -grad * target * sigmoid(-self * target)
    target: -grad * self * sigmoid(-self * target)
  samples: []

- op: soft_margin_loss(Tensor self, Tensor target, int reduction=1) -> Tensor
  composite: reduce_loss(_margin_error(self, target), reduction)
  autocast: wide
  samples: [{self: [2, 3], target: [2, 3]}, {self: [2, 3], target: [3], reduction: 0}]

# Passes on [batch, ...] labels that are from `lowest` on and below `classes`.
- op: _checked_labels(Tensor self, int lowest, int classes) -> Tensor
  map: |
    require((self >= lowest) & (self < classes), "a target of batch element {} is no class", KR_INDEX_ERROR, loop.index(0));
    return self;
  accepts: integral
  derivative: none
  samples: []

# By how much each score is above `bar`, or its square. The class in `label` does not count.
- op: _excess(Tensor self, Tensor bar, Tensor classes, Tensor label, bool is_squared) -> Tensor
  map: |
    const Value excess = where((classes != label) & (self > bar), self - bar, 0);
    return is_squared ? excess * excess : excess;
  accepts: floating
  unconverted: [classes, label]
  derivative:
    self: "where((classes != label) & (self > bar), is_squared ? 2 * grad * (self - bar) : grad, 0)"
    bar: "where((classes != label) & (self > bar), is_squared ? 2 * grad * (bar - self) : -grad, 0)"
  samples: []

- op: multi_margin_loss(Tensor self, Tensor target, Scalar p=1, Scalar margin=1, Tensor? weight=None, int reduction=1) -> Tensor
  composite: compose_multi_margin_loss
  autocast: wide
  domain: {weight: [0.5, 2]}
  samples:
    - {self: [3, 4], target: {shape: [3], below: 4}, margin: 0.71}
    - {self: [3, 4], target: {shape: [3], below: 4}, p: 2, margin: 0.71, weight: [4], reduction: 0}

# Over the pairs of a label and another class in each row: the sum of their hinges, and its slopes.
- op: _label_hinges(Tensor self, Tensor labels) -> (Tensor total, Tensor slopes)
  shape: shape_of_label_hinges
  composite: compose_label_hinges
  derivative:
    self: grad.unsqueeze(1) * slopes.detach()

- op: _hinge_sums(Tensor self, Tensor bar, int[] dim) -> (Tensor total, Tensor count)
  reduce: Values{loop.sum(where(self > bar, self - bar, 0)), loop.sum(where(self > bar, 1, 0))}
  accepts: floating
  derivative: none

- op: multilabel_margin_loss(Tensor self, Tensor target, int reduction=1) -> Tensor
  composite: compose_multilabel_margin_loss
  autocast: wide
  samples:
    - {self: [3, 4], target: {shape: [3, 4], values: [3, 0, -1, 1, -1, 2, 2, 0, 1, 1, 2, 0]}, reduction: 0}
    - {self: [3], target: {shape: [3], values: [1, -1, 0]}}

- op: nll_loss2d(Tensor self, Tensor target, Tensor? weight=None, int reduction=1, int ignore_index=-100) -> Tensor
  composite: |
    check(self.dim() == 4, "takes a batch of images, not the shape {}", self.sizes());
    return compose_nll_loss(self, target, weight, reduction, ignore_index);
  autocast: wide
  domain: {weight: [0.5, 2]}
  samples: [{self: [2, 3, 2, 2], target: {shape: [2, 2, 2], below: 3}, weight: {shape: [3], constant: true}, reduction: 2, ignore_index: 1}]

# Passes on one length per batch element, if none is negative or above `limit`.
- op: _checked_lengths(Tensor self, Scalar limit, bool of_targets) -> Tensor
  map: |
    const char* message = of_targets ? "the target length of batch element {} is out of range" : "the input length of batch element {} is out of range";
    require((self >= 0) & (self <= limit), message, KR_VALUE_ERROR, loop.index());
    return self;
  accepts: integral
  derivative: none
  samples: []

# The logarithm of the sum of three probabilities that are given as logarithms.
- op: _log_sum(Tensor self, Tensor second, Tensor third) -> Tensor
  map: |
    const Value most = maximum(self, maximum(second, third));
    return most + log(exp(self - most) + exp(second - most) + exp(third - most));
  accepts: floating
  derivative:
    self: where(result > kImpossible / 2, grad * exp(self - result), 0)
    second: where(result > kImpossible / 2, grad * exp(second - result), 0)
    third: where(result > kImpossible / 2, grad * exp(third - result), 0)
  samples: []

# Each batch element's negative log-likelihood, for [steps, batch, classes] and [batch, labels].
- op: _ctc_forward(Tensor log_probs, Tensor labels, Tensor input_lengths, Tensor label_lengths, int blank) -> Tensor
  shape: shape_of_ctc
  composite: compose_ctc
  derivative:
    log_probs: _ctc_backward(grad, log_probs, labels, input_lengths, label_lengths, blank)
  domain: {log_probs: [-3, 0]}
  samples:
    - {log_probs: [5, 3, 3], labels: {shape: [3, 2], values: [2, 2, 0, 2, 0, 0]}, input_lengths: {shape: [3], values: [5, 3, 4]}, label_lengths: {shape: [3], values: [2, 2, 0]}, blank: 1}

- op: _ctc_backward(Tensor grad_output, Tensor log_probs, Tensor labels, Tensor input_lengths, Tensor label_lengths, int blank) -> Tensor
  shape: shape_of_ctc_backward
  composite: compose_ctc_backward

# Passes `self` on. ATen's gradient also has the probabilities in it, which log_softmax takes out again.
- op: _with_ctc_convention(Tensor self, Tensor log_probs, Tensor input_lengths) -> Tensor
  composite: self.clone()
  derivative:
    self: grad
    log_probs: |
      const Tensor steps = arange(log_probs.size(0), int64, grad.device()).unsqueeze(1);
      return where((steps < input_lengths).unsqueeze(2), log_probs, -kInfinity).exp() * grad.unsqueeze(1);

- op: ctc_loss.Tensor(Tensor log_probs, Tensor targets, Tensor input_lengths, Tensor target_lengths, int blank=0, int reduction=1, bool zero_infinity=False) -> Tensor
  composite: compose_ctc_loss
  autocast: wide
  domain: {log_probs: [-3, 0]}
  samples:
    - {log_probs: {shape: [4, 2, 3], constant: true}, targets: {shape: [2, 3], values: [1, 1, 1, 2, 1, 7]}, input_lengths: {shape: [2], values: [4, 3]}, target_lengths: {shape: [2], values: [3, 2]}, zero_infinity: true}

- op: ctc_loss.IntList(Tensor log_probs, Tensor targets, int[] input_lengths, int[] target_lengths, int blank=0, int reduction=1, bool zero_infinity=False) -> Tensor
  composite: compose_ctc_loss(log_probs, targets, as_vector(input_lengths), as_vector(target_lengths), blank, reduction, zero_infinity)
  autocast: wide
  domain: {log_probs: [-3, 0]}
  samples:
    - {log_probs: {shape: [4, 2, 3], constant: true}, targets: {shape: [3], values: [1, 2, 1]}, input_lengths: [4, 3], target_lengths: [1, 2], reduction: 0}

# The p-norms of the differences of [..., rows, 1, length] and [..., 1, rows, length].
- op: _distance(Tensor self, Tensor other, float p, int[] dim=-1, bool keepdim=True) -> Tensor
  reduce: |
    const Value gap = p == 2 ? self - other : abs(self - other);
    if (p == 0 || loop.count() == 0) return loop.sum(where(gap > 0, 1, gap));
    if (p == kInfinity) return loop.max(gap);
    return pow(loop.sum(pow(gap, p)), 1 / p);
  accepts: floating
  derivative:
    self: _distance_pull(self, other, result, grad, p, -2)
    other: _distance_pull(other, self, result, grad, p, -3)

# The sum over `dim` of `weight` times the slope of `distance` by `self`.
- op: _distance_pull(Tensor self, Tensor other, Tensor distance, Tensor weight, float p, int[] dim, bool keepdim=True) -> Tensor
  reduce: |
    const Value gap = self - other;
    if (p == 0) return loop.sum(zeros_like(gap));
    if (p == 1 || p == kInfinity) {
      const Value pull = where(gap > 0, weight, where(gap < 0, -weight, 0));
      return loop.sum(p == 1 ? pull : where(abs(gap) == distance, pull, 0));
    }
    return loop.sum(weight * _power_of_magnitude(gap * where(distance == 0, 0, 1 / distance), p - 1, true));
  accepts: floating
  derivative:
    self, other, distance, weight: distance_pull_gradients(grad, self - other, distance, weight, p)

# With the sign of `self` if it `is_odd`. At 0, where it may have no value, it counts as 0.
- op: _power_of_magnitude(Tensor self, float p, bool is_odd) -> Tensor
  map: |
    if (p == (is_odd ? 1 : 0)) return pow(self, p);
    const Value power = pow(abs(self), p);
    return where(self == 0, 0, is_odd ? where(self < 0, -power, power) : power);
  accepts: floating
  derivative:
    self: grad * p * _power_of_magnitude(self, p - 1, !is_odd)
  samples: []

# 0 where rounding has made the square negative, and with no slope there.
- op: _root_of_square(Tensor self) -> Tensor
  map: sqrt(maximum(self, 0))
  accepts: floating
  derivative:
    self: where(result == 0, 0, grad / (2 * where(result == 0, 1, result)))
  samples: []

- op: _cdist_forward(Tensor x1, Tensor x2, float p, int? compute_mode) -> Tensor
  composite: compose_cdist
  samples:
    - {x1: [2, 3, 19], x2: [1, 4, 19], p: 1.0, compute_mode: null}
    - {x1: [3, 4], x2: [2, 2, 4], p: 2.0, compute_mode: 1}
    - {x1: [3, 4], x2: [2, 4], p: 2.5, compute_mode: 2}
    - {x1: [3, 4], x2: [2, 4], p: .inf, compute_mode: 2}

- op: cdist(Tensor x1, Tensor x2, float p=2.0, int? compute_mode=None) -> Tensor
  composite: _cdist_forward(x1, x2, p, compute_mode)
  autocast: wide
  samples: [{x1: [3, 4], x2: [2, 4]}]

# The place of two rows in the list of all pairs. That of a row with itself is after the last.
- op: _pair_number(Tensor self, Tensor other, int rows) -> Tensor
  map: |
    check(rows >= 0 && rows <= INT32_MAX, "{} rows are out of range", rows);
    const Value first = minimum(self, other);
    return where(self == other, rows * (rows - 1) / 2, ((2 * rows - 3 - first) * first >> 1) + maximum(self, other) - 1);
  accepts: integral
  derivative: none
  samples: []

- op: _pairwise_distance(Tensor self, float p) -> Tensor
  shape: shape_of_pairwise_distance
  composite: compose_pairwise_distance
  derivative:
    self: _pairwise_distance_backward(grad, self, result, p)

- op: _pairwise_distance_backward(Tensor grad_output, Tensor self, Tensor distances, float p) -> Tensor
  shape: shape_of_pairwise_distance_backward
  composite: compose_pairwise_distance_backward

- op: _pdist_forward(Tensor self, float p=2.0) -> Tensor
  composite: _pairwise_distance(widen(self), p).to(self.dtype())
  samples: [{self: [4, 3]}, {self: [3, 5], p: 3.0}, {self: [70, 2]}, {self: [19, 5], p: .inf}]

- op: pdist(Tensor self, float p=2.0) -> Tensor
  composite: _pdist_forward(self, p)
  autocast: wide
  samples: [{self: [4, 3], p: 1.0}]

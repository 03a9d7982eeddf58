# Scans and reductions that are built on those of reduction.yaml.
- op: _running_extreme(Tensor self, int dim, bool largest) -> Tensor
  lower: "lower_scan(lowering, self, dim, largest ? KR_COMBINE_MAX : KR_COMBINE_MIN)"
  derivative: none
  samples: [{self: [3, 37], dim: 1, largest: true}, {self: [9, 2], dim: 0, largest: false}]

- op: cummax(Tensor self, int dim) -> (Tensor values, Tensor indices)
  shape: shape_of_running_extreme
  composite: running_extreme(self, dim, true)
  variants: [out]
  derivative:
    self: zeros_like(grad).scatter_add_(dim, indices, grad)
  samples: &lines [{self: [3, 4, 2], dim: 1}, {self: [2, 70], dim: -1}, {self: [], dim: 0}, {self: [0, 2], dim: 0}]

- op: cummin(Tensor self, int dim) -> (Tensor values, Tensor indices)
  shape: shape_of_running_extreme
  composite: running_extreme(self, dim, false)
  variants: [out]
  derivative:
    self: zeros_like(grad).scatter_add_(dim, indices, grad)
  samples: *lines

# Each result is its term plus a link times the result before it, or after it in reverse. There is
# one link between each two neighbours.
- op: _recurrence(Tensor terms, Tensor links, int dim, bool reverse) -> Tensor
  shape: shape_of_recurrence
  composite: compose_recurrence
  derivative:
    terms: _recurrence(grad, links, dim, !reverse)
    links: |
      const int64_t count = links.size(dim);
      const Tensor pull = _recurrence(grad, links, dim, !reverse);
      return pull.narrow(dim, reverse ? 0 : 1, count) * result.narrow(dim, reverse ? 1 : 0, count);
  domain: {links: [-1, 1]}
  samples:
    - {terms: [11, 37], links: [11, 36], dim: 1, reverse: false}
    - {terms: [2, 9], links: [2, 8], dim: 1, reverse: true}
    - {terms: [2, 5, 3], links: [2, 4, 3], dim: 1, reverse: true}

- op: logcumsumexp(Tensor self, int dim) -> Tensor
  composite: "self.is_complex() ? complex_logcumsumexp(self, dim) : _logcumsumexp(self, dim)"
  autocast: wide
  variants: [out]
  samples: *lines

- op: _logcumsumexp(Tensor self, int dim) -> Tensor
  composite: compose_logcumsumexp
  derivative:
    self: logcumsumexp_gradient(grad, self, result, dim, backward.is_recorded())

- op: _relative_exp(Tensor self, Tensor base) -> Tensor
  map: exp(_gap(self, base))
  accepts: inexact
  derivative:
    self: grad * result
    base: -grad * result

- op: nansum(Tensor self, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  composite: |
    if (!self.is_inexact()) return self.sum(dim, keepdim, dtype);
    if (dtype && (!is_floating(*dtype) || self.is_complex())) return self.masked_fill(self.isnan(), 0).sum(dim, keepdim, dtype);
    return _nansum(self, dim, keepdim, dtype);
  autocast: wide
  variants: [out]
  samples: [{self: [2, 3, 4], dim: [0, -1]}, {self: [3, 67], dim: [1], keepdim: true}, {self: [2, 0]}]

- op: _nansum(Tensor self, int[] dim, bool keepdim, ScalarType? dtype) -> Tensor
  reduce: loop.sum(where(isnan(self), 0, self))
  derivative:
    self: _unless_nan(spread(grad, self.sizes(), dim, keepdim), self)

- op: _unless_nan(Tensor self, Tensor other) -> Tensor
  map: where(isnan(other), 0, self)
  promote: first
  unconverted: [other]
  fuse_derivative: false
  derivative:
    self: _unless_nan(grad, other)
  samples: []

- op: std_mean.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> (Tensor, Tensor)
  composite: |
    const auto [variance, mean] = wide_moments(self, dim, correction, keepdim);
    return Pair(_root_of_variance(variance).to(real_dtype(self.dtype())), mean.to(self.dtype()));
  samples: [{self: [3, 4]}, {self: [3, 4, 2], dim: [0, 2], correction: 0, keepdim: true}]

- op: segment_reduce(Tensor data, str reduce, *, Tensor? lengths=None, Tensor? indices=None, Tensor? offsets=None, int axis=0, bool unsafe=False, Scalar? initial=None) -> Tensor
  composite: compose_segment_reduce
  variants: [out]
  samples:
    - {data: [6, 3], reduce: sum, lengths: {shape: [4], values: [2, 0, 3, 1]}}
    - {data: [2, 5], reduce: mean, offsets: {shape: [2, 3], values: [0, 2, 5, 1, 1, 4]}, axis: 1, initial: 2}
    - {data: {shape: [7], contiguous: true}, reduce: max, offsets: {shape: [3], values: [0, 4, 7]}}
    - {data: [5, 2], reduce: prod, lengths: {shape: [2], values: [2, 3]}, initial: 0.5}

# The last dimension of `bounds` is the one that is cut. It holds each start and then the last end.
- op: _join_segments(Tensor data, Tensor bounds, str reduce) -> Tensor
  shape: shape_of_joined_segments
  composite: compose_join_segments
  derivative:
    data: segment_gradient(grad, data, bounds, reduce, result, backward.is_recorded())
  samples: [{data: {shape: [2, 50], contiguous: true}, bounds: {shape: [2, 3], values: [0, 45, 50, 3, 9, 11]}, reduce: amin}]

# The same for "sum", whose gradient needs no values, and its transpose.
- op: _sum_segments(Tensor data, Tensor bounds) -> Tensor
  composite: _join_segments(data, bounds, "sum")
  terms: [data]
  derivative:
    data: _spread_segments(grad, bounds, data.sizes()[bounds.dim() - 1])

- op: _spread_segments(Tensor totals, Tensor bounds, int size) -> Tensor
  shape: shape_of_spread_segments
  composite: compose_spread_segments
  terms: [totals]
  derivative:
    totals: _sum_segments(grad, bounds)
  samples: [{totals: [3, 2], bounds: {shape: [4], values: [1, 3, 3, 6]}, size: 8}]

- op: _segment_lengths(Tensor starts, Tensor ends, int size) -> Tensor
  map: |
    require(starts <= ends, "segment {} has a negative length", KR_VALUE_ERROR, loop.index());
    require((starts >= 0) & (ends <= size), "segment {} reaches beyond the data", KR_VALUE_ERROR, loop.index());
    return ends - starts;
  derivative: none
  samples: []

- op: _check_segments_cover(Tensor totals, int size) -> Tensor
  map: |
    require(totals == size, "the lengths of row {} do not add up to the size of the data", KR_VALUE_ERROR, loop.index());
    return totals;
  derivative: none
  samples: []

# Order statistics, and distinct elements.

# Every sort is stable. In C++ `stable` could be mistaken for `dim`.
- op: sort.stable(Tensor self, *, bool? stable, int dim=-1, bool descending=False) -> (Tensor values, Tensor indices)
  composite: self.sort(dim, descending)
  by_name_only: true
  variants: [out]
  out_overload: values_stable
  samples: [{self: [4, 3], stable: true, dim: 0, descending: true}]

# For each line along `dim`, the position of the element that sorting would put at its rank.
- op: _position_of_rank(Tensor self, Tensor ranks, int dim) -> Tensor
  shape: shape_of_position_of_rank
  composite: self.argsort(dim).gather(dim, ranks)
  derivative: none
  samples:
    - {self: [3, 370], ranks: {shape: [3, 1], below: 370}, dim: 1}
    - {self: [9, 2], ranks: {shape: [1, 2], below: 9}, dim: 0}

- op: kthvalue(Tensor self, int k, int dim=-1, bool keepdim=False) -> (Tensor values, Tensor indices)
  composite: compose_kthvalue
  variants: [out]
  out_overload: values
  samples: [{self: [3, 40], k: 7}, {self: [4, 2], k: 4, dim: 0, keepdim: true}, {self: [], k: 1}]

# NaN sorts last, so the first of them has the rank that is the count of the other elements.
- op: _median_rank(Tensor self, int[] dim, bool keepdim, bool skips_nan) -> Tensor
  reduce: |
    const DType counter = loop.count() <= INT32_MAX ? int32 : int64;
    const Value numbers = loop.sum(cast(self == self, counter));
    const Value middle = (where(numbers == 0, loop.count(), numbers) - 1) >> 1;
    return skips_nan ? middle : where(numbers == loop.count(), middle, numbers);
  result: int64
  derivative: none

- op: median.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  composite: median_along(self, dim, keepdim, false)
  variants: [out]
  out_overload: dim_values
  samples: &lines [{self: [3, 40], dim: 1}, {self: [5, 2], dim: 0, keepdim: true}, {self: [], dim: 0}, {self: [0, 2], dim: 1}]

- op: nanmedian.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  composite: median_along(self, dim, keepdim, true)
  variants: [out]
  out_overload: dim_values
  samples: *lines

- op: median(Tensor self) -> Tensor
  composite: median_of_all(self, false)
  variants: [out]
  derivative:
    self: share_among(grad, _is_same(self, result), {}, true)
  samples: &wholes [{self: [3, 14]}, {self: []}]

- op: nanmedian(Tensor self) -> Tensor
  composite: median_of_all(self, true)
  variants: [out]
  derivative:
    self: share_among(grad, _is_same(self, result), {}, true)
  samples: *wholes

- op: _is_same(Tensor self, Tensor other) -> Tensor
  map: (self == other) | (isnan(self) & isnan(other))
  result: bool
  derivative: none

- op: mode(Tensor self, int dim=-1, bool keepdim=False) -> (Tensor values, Tensor indices)
  composite: compose_mode
  variants: [out]
  out_overload: values
  samples: *lines

- op: _unique2(Tensor self, bool sorted=True, bool return_inverse=False, bool return_counts=False) -> (Tensor, Tensor, Tensor)
  composite: unique_elements(self, true, return_inverse, return_counts)
  samples: [{self: [3, 14], return_inverse: true, return_counts: true}, {self: []}, {self: [2, 0], return_inverse: true}]

- op: unique_dim(Tensor self, int dim, bool sorted=True, bool return_inverse=False, bool return_counts=False) -> (Tensor, Tensor, Tensor)
  composite: unique_slices(self, dim, true)
  samples: [{self: [2, 14], dim: 1}, {self: {shape: [30, 2, 2], below: 2}, dim: 0}, {self: [0, 2], dim: 0}]

- op: unique_consecutive(Tensor self, bool return_inverse=False, bool return_counts=False, int? dim=None) -> (Tensor, Tensor, Tensor)
  composite: |
    if (dim && (*dim != 0 || self.dim() != 1)) return unique_slices(self, *dim, false);
    return unique_elements(self, false, return_inverse, return_counts);
  samples:
    - {self: [3, 14], return_inverse: true, return_counts: true}
    - {self: {shape: [2, 30], below: 2}, dim: -1}

# True where an element is the first in the last dimension, or differs from the one before it.
- op: _run_starts(Tensor lines) -> Tensor
  composite: compose_run_starts
  derivative: none

- op: _count_differences(Tensor self, Tensor other) -> Tensor
  reduce: "loop.sum(cast(self != other, loop.count() <= INT32_MAX ? int32 : int64))"
  result: int64
  derivative: none

# Of a vector's `count` runs of equal elements: their first elements, the run of each element, and
# their lengths. A result that is not asked for is one unset element, as no kernel takes an empty one.
- op: _runs(Tensor line, int count, bool with_numbers, bool with_lengths) -> (Tensor values, Tensor numbers, Tensor lengths)
  shape: shape_of_runs
  composite: compose_runs
  derivative:
    line: grad.new_zeros(line.sizes()).masked_scatter(_run_starts(line), grad)

# The positions of a matrix's rows in a dictionary's order. Equal rows keep theirs.
- op: _row_order(Tensor rows) -> Tensor
  shape: |
    check(rows.dim() == 2, "the shape {} is no matrix", rows.sizes());
    lowering.add_output(rows.size(0), int64);
  composite: compose_row_order
  derivative: none
  samples: [{rows: [37, 2]}, {rows: {shape: [40, 5], below: 2}}]

# Elements chosen by index tensors, by masks, and by their values.
- op: index.Tensor(Tensor self, Tensor?[] indices) -> Tensor
  composite: compose_index
  variants: [out]
  samples:
    - {self: [4, 3], indices: [{shape: [2, 3], below: 4}]}
    - {self: [3, 2, 4], indices: [{shape: [2, 1], values: [-3, 2]}, {shape: [3], below: 2}]}
    - {self: [3, 4, 2], indices: [{shape: [3, 4], dtype: bool}]}
  bench: {self: [1024, 1024], indices: [{shape: [1024, 1], below: 1024}, {shape: [1024], below: 1024}]}

- op: index_put_(Tensor(a!) self, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor(a!)
  composite: compose_index_put
  samples: &puts
    - {self: [4, 3], indices: [{shape: [2], values: [-1, 1]}], values: [3]}
    - {self: [3, 2, 2], indices: [{shape: [7], below: 3}, {shape: [7], below: 2}], values: [7, 2], accumulate: true}
    - {self: [3, 4], indices: [{shape: [3], dtype: bool}], values: []}

- op: index_put(Tensor self, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor
  composite: self.clone().index_put_(indices, values, accumulate)
  variants: [out]
  samples: *puts

# The same two, once masks have become positions and `dims` says where each index applies.
- op: _index(Tensor self, Tensor[] indices, int[] dims) -> Tensor
  composite: gather_items
  terms: [self]
  derivative:
    self: _index_put_(grad.new_zeros(self.sizes()), indices, dims, grad, true)
  samples:
    - {self: [3, 2, 4], indices: [{shape: [5], below: 3}, {shape: [2, 1], below: 4}], dims: [0, 2]}
    - {self: [2, 3, 2], indices: [{shape: [2, 2], below: 3}], dims: [1]}

- op: _index_put_(Tensor(a!) self, Tensor[] indices, int[] dims, Tensor values, bool accumulate) -> Tensor(a!)
  composite: scatter_items
  terms: [self, values]
  derivative:
    self: "accumulate ? grad : _index_put_(grad.clone(), indices, dims, grad.new_zeros({}), false)"
    values: _index(grad, indices, dims)
  samples:
    - {self: [3, 2, 4], indices: [{shape: [2], values: [2, 0]}, {shape: [], below: 4}], dims: [0, 2], values: [2, 1], accumulate: false}

- op: _add_item_offsets(Tensor? offsets, Tensor index, int size, Scalar stride) -> Tensor
  map: |
    const Value offset = checked_position(index, size) * stride;
    return offsets ? *offsets + offset : offset;
  promote: accumulate
  accepts: integral
  derivative: none
  samples: []

- op: masked_select(Tensor self, Tensor mask) -> Tensor
  composite: compose_masked_select
  variants: [out]
  samples: [{self: [3, 1], mask: {shape: [3, 4], dtype: bool}}]

- op: masked_scatter(Tensor self, Tensor mask, Tensor source) -> Tensor
  composite: compose_masked_scatter
  variants: [in_place, out]
  samples:
    - {self: [3, 4], mask: {shape: [4], dtype: bool}, source: [2, 7]}
    - {self: [], mask: {shape: [], dtype: bool}, source: [1]}

# `counts` is a mask's running sum.
- op: _latest_taken(Tensor counts, Scalar available) -> Tensor
  map: |
    require(counts <= available, "the mask selects more elements than the source has");
    return maximum(counts - 1, 0);
  derivative: none
  samples: []

- op: nonzero(Tensor self) -> Tensor
  composite: |
    const Tensor mask = self.to(bool_);
    return mask.nonzero_static(mask.sum().item<int64_t>());
  variants: [out]
  samples: [{self: [3, 2, 5]}, {self: []}, {self: [2, 0]}]

- op: nonzero_static(Tensor self, *, int size, int fill_value=-1) -> Tensor
  shape: lowering.add_output({size, self.dim()}, int64)
  composite: compose_nonzero
  derivative: none
  samples:
    - {self: {shape: [3, 70], dtype: bool}, size: 150, fill_value: -7}
    - {self: [4, 3], size: 2}
    - {self: [0], size: 2}

- op: searchsorted.Tensor(Tensor sorted_sequence, Tensor self, *, bool out_int32=False, bool right=False, str? side=None, Tensor? sorter=None) -> Tensor
  composite: compose_searchsorted
  variants: [out]
  samples:
    - {sorted_sequence: {shape: [5], values: [-1, 0, 0, 1, 4]}, self: [3, 7]}
    - {sorted_sequence: {shape: [2, 2], values: [1, 0, 0, 1]}, self: [2, 9], side: right, out_int32: true, sorter: {shape: [2, 2], values: [1, 0, 0, 1]}}

# For each of `values`, how many in the same row of `sorted` go before it.
- op: _search_rows(Tensor sorted, Tensor values, bool right) -> Tensor
  shape: shape_of_search
  composite: compose_search
  derivative: none
  samples: [{sorted: [3, 1], values: [3, 37], right: true}]

# The order of `sort`, in which NaN is last.
- op: _sorts_before(Tensor self, Tensor other) -> Tensor
  map: (self < other) | (isnan(other) & ~isnan(self))
  result: bool
  derivative: none

- op: gather(Tensor self, int dim, Tensor index, *, bool sparse_grad=False) -> Tensor
  lower: lower_gather(lowering, self, dim, index)
  composite: self.gather(dim, index.to(int64))
  terms: [self]
  derivative:
    self: grad.new_zeros(self.sizes()).scatter_add_(dim, index, grad)
  samples:
    - {self: [3, 4], dim: 1, index: {shape: [2, 6], below: 4}}
    - {self: [5, 2, 3], dim: 0, index: {shape: [4, 2, 3], below: 5}}
    - {self: [], dim: 0, index: {shape: [], below: 1}}

- op: scatter_.src(Tensor(a!) self, int dim, Tensor index, Tensor src) -> Tensor(a!)
  lower: lower_scatter(lowering, self, dim, index, src, KR_COMBINE_REPLACE)
  composite: self.scatter_(dim, index.to(int64), src)
  terms: [self, src]
  derivative:
    self: grad.scatter(dim, index, 0)
    src: scatter_source_gradient(grad, dim, index, src.sizes())
  samples: &distinct_places
    - {self: [3, 4], dim: 1, index: {shape: [2, 2], values: [3, 0, 1, 3]}, src: [3, 3]}

- op: scatter.src(Tensor self, int dim, Tensor index, Tensor src) -> Tensor
  composite: _contiguous_copy(self).scatter_(dim, index, src)
  variants: [out]
  samples: *distinct_places

- op: scatter_.value(Tensor(a!) self, int dim, Tensor index, Scalar value) -> Tensor(a!)
  composite: self.scatter_(dim, index, full({}, value, self.dtype(), self.device()).expand(index.sizes()))
  samples: &one_value [{self: [4, 2], dim: 0, index: {shape: [3, 2], below: 4}, value: 7}]

- op: scatter.value(Tensor self, int dim, Tensor index, Scalar value) -> Tensor
  composite: _contiguous_copy(self).scatter_(dim, index, value)
  variants: [out]
  samples: *one_value

- op: scatter_add_(Tensor(a!) self, int dim, Tensor index, Tensor src) -> Tensor(a!)
  lower: lower_scatter(lowering, self, dim, index, src, KR_COMBINE_SUM)
  composite: self.scatter_add_(dim, index.to(int64), src)
  terms: [self, src]
  derivative:
    self: grad
    src: scatter_source_gradient(grad, dim, index, src.sizes())
  samples: &colliding_places
    - {self: [3, 4], dim: 0, index: {shape: [7, 4], below: 3}, src: [7, 4]}
    - {self: [2, 3], dim: -1, index: {shape: [1, 5], below: 3}, src: [2, 6]}

- op: scatter_add(Tensor self, int dim, Tensor index, Tensor src) -> Tensor
  composite: _contiguous_copy(self).scatter_add_(dim, index, src)
  variants: [out]
  samples: *colliding_places

- op: _scatter_combine_(Tensor(a!) self, int dim, Tensor index, Tensor src, str reduce) -> Tensor(a!)
  lower: lower_scatter_combine
  composite: _scatter_combine_(self, dim, index.to(int64), src, reduce)
  derivative:
    self, src: scatter_combine_gradients(grad, self, dim, index, src, reduce, result)

- op: scatter_reduce_.two(Tensor(a!) self, int dim, Tensor index, Tensor src, str reduce, *, bool include_self=True) -> Tensor(a!)
  composite: compose_scatter_reduce
  samples: &reductions
    - {self: [3, 2], dim: 0, index: {shape: [4, 2], below: 3}, src: [4, 2], reduce: mean, include_self: false}
    - {self: [2, 3], dim: 1, index: {shape: [2, 3], below: 3}, src: [3, 4], reduce: prod}
    - {self: [4], dim: 0, index: {shape: [7], below: 4}, src: {shape: [7], contiguous: true}, reduce: amax}
    - {self: [4], dim: 0, index: {shape: [5], below: 4}, src: {shape: [6], contiguous: true}, reduce: amin, include_self: false}

- op: scatter_reduce.two(Tensor self, int dim, Tensor index, Tensor src, str reduce, *, bool include_self=True) -> Tensor
  composite: _contiguous_copy(self).scatter_reduce_(dim, index, src, reduce, include_self)
  variants: [out]
  samples: *reductions

- op: select_scatter(Tensor self, Tensor src, int dim, int index) -> Tensor
  composite: compose_select_scatter
  variants: [out]
  terms: [self, src]
  derivative:
    self: grad.select_scatter(grad.new_zeros({}).expand(src.sizes()), dim, index)
    src: grad.select(dim, index)
  samples: [{self: [2, 3, 2], src: [2, 2], dim: 1, index: -1}]

- op: slice_scatter(Tensor self, Tensor src, int dim=0, int? start=None, int? end=None, int step=1) -> Tensor
  composite: compose_slice_scatter
  variants: [out]
  terms: [self, src]
  derivative:
    self: grad.slice_scatter(grad.new_zeros({}).expand(src.sizes()), dim, start, end, step)
    src: grad.slice(dim, start, end, step)
  samples: [{self: [2, 7], src: [2, 3], dim: 1, start: 1, step: 2}]

- op: index_select(Tensor self, int dim, Tensor index) -> Tensor
  composite: self.gather(dim, index_along(self, dim, index))
  variants: [out]
  samples:
    - {self: [4, 19], dim: 0, index: {shape: [6], below: 4}}
    - {self: [2, 3, 2], dim: 1, index: {shape: [], below: 3}}
    - {self: [2, 3], dim: 1, index: {shape: [0], below: 3}}
  bench: {self: [4096, 256], dim: 0, index: {shape: [4096], below: 4096}}

- op: index_add_(Tensor(a!) self, int dim, Tensor index, Tensor source, *, Scalar alpha=1) -> Tensor(a!)
  composite: compose_index_add
  samples: &rows [{self: [3, 4], dim: 0, index: {shape: [5], below: 3}, source: [5, 4], alpha: 2}]

- op: index_add(Tensor self, int dim, Tensor index, Tensor source, *, Scalar alpha=1) -> Tensor
  composite: _contiguous_copy(self).index_add_(dim, index, source, alpha)
  variants: [out]
  samples: *rows
  bench: {self: [4096, 256], dim: 0, index: {shape: [4096], below: 4096}, source: [4096, 256]}

- op: index_copy_(Tensor(a!) self, int dim, Tensor index, Tensor source) -> Tensor(a!)
  composite: compose_index_copy
  samples: &distinct_rows
    - {self: [2, 4], dim: 1, index: {shape: [3], values: [3, 0, 1]}, source: [2, 3]}
    - {self: [], dim: 0, index: {shape: [1], below: 1}, source: [1]}

- op: index_copy(Tensor self, int dim, Tensor index, Tensor source) -> Tensor
  composite: _contiguous_copy(self).index_copy_(dim, index, source)
  variants: [out]
  samples: *distinct_rows

- op: one_hot(Tensor self, int num_classes=-1) -> Tensor
  composite: compose_one_hot
  samples: [{self: {shape: [2, 3], below: 4}, num_classes: 5}, {self: {shape: [4], below: 3}}]

- op: flip(Tensor self, int[] dims) -> Tensor
  shape: shape_of_flip
  composite: compose_flip
  variants: [out]
  terms: [self]
  derivative:
    self: grad.flip(dims)
  samples: [{self: [2, 3, 4], dims: [0, -1]}, {self: [3, 37], dims: [1]}, {self: [], dims: [0]}]

- op: roll(Tensor self, int[1] shifts, int[1] dims=[]) -> Tensor
  composite: compose_roll
  variants: [out]
  samples: [{self: [3, 4], shifts: [-1, 6], dims: [0, -1]}, {self: [2, 3], shifts: [2]}]

- op: repeat(Tensor self, int[] repeats) -> Tensor
  composite: compose_repeat
  variants: [out]
  samples: [{self: [2, 3], repeats: [2, 1, 3]}, {self: [], repeats: [0]}]

- op: repeat_interleave.self_int(Tensor self, int repeats, int? dim=None, *, int? output_size=None) -> Tensor
  composite: compose_repeat_interleave
  samples: [{self: [2, 3], repeats: 2}, {self: [2, 3], repeats: 3, dim: 0, output_size: 6}]

- op: cat(Tensor[] tensors, int dim=0) -> Tensor
  composite: compose_cat
  variants: [out]
  terms: [tensors]
  derivative:
    tensors: cat_gradient(grad, shape_of(tensors), dim)
  samples: [{tensors: [[2, 3], [2, 0], [0], [2, 2]], dim: -1}, {tensors: [[1, 2]]}]

- op: stack(Tensor[] tensors, int dim=0) -> Tensor
  composite: compose_stack
  variants: [out]
  samples: [{tensors: [[2, 3], [2, 3]], dim: 1}, {tensors: [[], []]}]

- op: tril(Tensor self, int diagonal=0) -> Tensor
  map: where(loop.index(-1) - loop.index(-2) <= diagonal, self, 0)
  variants: [in_place, out]
  fuse_derivative: false
  derivative:
    self: grad.tril(diagonal)
  samples: &matrices [{self: [3, 4]}, {self: [2, 4, 3], diagonal: -1}]

- op: triu(Tensor self, int diagonal=0) -> Tensor
  map: where(loop.index(-1) - loop.index(-2) >= diagonal, self, 0)
  variants: [in_place, out]
  fuse_derivative: false
  derivative:
    self: grad.triu(diagonal)
  samples: *matrices

# Elements that move to other places, and keep their values.
- op: diag_embed(Tensor self, int offset=0, int dim1=-2, int dim2=-1) -> Tensor
  composite: compose_diag_embed
  variants: [out]
  terms: [self]
  derivative:
    self: grad.diagonal(offset, dim1, dim2)
  samples: [{self: [2, 3]}, {self: [2, 2], offset: -1, dim1: 2, dim2: 0}]

- op: diagonal_scatter(Tensor self, Tensor src, int offset=0, int dim1=0, int dim2=1) -> Tensor
  composite: compose_diagonal_scatter
  variants: [out]
  terms: [self, src]
  derivative:
    self: grad.diagonal_scatter(grad.new_zeros({}).expand(src.sizes()), offset, dim1, dim2)
    src: grad.diagonal(offset, dim1, dim2)
  samples: [{self: [3, 2, 4], src: [2, 3], offset: 1, dim1: 0, dim2: 2}]

# `offset` counts from the start of the vector `self`.
- op: _strided_scatter(Tensor self, Tensor src, int[] stride, int offset) -> Tensor
  composite: |
    const Tensor result = _contiguous_copy(self);
    result.as_strided(src.sizes(), stride, offset).copy_(src);
    return result;
  terms: [self, src]
  derivative:
    self: _strided_scatter(grad, grad.new_zeros({}).expand(src.sizes()), stride, offset)
    src: |
      const Tensor memory = grad.contiguous();
      return memory.as_strided(src.sizes(), stride, memory.storage_offset() + offset);

- op: as_strided_scatter(Tensor self, Tensor src, int[] size, int[] stride, int? storage_offset=None) -> Tensor
  composite: compose_as_strided_scatter
  variants: [out]
  samples: [{self: {shape: [3, 4], contiguous: true}, src: [2, 2], size: [2, 2], stride: [1, 5]}]

- op: block_diag(Tensor[] tensors) -> Tensor
  composite: compose_block_diag
  variants: [out]
  terms: [tensors]
  derivative:
    tensors: block_diag_gradient(grad, shape_of(tensors))
  samples: [{tensors: [[2, 3], [], [2], [0, 1]]}]

- op: trace(Tensor self) -> Tensor
  composite: |
    check(self.dim() == 2, "takes a matrix, not the shape {}", self.sizes());
    return self.diagonal().sum();
  variants: [out]
  samples: [{self: [3, 4]}]

- op: unfold(Tensor(a) self, int dimension, int size, int step) -> Tensor(a)
  view: view_unfolded
  derivative:
    self: unfold_gradient(grad, self.sizes(), dimension, step)
  samples:
    - {self: [7, 2], dimension: 0, size: 3, step: 2}
    - {self: [2, 7], dimension: -1, size: 2, step: 3}
    - {self: [], dimension: 0, size: 1, step: 1}

- op: rot90(Tensor self, int k=1, int[] dims=[0, 1]) -> Tensor
  composite: compose_rot90
  variants: [out]
  samples: [{self: [2, 3]}, {self: [2, 3, 2], k: -1, dims: [2, 1]}, {self: [2, 3], k: 6}]

- op: take(Tensor self, Tensor index) -> Tensor
  composite: compose_take
  variants: [out]
  samples: [{self: [3, 4], index: {shape: [2, 2], values: [11, -12, 5, 5]}}]

- op: put_(Tensor(a!) self, Tensor index, Tensor source, bool accumulate=False) -> Tensor(a!)
  composite: compose_put
  samples: &puts
    - {self: [3, 4], index: {shape: [3], values: [-1, 0, 6]}, source: [3, 1]}
    - {self: [2, 2], index: {shape: [2, 3], below: 4}, source: [6], accumulate: true}

- op: put(Tensor self, Tensor index, Tensor source, bool accumulate=False) -> Tensor
  composite: _contiguous_copy(self).put_(index, source, accumulate)
  variants: [out]
  samples: *puts

- op: index_fill.int_Scalar(Tensor self, int dim, Tensor index, Scalar value) -> Tensor
  composite: self.clone().index_fill_(dim, index, value)
  variants: [out]
  samples: &filled_with_number
    - {self: [3, 4], dim: 1, index: {shape: [3], values: [-1, 1, 1]}, value: 7}
    - {self: [], dim: 0, index: {shape: [], below: 1}, value: 1}

- op: index_fill_.int_Scalar(Tensor(a!) self, int dim, Tensor index, Scalar value) -> Tensor(a!)
  composite: compose_index_fill
  samples: *filled_with_number

# Through a mask, so that the value's gradient counts a repeated index once.
- op: index_fill.int_Tensor(Tensor self, int dim, Tensor index, Tensor value) -> Tensor
  composite: self.masked_fill(mask_of_slices(self, dim, index), value)
  variants: [out]
  samples: &filled_with_tensor [{self: [4, 3], dim: 0, index: {shape: [3], values: [2, -4, 2]}, value: []}]

- op: index_fill_.int_Tensor(Tensor(a!) self, int dim, Tensor index, Tensor value) -> Tensor(a!)
  composite: self.masked_fill_(mask_of_slices(self, dim, index), value)
  samples: *filled_with_tensor

- op: index_reduce_(Tensor(a!) self, int dim, Tensor index, Tensor source, str reduce, *, bool include_self=True) -> Tensor(a!)
  composite: compose_index_reduce
  samples: &reduced_rows
    - {self: [3, 2], dim: 0, index: {shape: [4], below: 3}, source: [4, 2], reduce: mean, include_self: false}
    - {self: [2, 3], dim: 1, index: {shape: [3], below: 3}, source: [2, 3], reduce: prod}

- op: index_reduce(Tensor self, int dim, Tensor index, Tensor source, str reduce, *, bool include_self=True) -> Tensor
  composite: _contiguous_copy(self).index_reduce_(dim, index, source, reduce, include_self)
  variants: [out]
  samples: *reduced_rows

- op: channel_shuffle(Tensor self, int groups) -> Tensor
  composite: compose_channel_shuffle
  terms: [self]
  derivative:
    self: channel_shuffle(grad, std::max<int64_t>(grad.size(1) / groups, 1))
  samples: [{self: [2, 6, 2, 2], groups: 2}]

- op: pixel_shuffle(Tensor self, int upscale_factor) -> Tensor
  composite: compose_pixel_shuffle
  terms: [self]
  derivative:
    self: pixel_unshuffle(grad, upscale_factor)
  samples: [{self: [2, 8, 2, 3], upscale_factor: 2}]

- op: pixel_unshuffle(Tensor self, int downscale_factor) -> Tensor
  composite: compose_pixel_unshuffle
  terms: [self]
  derivative:
    self: pixel_shuffle(grad, downscale_factor)
  samples: [{self: [2, 3, 6], downscale_factor: 3}]

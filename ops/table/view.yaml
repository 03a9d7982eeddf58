- op: alias(Tensor(a) self) -> Tensor(a)
  view: self.impl()
  derivative:
    self: grad
  samples: [{self: [2, 3]}]

- op: as_strided(Tensor(a) self, int[] size, int[] stride, int? storage_offset=None) -> Tensor(a)
  view: view_as_strided
  derivative:
    self: as_strided_gradient(grad, shape_of(self), size, stride, storage_offset)
  samples:
    - {self: {shape: [12], contiguous: true}, size: [2, 3], stride: [1, 4]}
    - {self: {shape: [3, 4], contiguous: true}, size: [3, 3], stride: [2, 1], storage_offset: 2}

- op: view(Tensor(a) self, int[] size) -> Tensor(a)
  view: view_reshaped
  derivative:
    self: grad.reshape(self.sizes())
  samples:
    - {self: [6, 4], size: [2, -1, 1, 4]}
    - {self: {shape: [2, 3], contiguous: true}, size: [6]}
    - {self: [], size: [1]}

- op: expand(Tensor(a) self, int[] size, *, bool implicit=False) -> Tensor(a)
  view: view_expanded(self, size)
  derivative:
    self: grad
  samples: [{self: [3, 1], size: [2, -1, 4]}, {self: [], size: [0, 2]}]

- op: permute(Tensor(a) self, int[] dims) -> Tensor(a)
  view: view_permuted
  derivative:
    self: grad.permute(inverse_permutation(dims))
  samples: [{self: [2, 3, 4], dims: [2, 0, -2]}]

- op: transpose.int(Tensor(a) self, int dim0, int dim1) -> Tensor(a)
  view: view_transposed
  derivative:
    self: grad.transpose(dim0, dim1)
  samples: [{self: [2, 3, 4], dim0: 0, dim1: -1}, {self: [], dim0: 0, dim1: -1}]

- op: t(Tensor(a) self) -> Tensor(a)
  view: |
    check(self.dim() <= 2, "takes at most 2 dimensions, not the shape {}", self.sizes());
    return view_transposed(self, 0, -1);
  derivative:
    self: grad.t()
  samples: [{self: [2, 3]}, {self: [3]}]

- op: squeeze.dims(Tensor(a) self, int[] dim) -> Tensor(a)
  view: view_without_units(self, dim_mask(dim, self.dim()))
  derivative:
    self: grad.reshape(self.sizes())
  samples: [{self: [1, 3, 1, 1], dim: [0, 1, -1]}]

- op: squeeze.dim(Tensor(a) self, int dim) -> Tensor(a)
  composite: self.squeeze(IntList(dim))
  samples: [{self: [2, 1], dim: 1}]

- op: squeeze(Tensor(a) self) -> Tensor(a)
  view: view_without_units(self, ~0ULL)
  derivative:
    self: grad.reshape(self.sizes())
  samples: [{self: [1, 3, 1]}]

- op: unsqueeze(Tensor(a) self, int dim) -> Tensor(a)
  view: view_unsqueezed
  derivative:
    self: grad.squeeze(dim)
  samples: [{self: [2, 3], dim: 1}, {self: [], dim: -1}]

- op: select.int(Tensor(a) self, int dim, int index) -> Tensor(a)
  view: view_selected
  derivative:
    self: embed(grad, self.sizes(), [&](const Tensor& whole) { return whole.select(dim, index); })
  samples: [{self: [2, 3, 2], dim: 1, index: -1}]

- op: slice.Tensor(Tensor(a) self, int dim=0, int? start=None, int? end=None, int step=1) -> Tensor(a)
  view: view_sliced
  derivative:
    self: embed(grad, self.sizes(), [&](const Tensor& whole) { return whole.slice(dim, start, end, step); })
  samples: [{self: [2, 7], dim: 1, start: 1, end: -1, step: 2}, {self: [3], start: 5, end: 2}]

- op: diagonal(Tensor(a) self, int offset=0, int dim1=0, int dim2=1) -> Tensor(a)
  view: view_diagonal
  derivative:
    self: embed(grad, self.sizes(), [&](const Tensor& whole) { return whole.diagonal(offset, dim1, dim2); })
  samples: [{self: [3, 2, 4], offset: 1, dim1: 0, dim2: 2}, {self: [3, 3], offset: -4}]

- op: split_with_sizes(Tensor(a) self, int[] split_sizes, int dim=0) -> Tensor(a)[]
  view: view_split
  derivative:
    self: split_gradient(grads, self.sizes(), split_sizes, dim)
  samples: [{self: [2, 6], split_sizes: [1, 0, 5], dim: 1}]

- op: unbind.int(Tensor(a) self, int dim=0) -> Tensor(a)[]
  view: view_unbound
  derivative:
    self: unbind_gradient(grads, dim)
  samples: [{self: [2, 3], dim: 1}]

- op: split.Tensor(Tensor(a) self, int split_size, int dim=0) -> Tensor(a)[]
  composite: compose_split
  samples: [{self: [5, 2], split_size: 2}]

- op: chunk(Tensor(a) self, int chunks, int dim=0) -> Tensor(a)[]
  composite: compose_chunk
  samples: [{self: [2, 5], chunks: 3, dim: 1}, {self: [0], chunks: 2}]

- op: narrow(Tensor(a) self, int dim, int start, int length) -> Tensor(a)
  composite: compose_narrow
  samples: [{self: [5, 2], dim: 0, start: -3, length: 2}]

- op: reshape(Tensor(a) self, int[] shape) -> Tensor(a)
  composite: compose_reshape
  samples: [{self: [2, 3, 2], shape: [-1, 4]}]

- op: flatten.using_ints(Tensor(a) self, int start_dim=0, int end_dim=-1) -> Tensor(a)
  composite: compose_flatten
  samples: [{self: [2, 3, 2], start_dim: 1}, {self: []}]

- op: view_as(Tensor(a) self, Tensor other) -> Tensor(a)
  composite: self.view(other.sizes())
  samples: [{self: [6], other: [2, 3]}]

- op: expand_as(Tensor(a) self, Tensor other) -> Tensor(a)
  composite: self.expand(other.sizes())
  samples: [{self: [3], other: [2, 3]}]

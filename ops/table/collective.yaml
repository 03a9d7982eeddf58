# Operators that every rank calls together. A gradient is that of the sum of all ranks' losses.
- op: all_reduce(Tensor self, str reduce='sum') -> Tensor
  composite: compose_all_reduce
  variants: [in_place, out]
  samples: [{self: [2, 3]}, {self: [], reduce: mean}, {self: [0, 2]}, {self: [4], reduce: max}]

- op: _all_sum(Tensor self) -> Tensor
  composite: sum_over_ranks(self, false)
  terms: [self]
  derivative:
    self: _all_sum(grad)

- op: all_gather(Tensor self) -> Tensor
  composite: compose_all_gather
  variants: [out]
  terms: [self]
  derivative:
    self: grad.reduce_scatter().reshape(self.sizes())
  samples: [{self: [2, 3]}, {self: []}]

- op: reduce_scatter(Tensor self, str reduce='sum') -> Tensor
  composite: compose_reduce_scatter
  variants: [out]
  samples: [{self: [2, 3]}, {self: [4], reduce: min}]

- op: _scatter_sum(Tensor self) -> Tensor
  composite: sum_over_ranks(self, true)
  terms: [self]
  derivative:
    self: grad.all_gather()

- op: broadcast(Tensor self, int root=0) -> Tensor
  composite: compose_broadcast
  variants: [in_place, out]
  terms: [self]
  derivative:
    # All ranks keep the same graph, so that their further derivatives agree.
    self: _all_sum(grad).masked_fill(full({}, distributed::rank() != root, bool_, grad.device()), 0)
  samples: [{self: [2, 3]}]

# The plugin's side. Each takes a dense vector, and a description on which all ranks must agree.
- op: _exchange(Tensor self, str kind, str description, int count, int root) -> Tensor
  library: lowering.add_output(count, self.dtype())
  provider: mpi
  derivative: none

- op: _begin_sum(Tensor self, str description) -> Tensor
  library: lowering.add_output(1, int64)
  provider: mpi
  derivative: none

- op: _finish_sum(Tensor ticket, int count, ScalarType dtype) -> Tensor
  library: lowering.add_output(count, dtype)
  provider: mpi
  derivative: none

#include <algorithm>

#include "generated/definitions.hpp"

namespace keyrail {
namespace {

/// Gather and scatter see a 0-dim tensor as one of shape [1].
Dims at_least_1d(IntList values) { return values.empty() ? Dims{1} : Dims(values); }

void check_covers(const Place& tensor, std::string_view name, const Place& index, int64_t but_dim) {
  const Dims sizes = at_least_1d(tensor.sizes());
  const Dims wanted = at_least_1d(index.sizes());
  bool covers = sizes.size() == wanted.size();
  for (int64_t d = 0; covers && d < std::ssize(sizes); ++d)
    covers = d == but_dim || wanted[d] <= sizes[d];
  check(covers || index.numel() == 0, "an index of shape {} does not fit '{}', of shape {}",
        index.sizes(), name, tensor.sizes());
}

/// `indexed`, the source of a gather or the output of a scatter, moves along `dim` by the index.
/// An int32 index is left to the decomposition, which widens it.
void lower_indexing(Lowering& lowering, kr_primitive_kind kind, const Place& source, int64_t dim,
                    const Place& index, const Place& output, kr_combiner combiner = {}) {
  const Place& indexed = kind == KR_GATHER ? source : output;
  dim = wrap_dim(dim, indexed.dim());
  check<TypeError>(index.dtype() == int64 || index.dtype() == int32 || index.numel() == 0,
                   "the index must be int64 or int32, not {}", index.dtype());
  check_covers(indexed, "self", index, dim);
  if (index.dtype() != int64) return;
  Primitive& primitive = lowering.primitive.emplace();
  primitive.kind = kind;
  primitive.combiner = combiner;
  primitive.sizes = at_least_1d(index.sizes());
  for (const Place* place : {&source, &index, &output}) {
    Dims strides = at_least_1d(place->strides());
    if (place == &indexed) {
      primitive.extent = at_least_1d(indexed.sizes())[dim];
      primitive.step = std::exchange(strides[dim], 0);
    }
    primitive.operands.push_back({place == &output ? KR_ROLE_OUTPUT : KR_ROLE_INPUT, place->dtype(),
                                  strides, place->position});
  }
}

Tensor as_index(const Tensor& index) { return index.dtype() == int32 ? index.to(int64) : index; }

}  // namespace

void lower_gather(Lowering& lowering, const Place& self, int64_t dim, const Place& index) {
  lower_indexing(lowering, KR_GATHER, self, dim, index,
                 lowering.add_output(index.sizes(), self.dtype()));
}

void lower_scatter(Lowering& lowering, const Place& self, int64_t dim, const Place& index,
                   const Place& src, kr_combiner combiner) {
  check_same_dtype(self, src);
  check_covers(src, "src", index, -1);
  lower_indexing(lowering, KR_SCATTER, src, dim, index,
                 lowering.add_output(self.sizes(), self.dtype()), combiner);
}

Tensor index_along(const Tensor& self, int64_t dim, const Tensor& index) {
  check<IndexError>(index.dim() <= 1, "the index must be a vector, not of shape {}", index.sizes());
  dim = wrap_dim(dim, self.dim());
  const Tensor positions = as_index(index);
  if (self.dim() == 0) return positions.view({});
  Dims sizes = self.sizes();
  Dims strides(sizes.size(), 0);
  sizes[dim] = index.numel();
  strides[dim] = index.dim() > 0 ? positions.stride(0) : 0;
  return positions.as_strided(sizes, strides);
}

Tensor compose_one_hot(const Tensor& self, int64_t num_classes) {
  check<TypeError>(self.dtype() == int64, "takes int64, not {}", self.dtype());
  if (num_classes == -1) num_classes = std::min(self.max().item<int64_t>(), INT64_MAX - 1) + 1;
  check(num_classes > 0, "needs at least one class, not {}", num_classes);
  return self.new_zeros(join(self.sizes(), num_classes)).scatter_(-1, self.unsqueeze(-1), 1);
}

void shape_of_flip(Lowering& lowering, const Place& self, IntList dims) {
  dim_mask(dims, self.dim());
  lowering.add_output(self.sizes(), self.dtype());
}

Tensor compose_flip(const Tensor& self, IntList dims) {
  const std::uint64_t flipped = dim_mask(dims, self.dim());
  Tensor result = self;
  for (int64_t d = 0; d < self.dim(); ++d) {
    if ((flipped >> d & 1) == 0) continue;
    result = result.index_select(d, arange(self.size(d) - 1, -1, -1, int64, self.device()));
  }
  return result.is_same(self) ? _contiguous_copy(self) : result;
}

}  // namespace keyrail

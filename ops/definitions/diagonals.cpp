// Matrices that are zero away from a diagonal.
#include <algorithm>

#include "generated/definitions.hpp"

namespace keyrail {

Tensor compose_diag_embed(const Tensor& self, int64_t offset, int64_t dim1, int64_t dim2) {
  check(self.dim() > 0, "takes at least 1 dimension");
  check(offset >= -INT32_MAX && offset <= INT32_MAX, "the offset {} is out of range", offset);
  dim1 = wrap_dim(dim1, self.dim() + 1);
  dim2 = wrap_dim(dim2, self.dim() + 1);
  check(dim1 != dim2, "both dimensions are {}", dim1);
  const int64_t side = self.size(-1) + std::abs(offset);
  Dims sizes = self.sizes().drop_last(1);
  sizes.insert(std::min(dim1, dim2), side);
  sizes.insert(std::max(dim1, dim2), side);
  Tensor result = self.new_zeros(sizes);
  result.diagonal(offset, dim1, dim2).copy_(self);
  return result;
}

Tensor compose_block_diag(TensorList tensors) {
  if (tensors.empty()) return empty({1, 0});
  DType dtype = bool_;
  Dims sizes = {0, 0};
  Tensors blocks;
  for (const Tensor& tensor : tensors) {
    check(tensor.dim() <= 2, "tensor {} has the shape {}, but takes at most 2 dimensions",
          blocks.size(), tensor.sizes());
    check(tensor.device() == tensors[0].device(),
          "the tensors must be on one device, but are on {} and {}", tensors[0].device(),
          tensor.device());
    dtype = promote_types(dtype, tensor.dtype());
    blocks.push_back(tensor.dim() == 2 ? tensor : tensor.view({1, tensor.numel()}));
    for (const int64_t d : {0, 1}) {
      check(!__builtin_add_overflow(sizes[d], blocks.back().size(d), &sizes[d]),
            "the joined size overflows");
    }
  }
  Tensor result = tensors[0].new_zeros(sizes, dtype);
  Tensor rest = result;
  for (const Tensor& block : blocks) {
    rest.narrow(0, 0, block.size(0)).narrow(1, 0, block.size(1)).copy_(block);
    rest = rest.slice(0, block.size(0)).slice(1, block.size(1));
  }
  return result;
}

}  // namespace keyrail

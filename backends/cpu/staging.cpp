#include "staging.hpp"

namespace keyrail::cpu {

Staged::Staged(ScratchKernel& kernel, const sdk::Tensor& tensor, kr_role role,
               sdk::Integers strides, kr_dtype dtype)
    : slot_(tensor.slot) {
  if (!tensor.present()) return;
  Space space{{{tensor.dtype}, {dtype}}, {}};
  bool same = tensor.dtype == dtype;
  for (int d = 0; d < tensor.rank(); ++d) {
    same = same && (tensor.sizes[d] == 1 || tensor.strides[d] == strides[d]);
    space.dims.push_back({tensor.sizes[d], {tensor.strides[d], strides[d]}});
  }
  if (same) return;
  if (role == KR_ROLE_OUTPUT) {
    std::swap(space.operands[0], space.operands[1]);
    for (Dimension& dim : space.dims) std::swap(dim.strides[0], dim.strides[1]);
  }
  region_ = kernel.reserve(tensor.numel() * sdk::size_of(dtype));
  copy_ = Map::copy(std::move(space));
}

}  // namespace keyrail::cpu

#include "staging.hpp"

namespace keyrail::cpu {

bool has_strides(const sdk::Tensor& tensor, sdk::Integers strides) {
  for (int d = 0; d < tensor.rank(); ++d) {
    if (tensor.sizes[d] != 1 && tensor.strides[d] != strides[d]) return false;
  }
  return true;
}

Staged::Staged(ScratchKernel& kernel, const sdk::Tensor& tensor, kr_role role,
               sdk::Integers strides, kr_dtype dtype)
    : slot_(tensor.slot) {
  if (!tensor.present() || (tensor.dtype == dtype && has_strides(tensor, strides))) return;
  Space space{{{tensor.dtype}, {dtype}}, {}};
  for (int d = 0; d < tensor.rank(); ++d) {
    space.dims.push_back({tensor.sizes[d], {tensor.strides[d], strides[d]}});
  }
  if (role == KR_ROLE_OUTPUT) {
    std::swap(space.operands[0], space.operands[1]);
    for (Dimension& dim : space.dims) std::swap(dim.strides[0], dim.strides[1]);
  }
  region_ = kernel.reserve(tensor.numel() * sdk::size_of(dtype));
  copy_ = Map::copy(std::move(space));
}

}  // namespace keyrail::cpu

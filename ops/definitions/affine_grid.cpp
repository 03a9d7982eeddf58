#include "generated/definitions.hpp"

namespace keyrail {
namespace {

/// The coordinates of `count` samples in [-1, 1]. A lone one is in the middle.
Tensor coordinates(int64_t count, bool align_corners, const Tensor& model) {
  const Tensor steps = _sequence_(empty({count}, model.dtype(), model.device()), 1 - count, 2);
  return steps.div_(std::max<int64_t>(align_corners ? count - 1 : count, 1));
}

}  // namespace

Tensor compose_affine_grid(const Tensor& theta, IntList size, bool align_corners) {
  check(size.size() == 4 || size.size() == 5, "the size {} is that of no 2-d or 3-d batch", size);
  const int64_t rank = std::ssize(size) - 2;
  check_floating(theta);
  check_shape(theta, "theta", {size[0], rank, rank + 1});
  element_count(size);
  const Tensors columns =
      widen(theta).view(join(join({size[0]}, Dims(rank, 1)), {rank, rank + 1})).unbind(-1);
  // The grid grows by a dimension at a time. Slopes are laid out like a row, to keep loops long.
  Tensor grid = columns[rank];
  for (int64_t d = 0; d < rank; ++d) {
    const int64_t count = size[rank + 1 - d];
    Dims row = columns[d].sizes();
    row[rank] = size.back();
    const Tensor at = coordinates(count, align_corners, grid).view(join({count}, Dims(d + 1, 1)));
    grid = grid.addcmul(columns[d].expand(row).contiguous(), at);
  }
  return grid.to(theta.dtype()).contiguous();
}

}  // namespace keyrail

#include <keyrail/func/flat.hpp>
#include <keyrail/ops/ops.hpp>

#include "batching/vmap.hpp"

namespace keyrail::func::flat {
namespace {

/// The unit vectors of some tensors' joint space: for each tensor, its part of all of them.
Tensors unit_vectors(TensorList tensors) {
  int64_t total = 0;
  for (const Tensor& tensor : tensors) total += tensor.numel();
  Tensors parts;
  int64_t first = 0;
  for (const Tensor& tensor : tensors) {
    const Tensor part = zeros({total, tensor.numel()}, tensor.dtype(), tensor.device());
    part.diagonal(-std::exchange(first, first + tensor.numel())).fill_(1);
    parts.push_back(part.view(join({total}, tensor.sizes())));
  }
  return parts;
}

/// All rows or columns must belong to one function, so they share its random numbers.
Tensors on_unit_vectors(const Function& linear, TensorList tensors, int64_t out_dim) {
  return autograd::map_examples(linear, unit_vectors(tensors),
                                std::vector<BatchDim>(tensors.size(), 0), out_dim,
                                autograd::Draws::kShared);
}

/// Cuts dimension `dim`, which counts through the elements of `tensors`, into their shapes.
Tensors blocks_along(const Tensor& all, int64_t dim, TensorList tensors) {
  Dims counts;
  for (const Tensor& tensor : tensors) counts.push_back(tensor.numel());
  Tensors blocks = all.split_with_sizes(counts, dim);
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    blocks[i] = blocks[i].view(
        join(join(all.sizes().first(dim), tensors[i].sizes()), all.sizes().drop_first(dim + 1)));
  }
  return blocks;
}

}  // namespace

Tensors jacrev(const Function& function, TensorList primals) {
  const auto [values, pull_back] = vjp(function, primals);
  Tensors blocks(values.size() * primals.size());
  if (values.size() == 1 && values[0].dim() == 0)
    return pull_back({ones({}, values[0].dtype(), values[0].device())});
  if (blocks.empty()) return blocks;
  const Tensors rows = on_unit_vectors(pull_back, values, 0);
  for (std::size_t j = 0; j < primals.size(); ++j) {
    const Tensors column = blocks_along(rows[j], 0, values);
    for (std::size_t i = 0; i < values.size(); ++i) blocks[i * primals.size() + j] = column[i];
  }
  return blocks;
}

Tensors jacfwd(const Function& function, TensorList primals) {
  const auto push_forward = [&](TensorList tangents) {
    return jvp(function, primals, tangents).second;
  };
  Tensors blocks;
  for (const Tensor& columns : on_unit_vectors(push_forward, primals, -1))
    blocks.append(blocks_along(columns, columns.dim() - 1, primals));
  return blocks;
}

}  // namespace keyrail::func::flat

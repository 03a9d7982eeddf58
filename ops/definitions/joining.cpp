#include <algorithm>

#include "generated/definitions.hpp"

namespace keyrail {

Tensor compose_cat(TensorList tensors, int64_t dim) {
  check(!tensors.empty(), "needs at least one tensor");
  DType dtype = bool_;
  Tensors parts;
  for (const Tensor& tensor : tensors) {
    check(tensor.device() == tensors[0].device(),
          "the tensors must be on one device, but are on {} and {}", tensors[0].device(),
          tensor.device());
    dtype = promote_types(dtype, tensor.dtype());
    if (tensor.dim() != 1 || tensor.numel() != 0) parts.push_back(tensor);  // [0] joins any shape
  }
  if (parts.empty()) return empty({0}, dtype, tensors[0].device());

  Dims sizes = parts[0].sizes();
  check(!sizes.empty(), "cannot join 0-dim tensors");
  dim = wrap_dim(dim, parts[0].dim());
  Dims lengths;
  int64_t total = 0;
  for (const Tensor& part : parts) {
    if (part.dim() == parts[0].dim()) sizes[dim] = part.size(dim);
    check(part.sizes() == sizes, "the shapes {} and {} differ outside dimension {}",
          parts[0].sizes(), part.sizes(), dim);
    lengths.push_back(sizes[dim]);
    check(!__builtin_add_overflow(total, sizes[dim], &total), "the joined size overflows");
  }
  sizes[dim] = total;
  const bool has_order = std::ranges::none_of(parts, &Tensor::is_contiguous);
  const Dims strides = has_order ? strides_like(parts[0].impl(), sizes) : contiguous_strides(sizes);
  Tensor result = allocate(sizes, strides, dtype, parts[0].device());
  const Tensors targets = result.split_with_sizes(lengths, dim);
  for (std::size_t i = 0; i < parts.size(); ++i) targets[i].copy_(parts[i]);
  return result;
}

Tensor compose_stack(TensorList tensors, int64_t dim) {
  Tensors parts;
  for (const Tensor& tensor : tensors) {
    check(tensor.sizes() == tensors[0].sizes(), "the shapes {} and {} differ", tensors[0].sizes(),
          tensor.sizes());
    parts.push_back(tensor.unsqueeze(dim));
  }
  return cat(parts, dim);
}

}  // namespace keyrail

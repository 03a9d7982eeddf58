#include <algorithm>

#include "generated/definitions.hpp"

namespace keyrail {
namespace {

void remove_dim(Geometry& geometry, int64_t dim) {
  geometry.sizes.erase(dim);
  geometry.strides.erase(dim);
}

}  // namespace

void add_view(const Call& call, const Geometry& geometry) {
  TensorImpl& source = call.args[0].tensor().impl();
  Ref<TensorImpl> view = source.alias(geometry, element_count(geometry.sizes));
  const bool is_grad_off = thread_keys.excluded.has(Key::kAutograd);
  view->is_untracked_view = is_grad_off || source.is_untracked_view;
  if (!is_grad_off) view->base = source.base ? source.base : Ref<TensorImpl>::share(&source);
  call.results.push_back(TensorHandle(std::move(view)));
}

void add_view(const Call& call, const Reinterpreted& view) {
  add_view(call, view.first);
  TensorImpl& result = call.results.back().impl();
  result.dtype = view.second;
  result.element_size = size_of(view.second);
}

void add_view(const Call& call, const Geometries& geometries) {
  for (const Geometry& geometry : geometries) add_view(call, geometry);
}

Geometry view_as_strided(const Tensor& self, IntList size, IntList stride,
                         std::optional<int64_t> storage_offset) {
  check_strides(size, stride);
  const int64_t offset = storage_offset.value_or(self.storage_offset());
  const int64_t available = self.impl().storage->bytes() / self.element_size();
  check(offset >= 0 && (element_count(size) == 0 || extent_of(size, stride) <= available - offset),
        "the shape {} with strides {} at offset {} leaves a storage of {} elements", size, stride,
        offset, available);
  return {size, stride, offset};
}

Geometry view_expanded(const Tensor& self, IntList size) {
  Dims sizes = size;
  for (std::size_t i = 1; i <= std::min(size.size(), self.sizes().size()); ++i) {
    if (*(size.end() - i) == -1) *(sizes.end() - i) = *(self.sizes().end() - i);
  }
  return {sizes, broadcast_strides(self.sizes(), self.strides(), sizes), self.storage_offset()};
}

Geometry view_permuted(const Tensor& self, IntList dims) {
  check(std::ssize(dims) == self.dim() && std::popcount(dim_mask(dims, self.dim())) == self.dim(),
        "{} is no order of {} dimensions", dims, self.dim());
  Geometry result = self.impl();
  for (std::size_t i = 0; i < dims.size(); ++i) {
    result.sizes[i] = self.size(dims[i]);
    result.strides[i] = self.stride(dims[i]);
  }
  return result;
}

Geometry view_transposed(const Tensor& self, int64_t dim0, int64_t dim1) {
  Geometry result = self.impl();
  dim0 = wrap_dim(dim0, self.dim());
  dim1 = wrap_dim(dim1, self.dim());
  if (dim0 != dim1) {
    std::swap(result.sizes[dim0], result.sizes[dim1]);
    std::swap(result.strides[dim0], result.strides[dim1]);
  }
  return result;
}

Geometry view_without_units(const Tensor& self, std::uint64_t dims) {
  Geometry result = self.impl();
  for (int64_t d = self.dim(); d-- > 0;) {
    if ((dims >> d & 1) != 0 && result.sizes[d] == 1) remove_dim(result, d);
  }
  return result;
}

Geometry view_unsqueezed(const Tensor& self, int64_t dim) {
  Geometry result = self.impl();
  dim = wrap_dim(dim, self.dim() + 1);
  result.strides.insert(dim, dim < self.dim() ? self.size(dim) * self.stride(dim) : 1);
  result.sizes.insert(dim, 1);
  return result;
}

Geometry view_selected(const Tensor& self, int64_t dim, int64_t index) {
  Geometry result = self.impl();
  dim = self.existing_dim(dim);
  const int64_t size = result.sizes[dim];
  if (index < -size || index >= size) fail_index_out_of_range(index, size);
  result.offset += (index < 0 ? index + size : index) * result.strides[dim];
  remove_dim(result, dim);
  return result;
}

Geometry view_sliced(const Tensor& self, int64_t dim, std::optional<int64_t> start,
                     std::optional<int64_t> end, int64_t step) {
  check(step > 0, "the step must be positive, not {}", step);
  Geometry result = self.impl();
  dim = self.existing_dim(dim);
  const int64_t size = result.sizes[dim];
  const auto bound = [&](int64_t at) {
    return std::clamp<int64_t>(at < 0 ? at + size : at, 0, size);
  };
  const int64_t first = bound(start.value_or(0));
  const int64_t length = bound(end.value_or(size)) - first;
  result.offset += first * result.strides[dim];
  result.sizes[dim] = length > 0 ? (length - 1) / step + 1 : 0;
  result.strides[dim] *= std::min(step, std::max<int64_t>(size, 1));  // a huge step would overflow
  return result;
}

Geometry view_diagonal(const Tensor& self, int64_t offset, int64_t dim1, int64_t dim2) {
  dim1 = self.existing_dim(dim1);
  dim2 = self.existing_dim(dim2);
  check(dim1 != dim2, "both dimensions are {}", dim1);
  offset = std::clamp(offset, -self.size(dim1), self.size(dim2));
  const int64_t row = std::max<int64_t>(-offset, 0);
  const int64_t column = std::max<int64_t>(offset, 0);
  Geometry result = self.impl();
  result.sizes.push_back(std::min(self.size(dim1) - row, self.size(dim2) - column));
  result.strides.push_back(self.stride(dim1) + self.stride(dim2));
  if (result.sizes.back() > 0)
    result.offset += row * self.stride(dim1) + column * self.stride(dim2);
  remove_dim(result, std::max(dim1, dim2));
  remove_dim(result, std::min(dim1, dim2));
  return result;
}

Geometries view_split(const Tensor& self, IntList split_sizes, int64_t dim) {
  const int64_t size = self.size(dim);
  Geometries parts;
  int64_t start = 0;
  for (const int64_t length : split_sizes) {
    if (length < 0 || length > size - start) break;
    parts.push_back(view_sliced(self, dim, start, start + length, 1));
    start += length;
  }
  check(parts.size() == split_sizes.size() && start == size, "the sizes {} do not divide up {}",
        split_sizes, size);
  return parts;
}

Geometries view_unbound(const Tensor& self, int64_t dim) {
  check_part_count(self.size(dim));
  Geometries parts;
  for (int64_t i = 0; i < self.size(dim); ++i) parts.push_back(view_selected(self, dim, i));
  return parts;
}

Tensors compose_split(const Tensor& self, int64_t split_size, int64_t dim) {
  const int64_t size = self.size(dim);
  check(split_size > 0 || (split_size == 0 && size == 0), "cannot split {} into parts of {}", size,
        split_size);
  if (size > 0) check_part_count(size / split_size);
  Dims sizes(size == 0 ? 0 : (size - 1) / split_size, split_size);
  sizes.push_back(size - std::ssize(sizes) * split_size);
  return self.split_with_sizes(sizes, dim);
}

Tensors compose_chunk(const Tensor& self, int64_t chunks, int64_t dim) {
  check(chunks > 0, "the number of chunks must be positive, not {}", chunks);
  if (self.size(dim) > 0) return compose_split(self, (self.size(dim) - 1) / chunks + 1, dim);
  check_part_count(chunks);
  return self.split_with_sizes(Dims(chunks, 0), dim);
}

Tensor compose_narrow(const Tensor& self, int64_t dim, int64_t start, int64_t length) {
  const int64_t size = self.size(dim);
  const int64_t first = start < 0 ? start + size : start;
  check<IndexError>(first >= 0 && length >= 0 && length <= size - first,
                    "{} elements from {} are out of range for size {}", length, start, size);
  return self.slice(dim, first, first + length);
}

}  // namespace keyrail

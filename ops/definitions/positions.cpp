// Elements and slices named by positions, which count from the end if they are negative.
#include "generated/definitions.hpp"

namespace keyrail {
namespace {

void check_is_int64(const Tensor& index) {
  check<TypeError>(index.dtype() == int64, "the index must be int64, not {}", index.dtype());
}

Tensor as_positions(const Tensor& index) {
  check_is_int64(index);
  check<IndexError>(index.dim() <= 1, "the index must be a vector, not of shape {}", index.sizes());
  return index.view({index.numel()});
}

/// Whether finding the elements of a strided tensor costs less than making it contiguous.
bool is_sparse_in(const Tensor& self, const Tensor& index) {
  constexpr int64_t kCopiesPerDivision = 32;
  return !self.is_contiguous() && index.numel() < self.numel() / (kCopiesPerDivision * self.dim());
}

/// Row-major positions as one index for each dimension.
Tensors coordinates_in(const Tensor& self, const Tensor& index) {
  const Tensor positions = _add_item_offsets({}, index, self.numel(), 1);
  const Dims steps = contiguous_strides(self.sizes());
  Tensors coordinates;
  for (int64_t d = 0; d < self.dim(); ++d)
    coordinates.push_back(positions.div(steps[d], "trunc") % self.size(d));
  return coordinates;
}

}  // namespace

Tensor compose_take(const Tensor& self, const Tensor& index) {
  check_is_int64(index);
  if (is_sparse_in(self, index)) return self.index(coordinates_in(self, index));
  return _index(self.flatten(), {index}, {0});
}

void compose_put(const Tensor& self, const Tensor& index, const Tensor& source, bool accumulate) {
  check_is_int64(index);
  check_same_dtype(self, source);
  check<IndexError>(index.numel() == source.numel(), "there are {} indices for {} values",
                    index.numel(), source.numel());
  if (is_sparse_in(self, index)) {
    self.index_put_(coordinates_in(self, index.flatten()), source.flatten(), accumulate);
    return;
  }
  const Tensor whole = self.contiguous();
  _index_put_(whole.flatten(), {index.flatten()}, {0}, source.flatten(), accumulate);
  if (!whole.is_same(self)) self.copy_(whole);
}

Tensor mask_of_slices(const Tensor& self, int64_t dim, const Tensor& index) {
  Dims sizes(self.dim(), 1);
  dim = wrap_dim(dim, self.dim());
  if (self.dim() > 0) sizes[dim] = self.size(dim);
  const Tensor mask = self.new_zeros(element_count(sizes), bool_);
  return mask.index_fill_(0, index, true).view(sizes);
}

void compose_index_fill(const Tensor& self, int64_t dim, const Tensor& index, Scalar value) {
  const Tensor slices = self.dim() == 0 ? self.view({1}) : self;
  dim = slices.existing_dim(dim);
  const Tensor positions = _add_item_offsets({}, as_positions(index), slices.size(dim), 1);
  slices.scatter_(dim, index_along(slices, dim, positions), value);
}

}  // namespace keyrail

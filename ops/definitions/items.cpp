// Reading and writing the elements that index tensors and masks name.
#include <algorithm>
#include <numeric>

#include "generated/definitions.hpp"

namespace keyrail {
namespace {

void check_mask_fits(const Tensor& self, const Tensor& mask, int64_t dim) {
  check<IndexError>(
      mask.dim() > 0 && self.sizes().drop_first(dim).first(mask.dim()) == mask.sizes(),
      "a mask of shape {} does not fit the shape {} at dimension {}", mask.sizes(), self.sizes(),
      dim);
}

/// The tensors of a list, on the device of `self`, and the dimension at which each begins.
struct Indices {
  Indices(const Tensor& self, TensorList list) {
    int64_t dim = 0;
    for (const Tensor& index : list) {
      const int64_t count = index.defined() && is_mask(index) ? index.dim() : 1;
      check<IndexError>(dim + count <= self.dim(), "there are too many indices for the shape {}",
                        self.sizes());
      if (index.defined()) {
        check<IndexError>(!index.is_inexact(), "an index must be integer or bool, not {}",
                          index.dtype());
        if (is_mask(index)) check_mask_fits(self, index, dim);
        tensors.push_back(index.to(self.device()));
        dims.push_back(dim);
      }
      dim += count;
    }
    check<IndexError>(!tensors.empty(), "needs at least one index");
  }

  /// A mask stands for one tensor of positions in each of its dimensions.
  void replace_masks() {
    if (std::ranges::none_of(tensors, is_mask)) return;
    Tensors columns;
    Dims column_dims;
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      const Tensor& index = tensors[i];
      columns.append(is_mask(index) ? index.nonzero().unbind(1) : Tensors{index});
      for (int64_t dim = dims[i]; column_dims.size() < columns.size(); ++dim)
        column_dims.push_back(dim);
    }
    tensors = columns;
    dims = column_dims;
  }

  Tensors tensors;
  Dims dims;
};

/// The indexed dimensions as one, which runs over all the memory between their elements, so that a
/// single gather or scatter serves any number of indices and any strides.
struct Merged {
  Merged(const Tensor& self, TensorList indices, IntList dims) {
    const std::uint64_t indexed = dim_mask(dims, self.dim());
    check(!dims.empty() && dims.size() == indices.size(), "needs one dimension for each index");
    int64_t step = 0;
    for (const int64_t d : dims) step = std::gcd(step, self.stride(d));
    Dims spans;
    Dims steps;
    for (std::size_t i = 0; i < dims.size(); ++i) {
      spans.push_back(self.size(dims[i]));
      steps.push_back(step > 0 ? self.stride(dims[i]) / step : 1);
      offsets = _add_item_offsets(offsets, indices[i], spans.back(), steps.back());
    }
    Dims sizes;
    Dims strides;
    for (int64_t d = 0; d < self.dim(); ++d) {
      if ((indexed >> d & 1) != 0) continue;
      sizes.push_back(self.size(d));
      strides.push_back(self.stride(d));
    }
    // The indices' shape takes their place if they are neighbours, and otherwise comes first.
    const int first = std::countr_zero(indexed);
    dim = std::countr_one(indexed >> first) == std::ssize(dims) ? first : 0;
    item_sizes =
        join(join(IntList(sizes).first(dim), offsets.sizes()), IntList(sizes).drop_first(dim));
    sizes.insert(dim, extent_of(spans, steps));
    strides.insert(dim, step);
    view = self.as_strided(sizes, strides);
    offsets = index_along(view, dim, offsets.flatten());
  }

  Tensor view;
  int64_t dim;
  Tensor offsets;
  Dims item_sizes;
};

void check_mask(const Tensor& mask) {
  check<TypeError>(mask.dtype() == bool_, "the mask must be bool, not {}", mask.dtype());
}

}  // namespace

Tensor compose_index(const Tensor& self, TensorList indices) {
  Indices given(self, indices);
  given.replace_masks();
  return _index(self, given.tensors, given.dims);
}

void compose_index_put(const Tensor& self, TensorList indices, const Tensor& values,
                       bool accumulate) {
  check_same_dtype(self, values);
  Indices given(self, indices);
  const Tensor& mask = given.tensors[0];
  if (given.tensors.size() == 1 && is_mask(mask) && values.dim() == 0 && !accumulate) {
    // This way nothing has to wait for the mask's count.
    const Dims trailing(self.dim() - given.dims[0] - mask.dim(), 1);
    self.masked_fill_(mask.to(bool_).view(join(mask.sizes(), trailing)), values);
    return;
  }
  given.replace_masks();
  _index_put_(self, given.tensors, given.dims, values, accumulate);
}

Tensor gather_items(const Tensor& self, TensorList indices, IntList dims) {
  const Merged merged(self, indices, dims);
  return merged.view.gather(merged.dim, merged.offsets).view(merged.item_sizes);
}

void scatter_items(const Tensor& self, TensorList indices, IntList dims, const Tensor& values,
                   bool accumulate) {
  const Merged merged(self, indices, dims);
  const Tensor source = (values.dim() == 0 ? values.to(self.device()) : values)
                            .expand(merged.item_sizes)
                            .reshape(merged.offsets.sizes());
  accumulate ? merged.view.scatter_add_(merged.dim, merged.offsets, source)
             : merged.view.scatter_(merged.dim, merged.offsets, source);
}

Tensor compose_masked_select(const Tensor& self, const Tensor& mask) {
  check_mask(mask);
  const Dims sizes = broadcast_sizes(broadcast_sizes(self.sizes(), mask.sizes()), {1});
  return self.expand(sizes).index({mask.expand(sizes)});
}

Tensor compose_masked_scatter(const Tensor& self, const Tensor& mask, const Tensor& source) {
  check_mask(mask);
  check_same_dtype(self, source);
  const Dims sizes = broadcast_sizes(self.sizes(), mask.sizes());
  const Tensor positions = _latest_taken(mask.expand(sizes).flatten().cumsum(0), source.numel());
  // An empty source lends one element, which the mask then passes over.
  const Tensor supply =
      source.numel() > 0 ? source.flatten() : source.sum({}, false, source.dtype()).view({1});
  return where(mask, supply.gather(0, positions).view(sizes), self);
}

}  // namespace keyrail

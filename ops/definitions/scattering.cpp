// Scatters that are built on the primitive.
#include <limits>

#include "generated/definitions.hpp"

namespace keyrail {
namespace {

/// `index` in the shape of `source`, which holds one slice of `self` for each position.
Tensor index_of_slices(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source) {
  Tensor positions = index_along(self, dim, index);
  // A lone number may stand for a vector of one, and the reverse.
  const bool is_lone =
      self.dim() <= 1 && source.dim() <= 1 && source.numel() == 1 && index.numel() == 1;
  if (!is_lone) check_shape(source, "source", positions.sizes());
  return positions;
}

Tensor replace_part(const Tensor& self, const Tensor& src, auto part_of) {
  check_shape(src, "src", part_of(self).sizes());
  Tensor result = self.clone();
  part_of(result).copy_(src);
  return result;
}

}  // namespace

kr_combiner combiner_named(std::string_view reduce) {
  if (reduce == "sum" || reduce == "mean") return KR_COMBINE_SUM;
  if (reduce == "prod") return KR_COMBINE_PRODUCT;
  check(reduce == "amin" || reduce == "amax",
        "'reduce' must be 'sum', 'prod', 'mean', 'amax' or 'amin', not '{}'", reduce);
  return reduce == "amin" ? KR_COMBINE_MIN : KR_COMBINE_MAX;
}

Scalar identity_of(kr_combiner combiner, DType dtype) {
  if (combiner <= KR_COMBINE_PRODUCT) return combiner == KR_COMBINE_SUM ? 0 : 1;
  return visit_dtype(dtype, [&]<class T>(T) -> Scalar {
    if constexpr (std::is_integral_v<T>) {
      using Limits = std::numeric_limits<T>;
      return combiner == KR_COMBINE_MIN ? Limits::max() : Limits::min();
    }
    return (combiner == KR_COMBINE_MIN ? 1 : -1) * std::numeric_limits<double>::infinity();
  });
}

void compose_index_add(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                       Scalar alpha) {
  check_same_dtype(self, source);
  if (!self.is_inexact()) alpha = as_element(alpha, self.dtype());
  self.scatter_add_(dim, index_of_slices(self, dim, index, source),
                    alpha == 1 ? source : source * alpha);
}

void compose_index_copy(const Tensor& self, int64_t dim, const Tensor& index,
                        const Tensor& source) {
  self.scatter_(dim, index_of_slices(self, dim, index, source), source);
}

void lower_scatter_combine(Lowering& lowering, const Place& self, int64_t dim, const Place& index,
                           const Place& src, std::string_view reduce) {
  lower_scatter(lowering, self, dim, index, src, combiner_named(reduce));
}

void compose_scatter_reduce(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                            std::string_view reduce, bool include_self) {
  const kr_combiner combiner = combiner_named(reduce);
  check_same_dtype(self, src);
  const bool is_mean = reduce == "mean";
  check<TypeError>(!is_mean || self.dtype() != bool_, "bool has no mean");
  // The source must be read as it was, even if it is a part of `self`.
  const bool is_aliased = src.impl().storage.get() == self.impl().storage.get();
  const Tensor source = is_aliased && !include_self ? src.clone() : src;
  if (!include_self) self.scatter_(dim, index, identity_of(combiner, self.dtype()));
  combiner == KR_COMBINE_SUM ? self.scatter_add_(dim, index, source)
                             : _scatter_combine_(self, dim, index, source, reduce);
  if (!is_mean) return;
  const Tensor counts = full_like(self, include_self ? 1 : 0, int32);
  counts.scatter_add_(dim, index, ones({}, int32, self.device()).expand(index.sizes()));
  self.is_inexact() ? self.div_(counts.clamp_min_(1)) : self.floor_divide_(counts.clamp_min_(1));
}

void compose_index_reduce(const Tensor& self, int64_t dim, const Tensor& index,
                          const Tensor& source, std::string_view reduce, bool include_self) {
  check(reduce == "prod" || reduce == "mean" || reduce == "amax" || reduce == "amin",
        "'reduce' must be 'prod', 'mean', 'amax' or 'amin', not '{}'", reduce);
  compose_scatter_reduce(self, dim, index_of_slices(self, dim, index, source), source, reduce,
                         include_self);
}

Tensor compose_select_scatter(const Tensor& self, const Tensor& src, int64_t dim, int64_t index) {
  return replace_part(self, src, [&](const Tensor& whole) { return whole.select(dim, index); });
}

Tensor compose_slice_scatter(const Tensor& self, const Tensor& src, int64_t dim,
                             std::optional<int64_t> start, std::optional<int64_t> end,
                             int64_t step) {
  return replace_part(self, src,
                      [&](const Tensor& whole) { return whole.slice(dim, start, end, step); });
}

Tensor compose_diagonal_scatter(const Tensor& self, const Tensor& src, int64_t offset, int64_t dim1,
                                int64_t dim2) {
  return replace_part(self, src,
                      [&](const Tensor& whole) { return whole.diagonal(offset, dim1, dim2); });
}

Tensor compose_as_strided_scatter(const Tensor& self, const Tensor& src, IntList size,
                                  IntList stride, std::optional<int64_t> storage_offset) {
  check_shape(src, "src", size);
  const Tensor whole = may_overlap_itself(self.sizes(), self.strides()) ? self.clone() : self;
  const Geometry part = view_as_strided(whole, size, stride, storage_offset);
  if (whole.numel() == 0 || src.numel() == 0) return whole.clone();
  // The part is given by addresses, so all the memory that either of the two spans is copied.
  const int64_t offset = whole.storage_offset();
  const int64_t first = std::min(offset, part.offset);
  const int64_t end = std::max(offset + extent_of(whole.sizes(), whole.strides()),
                               part.offset + extent_of(size, stride));
  const auto scatter_to = [&](const Tensor& memory) {
    return _strided_scatter(memory, src, stride, part.offset - first);
  };
  if (whole.is_contiguous() && end - first == whole.numel())
    return scatter_to(whole.flatten()).view(whole.sizes());
  return scatter_to(whole.as_strided({end - first}, {1}, first))
      .as_strided(whole.sizes(), whole.strides(), offset - first);
}

}  // namespace keyrail

#include "generated/definitions.hpp"

namespace keyrail {
namespace {

/// A primitive that runs along `dim` of tensors of one shape.
Primitive& along(Lowering& lowering, kr_primitive_kind kind, int64_t dim, Span<Place> places) {
  const auto dim_last = [&](IntList values) {
    Dims result = values;
    if (values.empty()) return Dims{1};
    result.erase(dim);
    result.push_back(values[dim]);
    return result;
  };
  Primitive& primitive = lowering.primitive.emplace();
  primitive.kind = kind;
  primitive.sizes = dim_last(places[0].sizes());
  for (const Place& place : places) {
    primitive.operands.push_back({primitive.operands.empty() ? KR_ROLE_INPUT : KR_ROLE_OUTPUT,
                                  place.dtype(), dim_last(place.strides()), place.position});
  }
  return primitive;
}

}  // namespace

void lower_scan(Lowering& lowering, const Place& self, int64_t dim, kr_combiner combiner) {
  const Place output = lowering.add_output(self.sizes(), self.dtype());
  if (self.is_complex() && combiner == KR_COMBINE_PRODUCT) return;
  along(lowering, KR_SCAN, wrap_dim(dim, self.dim()), {self, output}).combiner = combiner;
}

void lower_sort(Lowering& lowering, const Place& self, int64_t dim, bool descending) {
  const Place values = lowering.add_output(self.sizes(), self.dtype());
  const Place indices = lowering.add_output(self.sizes(), int64);
  along(lowering, KR_SORT, wrap_dim(dim, self.dim()), {self, values, indices}).descending =
      descending;
}

DType accumulation_dtype(const Tensor& self, std::optional<DType> dtype) {
  return dtype.value_or(self.is_inexact() ? self.dtype() : int64);
}

Tensor compose_sum_to_size(const Tensor& self, IntList size) {
  if (size == self.sizes()) return self;
  const Dims kept = broadcast_strides(size, Dims(size.size(), 1), self.sizes());
  Dims dims;
  for (int64_t d = 0; d < self.dim(); ++d) {
    if (kept[d] == 0) dims.push_back(d);
  }
  const bool only_leading = dims.size() + size.size() == kept.size();
  return only_leading ? self.sum(dims) : self.sum(dims, true).view(size);
}

Pair pick(const Tensor& self, int64_t dim, const Tensor& indices, bool keepdim) {
  const Tensor values = self.gather(dim, indices);
  return keepdim ? Pair(values, indices) : Pair(values.squeeze(dim), indices.squeeze(dim));
}

void shape_of_top_positions(Lowering& lowering, const Place& self, int64_t k, int64_t dim,
                            bool /*largest*/) {
  dim = wrap_dim(dim, self.dim());
  Dims sizes = self.sizes();
  const int64_t size = self.dim() > 0 ? std::exchange(sizes[dim], k) : 1;
  check(k >= 0 && k <= size, "cannot take {} of {} elements", k, size);
  lowering.add_output(sizes, int64);
}

Tensor compose_top_positions(const Tensor& self, int64_t k, int64_t dim, bool largest) {
  const Tensor order = self.argsort(dim, largest);
  return self.dim() > 0 ? order.narrow(dim, 0, k).contiguous() : order;
}

Pair wide_moments(const Tensor& self, IntList dim, std::optional<Scalar> correction, bool keepdim) {
  return _moments(widen(self), dim, keepdim, correction.value_or(1).to<double>());
}

Tensor compose_logsumexp(const Tensor& self, IntList dim, bool keepdim) {
  const DType dtype = self.is_inexact() ? self.dtype() : default_dtype();
  return _log_of_sum(self.to(widened(dtype)), dim, keepdim).to(dtype);
}

Tensor compose_log_of_sum(const Tensor& self, IntList dim, bool keepdim) {
  if (self.numel() == 0) return self.sum(dim, keepdim).log();
  Tensor shift = self.real().amax(dim, true);
  shift = shift.masked_fill(shift.isinf(), 0);
  const Tensor total = (self - shift).exp().sum(dim, keepdim);
  return total.log() + shift.view(total.sizes());
}

}  // namespace keyrail

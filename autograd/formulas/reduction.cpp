#include <algorithm>
#include <cfloat>

#include "formulas/formulas.hpp"

namespace keyrail::autograd {
namespace {

std::uint64_t reduced_dims(IntList sizes, IntList dims) {
  return dims.empty() ? ~0ULL : dim_mask(dims, std::ssize(sizes));
}

int64_t reduced_count(IntList sizes, IntList dims) {
  const std::uint64_t mask = reduced_dims(sizes, dims);
  int64_t count = 1;
  for (std::size_t d = 0; d < sizes.size(); ++d) count *= (mask >> d & 1) != 0 ? sizes[d] : 1;
  return count;
}

Tensor with_kept_dims(const Tensor& reduced, IntList sizes, IntList dims, bool keepdim) {
  if (keepdim) return reduced;
  const std::uint64_t mask = reduced_dims(sizes, dims);
  Dims kept = sizes;
  for (std::size_t d = 0; d < sizes.size(); ++d) kept[d] = (mask >> d & 1) != 0 ? 1 : sizes[d];
  return reduced.view(kept);
}

/// Element i becomes element i + `distance`; `fill` takes the places that fall empty.
Tensor shifted(const Tensor& x, int64_t dim, int64_t distance, Scalar fill) {
  if (x.numel() == 0) return x;
  return constant_pad_nd(x.transpose(dim, -1), {distance, -distance}, fill).transpose(dim, -1);
}

Tensor deviation_gradient(const Tensor& grad, const Tensor& self, const Tensor& center,
                          IntList dims, bool keepdim, double correction) {
  const double freedom =
      std::max(0.0, static_cast<double>(reduced_count(self.sizes(), dims)) - correction);
  return _scaled_deviation(self, center,
                           with_kept_dims(grad, self.sizes(), dims, keepdim) * (2 / freedom));
}

/// This does not divide, so all its derivatives hold at zeros.
Tensor product_of_others(const Tensor& self, int64_t dim) {
  if (self.dim() == 0) return ones_like(self);
  const auto product_before = [&](const Tensor& x) { return shifted(x, dim, 1, 1).cumprod(dim); };
  return product_before(self) * product_before(self.flip(dim)).flip(dim);
}

}  // namespace

Tensor spread(const Tensor& reduced, IntList sizes, IntList dims, bool keepdim) {
  return with_kept_dims(reduced, sizes, dims, keepdim).expand(sizes);
}

Tensor spread_evenly(const Tensor& grad, IntList sizes, IntList dims, bool keepdim) {
  return spread(grad / std::max<int64_t>(reduced_count(sizes, dims), 1), sizes, dims, keepdim);
}

Tensor share_among(const Tensor& grad, const Tensor& ties, IntList dims, bool keepdim) {
  return with_kept_dims(grad, ties.sizes(), dims, keepdim) / ties.sum(dims, true) * ties;
}

std::tuple<Tensor, Tensor> deviation_gradients(const Tensor& grad, const Tensor& self,
                                               const Tensor& center, IntList dims, bool keepdim,
                                               double correction) {
  const Tensor slope = deviation_gradient(grad, self, center, dims, keepdim, correction);
  return {slope, -slope.sum_to_size(center.sizes())};
}

// The deviations sum to 0, so the variance does not depend on the mean.
Tensor moments_gradient(TensorList grads, const Tensor& self, const Tensor& mean, IntList dims,
                        bool keepdim, double correction) {
  const auto of_mean = [&] { return spread_evenly(grads[1], self.sizes(), dims, keepdim); };
  if (!grads[0].defined()) return of_mean();
  const Tensor center = with_kept_dims(mean, self.sizes(), dims, keepdim);
  const Tensor slope = deviation_gradient(grads[0], self, center, dims, keepdim, correction);
  return grads[1].defined() ? slope + of_mean() : slope;
}

Tensor norm_gradient(const Tensor& grad, const Tensor& self, const Tensor& norm, double order,
                     IntList dims, bool keepdim) {
  if (order == 0) return zeros_like(self);
  const auto kept = [&](const Tensor& x) { return with_kept_dims(x, self.sizes(), dims, keepdim); };
  if (std::isinf(order)) {
    const Tensor ties = (self.abs() == kept(norm)) | self.isnan();
    return self.sgn() * share_among(grad, ties, dims, keepdim);
  }
  if (order == 1) return self.sgn() * kept(grad);
  if (order == 2)
    return (self * kept(grad * _reciprocal_or_zero(norm.to(widened(norm.dtype())))))
        .to(self.dtype());
  // Where the share is 0 its power may be infinite, yet the slope is taken to be 0.
  const Tensor share = self.abs() * kept(_reciprocal_or_zero(norm.to(widened(norm.dtype()))));
  const Tensor is_zero = share == 0;
  const Tensor slope = self.sgn() * share.masked_fill(is_zero, 1).pow(order - 1);
  return where(is_zero, 0, slope * kept(grad)).to(self.dtype());
}

Tensor product_gradient(const Tensor& grad, const Tensor& self, IntList dim, bool keepdim,
                        bool is_recorded) {
  const Tensor weight = with_kept_dims(grad, self.sizes(), dim, keepdim);
  const Tensor factors = self.to(widened(promote_types(self.dtype(), grad.dtype())));
  if (!is_recorded) {
    const auto [product, zeros] = _product_without_zeros(factors, dim, true);
    return _product_of_others(factors, product * weight, zeros);
  }
  return weight * (dim.empty() ? product_of_others(factors.flatten(), 0).view(self.sizes())
                               : product_of_others(factors, dim[0]));
}

Tensor cumprod_gradient(const Tensor& grad, const Tensor& self, const Tensor& result, int64_t dim) {
  if (self.dim() == 0 || self.size(dim) <= 1) return grad;
  const Tensor links = self.narrow(dim, 1, self.size(dim) - 1);
  return _recurrence(grad, links, self.existing_dim(dim), true) * shifted(result, dim, 1, 1);
}

// The sum of grad[j] * exp(self[i] - result[j]) over j >= i. It is taken in logarithms, one sign at
// a time, which rounds as ATen does where the elements are huge.
Tensor logcumsumexp_gradient(const Tensor& grad, const Tensor& self, const Tensor& result,
                             int64_t dim, bool is_recorded) {
  if (self.dim() == 0 || self.size(dim) <= 1) return grad;
  const DType dtype = widened(self.dtype());
  const Tensor weights = grad.to(dtype);
  const Tensor x = self.to(dtype);
  const Tensor totals = dtype == self.dtype() ? result : x.logcumsumexp(dim);
  const Tensor is_zero = weights == 0;
  const Tensor logarithms = weights.abs().masked_fill(is_zero, 1).log();
  const auto without = [&](const Tensor& mask) {
    const Tensor terms = logarithms.masked_fill(mask, dtype == float64 ? -DBL_MAX : -FLT_MAX);
    return ((terms - totals).flip(dim).logcumsumexp(dim).flip(dim) + x).exp();
  };
  Tensor gradient = without(weights <= 0) - without(weights >= 0);
  if (!is_recorded) return gradient;
  // A weight of 0 has no logarithm and adds nothing, yet the gradient has a slope by it.
  const int64_t count = x.size(dim) - 1;
  const Tensor links = _relative_exp(totals.narrow(dim, 0, count), totals.narrow(dim, 1, count));
  const Tensor of_zeros = _recurrence(where(is_zero, weights, 0), links, x.existing_dim(dim), true);
  return gradient.addcmul(of_zeros, _relative_exp(x, totals));
}

}  // namespace keyrail::autograd

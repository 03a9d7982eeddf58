// Elementwise operators whose arguments need checking or reshaping first.
#include <cmath>
#include <numbers>

#include "generated/definitions.hpp"

namespace keyrail {
namespace {

DType floating_dtype(const Tensor& x) { return x.is_inexact() ? x.dtype() : default_dtype(); }

void check_levels(int64_t quant_min, int64_t quant_max) {
  check(quant_min <= quant_max, "'quant_min' is {}, above 'quant_max', {}", quant_min, quant_max);
}

}  // namespace

Tensor floating_operand(Scalar number, const Tensor& partner) {
  return full({}, number, floating_dtype(partner), partner.device());
}

Tensor compose_mvlgamma(const Tensor& self, int64_t p) {
  check(p >= 1, "'p' must be at least 1, not {}", p);
  check<TypeError>(self.dtype() != bool_ && !self.is_complex(), "does not take {}", self.dtype());
  const DType dtype = floating_dtype(self);
  const Tensor shifts = arange(p, widened(dtype), self.device()).mul_(0.5);
  const Tensor terms = (self.to(widened(dtype)) - lying_along(shifts, 0, self.dim() + 1)).lgamma();
  const auto order = static_cast<double>(p);
  return terms.sum(0).add_(order * (order - 1) / 4 * std::log(std::numbers::pi)).to(dtype);
}

Tensor compose_prelu(const Tensor& self, const Tensor& weight) {
  check_same_dtype(self, weight);
  const int64_t channels = self.dim() > 1 ? self.size(1) : 1;
  check(weight.dim() <= 1 && (weight.numel() == 1 || weight.numel() == channels),
        "a weight of shape {} is neither one number nor one per channel of the shape {}",
        weight.sizes(), self.sizes());
  return _prelu_kernel(self, self.dim() > 1 ? lying_along(weight, 1, self.dim()) : weight.view({}));
}

Tensor compose_rrelu(const Tensor& self, Scalar lower, Scalar upper, bool training,
                     Generator* generator) {
  const auto low = lower.to<double>();
  const auto high = upper.to<double>();
  check(low <= high && std::isfinite(high - low), "the slopes [{}, {}] are no finite range", low,
        high);
  if (!training) return self.leaky_relu((low + high) / 2);
  return self * empty_like(self).uniform_(low, high, generator).masked_fill_(self > 0, 1);
}

Tensor compose_fake_quantize_tensor(const Tensor& self, double scale, int64_t zero_point,
                                    int64_t quant_min, int64_t quant_max) {
  check_levels(quant_min, quant_max);
  return _fake_quantize(self, full({}, scale, float32, self.device()),
                        full({}, zero_point, int64, self.device()), quant_min, quant_max);
}

Tensor compose_fake_quantize_channels(const Tensor& self, const Tensor& scale,
                                      const Tensor& zero_point, int64_t axis, int64_t quant_min,
                                      int64_t quant_max) {
  check_levels(quant_min, quant_max);
  axis = self.existing_dim(axis);
  check_shape(scale, "scale", self.size(axis));
  check_shape(zero_point, "zero_point", self.size(axis));
  check<TypeError>(scale.is_floating_point(), "'scale' must be floating, not {}", scale.dtype());
  const auto per_channel = [&](const Tensor& x, DType dtype) {
    return lying_along(x.detach().to(dtype), axis, self.dim());
  };
  return _fake_quantize(self, per_channel(scale, float32),
                        per_channel(zero_point, zero_point.is_floating_point() ? float32 : int64),
                        quant_min, quant_max);
}

}  // namespace keyrail

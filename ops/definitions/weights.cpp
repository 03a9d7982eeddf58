#include "generated/definitions.hpp"

namespace keyrail {
namespace {

Dims dims_but(const Tensor& x, std::optional<int64_t> dim) {
  return all_dims_but(dim && x.dim() > 0 ? x.existing_dim(*dim) : -1, x.dim());
}

/// What brings the norm of each slice along `dim` down to `limit`. It broadcasts to `x`.
Tensor shrinkage(const Tensor& x, Scalar order, int64_t dim, Scalar limit) {
  return _shrinkage(linalg_vector_norm(widen(x), order, dims_but(x, dim), true), limit);
}

}  // namespace

Tensor compose_bilinear(const Tensor& input1, const Tensor& input2, const Tensor& weight,
                        const Tensor& bias) {
  check(input1.dim() > 0 && input2.dim() > 0 && weight.dim() == 3 &&
            input1.sizes().drop_last(1) == input2.sizes().drop_last(1) &&
            weight.sizes().last(2) == IntList{input1.size(-1), input2.size(-1)},
        "inputs of shapes {} and {} do not fit a weight of shape {}", input1.sizes(),
        input2.sizes(), weight.sizes());
  check_same_dtype(input1, input2);
  check_tensor(bias, "bias", weight.size(0), weight.dtype());
  // Of the two orders, the one with the smaller intermediate.
  if (input2.size(-1) <= weight.size(0)) {
    const Tensor pairs = input1.contiguous().unsqueeze(-1) * input2.contiguous().unsqueeze(-2);
    return linear(pairs.flatten(-2), weight.flatten(1), bias);
  }
  const Tensor forms = linear(input2, weight.flatten(0, 1))
                           .view(join(input1.sizes().drop_last(1), weight.sizes().first(2)));
  const Tensor output = matmul(forms, input1.unsqueeze(-1)).squeeze(-1);
  return bias.defined() ? output + bias : output;
}

Tensor compose_weight_norm(const Tensor& v, const Tensor& g, int64_t dim) {
  check_floating(v);
  // Here -1 stands for the whole tensor, and not for its last dimension.
  const std::optional<int64_t> kept = dim == -1 ? std::nullopt : std::optional(v.existing_dim(dim));
  const Tensor slices = widen(v).unsqueeze(-1);  // so that even a vector has a dimension to reduce
  Dims sizes(slices.dim(), 1);
  if (kept && g.numel() > 1) sizes[*kept] = v.size(*kept);
  check(g.numel() == element_count(sizes),
        "magnitudes of shape {} do not fit dimension {} of the shape {}", g.sizes(), dim,
        v.sizes());
  const Tensor magnitudes = g.reshape(sizes).to(slices.dtype());
  return std::get<0>(_with_norms(slices, magnitudes, dims_but(slices, kept)))
      .squeeze(-1)
      .to(v.dtype());
}

Tensor compose_renorm(const Tensor& self, Scalar p, int64_t dim, Scalar maxnorm) {
  check(self.dim() >= 2, "takes at least 2 dimensions, not the shape {}", self.sizes());
  check(p.to<double>() > 0, "the order of the norm must be positive, not {}", p.to<double>());
  check(maxnorm.to<double>() >= 0, "'maxnorm' must not be negative, but is {}",
        maxnorm.to<double>());
  return (self * shrinkage(self, p, dim, maxnorm)).to(self.dtype());
}

void compose_embedding_renorm(const Tensor& self, const Tensor& indices, double max_norm,
                              double norm_type) {
  check(self.dim() == 2, "the weight must be a matrix, not of shape {}", self.sizes());
  check<TypeError>(indices.dtype() == int32 || indices.dtype() == int64,
                   "the indices must be int32 or int64, not {}", indices.dtype());
  check_floating(self);
  const Tensor rows = indices.flatten().to(int64);
  const auto factors = [&](const Tensor& x) { return shrinkage(x, norm_type, 0, max_norm); };
  // Through a mask, a row that is named twice counts once in the gradient and in the work.
  const bool is_differentiated = may_be_differentiated(self);
  if (is_differentiated || rows.numel() >= self.size(0)) {
    const Tensor before = is_differentiated ? self.clone() : self;
    self.mul_(where(mask_of_slices(self, 0, rows), factors(before), 1));
    return;
  }
  const Tensor named = _index(self, {rows}, {0});
  _index_put_(self, {rows}, {0}, (named * factors(named)).to(self.dtype()), false);
}

}  // namespace keyrail

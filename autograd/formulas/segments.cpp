#include "formulas/formulas.hpp"

namespace keyrail::autograd {

Tensor segment_gradient(const Tensor& grad, const Tensor& data, const Tensor& bounds,
                        std::string_view reduce, const Tensor& result, bool is_recorded) {
  const auto spread = [&](const Tensor& totals) {
    return _spread_segments(totals, bounds, data.size(bounds.dim() - 1));
  };
  const auto sum = [&](const Tensor& x) { return _sum_segments(x.to(data.dtype()), bounds); };
  if (reduce != "prod") {
    const Tensor ties = _is_same(data, spread(result.detach()));
    return spread(grad / sum(ties).clamp_min_(1)) * ties;
  }
  const Tensor is_zero = data == 0;
  const Tensor factors = data.masked_fill(is_zero, 1);
  const Tensor product = spread(grad * _join_segments(factors, bounds, "prod"));
  const Tensor zeros = spread(sum(is_zero));
  if (!is_recorded) return _product_of_others(data, product, zeros);
  // One other zero still gives the product of the others a slope. With two it is flat.
  const Tensor own = where(is_zero, data, 0);
  const Tensor others = zeros - is_zero.to(data.dtype());
  return product / factors * where(others == 1, spread(sum(own)) - own, others == 0);
}

}  // namespace keyrail::autograd

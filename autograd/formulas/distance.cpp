#include "formulas/formulas.hpp"

namespace keyrail::autograd {

std::tuple<Tensor, Tensor, Tensor, Tensor> distance_pull_gradients(const Tensor& grad,
                                                                   const Tensor& gap,
                                                                   const Tensor& distance,
                                                                   const Tensor& weight, double p) {
  if (p == 0) return {};
  if (p == 1 || p == kInfinity) {
    const Tensor slope = grad * gap.sign();
    return {{}, {}, {}, p == 1 ? slope : where(gap.abs() == distance, slope, 0)};
  }
  const Tensor inverse = _power_of_magnitude(distance, -1, false);
  const Tensor share = gap * inverse;
  const Tensor of_gap =
      grad * (weight * inverse * (p - 1)) * _power_of_magnitude(share, p - 2, false);
  return {of_gap, -of_gap, -of_gap * share, grad * _power_of_magnitude(share, p - 1, true)};
}

}  // namespace keyrail::autograd

#include "formulas/formulas.hpp"

namespace keyrail::autograd {

std::tuple<Tensor, Tensor, Tensor> layer_norm_second_gradients(
    TensorList grads, const Tensor& grad_output, const Tensor& input, const Tensor& weight,
    const Tensor& mean, const Tensor& rstd) {
  const auto given = [&](int i) { return grads[i].defined() ? grads[i] : rstd.new_zeros({1}); };
  const auto weighted = [&](const Tensor& x) { return weight.defined() ? x * weight : x; };
  const Tensor normal = (input - mean) * rstd;
  const auto overlap = [](const Tensor& a, const Tensor& b) { return (a * b).mean(-1, true); };
  // The Jacobian of `normal`, which is symmetric.
  const auto project = [&](const Tensor& x) {
    return (x - x.mean(-1, true) - normal * overlap(x, normal)) * rstd;
  };
  const Tensor outer = given(0).expand(input.sizes());
  const Tensor inner = weighted(grad_output);
  const Tensor of_outer = project(outer);
  const Tensor of_inner = project(inner);
  const Tensor bend = normal * overlap(outer, of_inner) + of_outer * overlap(inner, normal) +
                      of_inner * overlap(outer, normal);
  return {weighted(of_outer) + given(1) * normal + given(2),
          project(grad_output * given(1)) - bend * rstd, grad_output * of_outer};
}

}  // namespace keyrail::autograd

// An operator with a derivative of its own: Lambert's W, the solution of w exp(w) = x for x >= 0.
// The solver's steps are not recorded; the slope follows from the equation.
#include <fmt/core.h>

#include <keyrail/keyrail.hpp>

namespace kr = keyrail;
using kr::autograd::Context;

namespace {

kr::Tensors solve(Context& context, kr::TensorList inputs) {
  const kr::Tensor& x = inputs[0];
  kr::Tensor w = x.log1p();
  for (int step = 0; step < 12; ++step) w = w - (w - x * (-w).exp()) / (1 + w);  // Newton's method
  context.saved = {w};
  return {w};
}

kr::Tensors pull_back(const Context& context, kr::TensorList grads) {
  const kr::Tensor& w = context.saved[0];
  return {grads[0] * (-w).exp() / (1 + w)};
}

kr::Tensor lambert_w(const kr::Tensor& x) {
  static const kr::autograd::Function function({"lambert_w", solve, pull_back});
  return function({x})[0];
}

}  // namespace

int main() {
  const kr::Tensor x = kr::tensor({0.001, 1.0, 50.0}, kr::float64);
  const auto on_lists = [](kr::TensorList inputs) -> kr::Tensors { return {lambert_w(inputs[0])}; };
  kr::autograd::gradcheck(on_lists, {x.clone().requires_grad_()});
  kr::autograd::gradgradcheck(on_lists, {x.clone().requires_grad_()});

  // Forward mode, vmap and capture need nothing more.
  const kr::Tensor curvature = kr::capture(kr::func::vmap(kr::func::hessian(lambert_w)))(x);
  fmt::print("W(1) = {:.6f}, W''(1) = {:.6f}\n", lambert_w(x)[1].item<double>(),
             curvature[1].item<double>());
}

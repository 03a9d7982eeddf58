// A physics-informed network: learns u with u'' = -pi^2 sin(pi x) and u(0) = u(1) = 0, from the
// equation alone. The solution is sin(pi x).
#include <fmt/core.h>

#include <keyrail/keyrail.hpp>
#include <numbers>

namespace kr = keyrail;
namespace nn = kr::nn;
using std::numbers::pi;

int main() {
  kr::manual_seed(0);
  const nn::Sequential net(nn::Linear(1, 32), nn::Tanh(), nn::Linear(32, 32), nn::Tanh(),
                           nn::Linear(32, 1));
  // For one point. The first two factors meet the boundary conditions, whatever the weights.
  const auto u = [&](const kr::Tensor& x) { return x * (1 - x) * net(x.view({1}))[0]; };
  const auto curvature = kr::func::vmap(kr::func::grad(kr::func::grad(u)));

  kr::optim::Adam optimizer(net.parameters(), {.lr = 3e-3});
  const auto step = kr::capture([&] {
    optimizer.zero_grad();
    const kr::Tensor x = kr::rand({64});
    kr::Tensor residual = (curvature(x) + pi * pi * (pi * x).sin()).square().mean();
    residual.backward();
    optimizer.step();
    return residual;
  });
  for (int i = 1; i <= 2000; ++i) {
    const kr::Tensor residual = step();
    if (i % 500 == 0) fmt::print("step {}: residual {:.2e}\n", i, residual.item<double>());
  }

  const kr::Tensor x = kr::linspace(0, 1, 101);
  const kr::Tensor error = kr::func::vmap(u)(x) - (pi * x).sin();
  fmt::print("largest error {:.4f}\n", error.abs().max().item<double>());
}

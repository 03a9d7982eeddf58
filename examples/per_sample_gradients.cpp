// Finds a wrong label by the size of its gradient, with one pass for all examples.
#include <fmt/core.h>

#include <keyrail/keyrail.hpp>

namespace kr = keyrail;
namespace nn = kr::nn;

int main() {
  kr::manual_seed(0);
  const kr::Tensor labels = kr::arange(256) % 2;
  const kr::Tensor points = kr::randn({256, 8}) + 3 * labels.unsqueeze(1) - 1.5;
  labels[42] = 1;  // it should be 0

  const nn::Sequential net(nn::Linear(8, 16), nn::ReLU(), nn::Linear(16, 2));
  kr::optim::Adam optimizer(net.parameters(), {.lr = 1e-2});
  for (int step = 0; step < 60; ++step) {
    optimizer.zero_grad();
    kr::cross_entropy_loss(net(points), labels).backward();
    optimizer.step();
  }

  const auto loss = [&](const kr::StateDict& weights, const kr::Tensor& x, const kr::Tensor& y) {
    return kr::cross_entropy_loss(kr::func::functional_call(net, weights, x), y);
  };
  // All examples share the weights, and have their own row of the other two arguments.
  const auto gradients = kr::func::vmap(kr::func::grad(loss), {std::nullopt, 0, 0});
  kr::Tensor squares = kr::zeros({256});
  for (const auto& [name, gradient] : gradients(kr::func::parameters_of(net), points, labels))
    squares += gradient.flatten(1).square().sum(1);
  fmt::print("example {} has the largest gradient: {:.3f}, where the mean is {:.3f}\n",
             squares.argmax().item<int>(), squares.max().sqrt().item<double>(),
             squares.sqrt().mean().item<double>());
}

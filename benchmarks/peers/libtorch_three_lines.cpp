// ../three_lines.cpp in libtorch.
#include <torch/torch.h>

int main() {
  const auto x = torch::ones({3}).requires_grad_();
  (x * x).sum().backward();
  return x.grad().sum().item<float>() == 6 ? 0 : 1;
}

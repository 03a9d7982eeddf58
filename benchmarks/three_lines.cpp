// The smallest useful program. peers/footprint.py measures what it costs to compile and to run.
#include <keyrail/keyrail.hpp>

int main() {
  const auto x = keyrail::ones({3}).requires_grad_();
  (x * x).sum().backward();
  return x.grad().sum().item<float>() == 6 ? 0 : 1;
}

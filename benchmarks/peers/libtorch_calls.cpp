// Nanoseconds per call on 8-element float32 tensors in libtorch. One JSON line per workload.
#include <torch/torch.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>

template <class Body>
void report(const char* workload, int repeats, Body body, int calls_per_body = 1) {
  std::array<double, 7> runs{};
  for (double& ns : runs) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < repeats; ++i) body();
    ns = std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(runs.begin(), runs.end());
  std::printf("{\"workload\": \"%s\", \"peer\": \"libtorch\", \"ns\": %.1f}\n", workload,
              runs[3] / repeats / calls_per_body);
}

int main() {
  constexpr int kRepeats = 100'000;
  const auto a = torch::rand({8}), b = torch::rand({8}), ones = torch::ones({8}),
             m = torch::rand({8, 8});
  auto target = torch::rand({8});
  const auto leaf = torch::rand({8}, torch::requires_grad());

  report("add", kRepeats, [&] { auto c = a + b; });
  report("add_inplace", kRepeats, [&] { target.add_(b); });
  report("mul_scalar", kRepeats, [&] { auto c = a * 2.0; });
  report("mul_with_grad", kRepeats, [&] { auto c = leaf * b; });
  report("view", kRepeats, [&] { auto c = a.view({2, 4}); });
  report("sum", kRepeats, [&] { auto c = a.sum(); });
  report("mm_8x8", kRepeats, [&] { auto c = m.mm(m); });
  report(
      "chain_forward_backward", 20,
      [&] {
        auto x = leaf;
        for (int i = 0; i < 1000; ++i) x = x * ones;
        x.sum().backward();
      },
      1000);
}

// The calls of peers/libtorch_calls.cpp, on 8-element float32 tensors.
#include <fmt/core.h>

#include <keyrail/keyrail.hpp>

#include "commands.hpp"
#include "timing.hpp"

namespace kr = keyrail;

void bench::time_calls(bool json) {
  const auto report = [&](const char* workload, int repeats, auto body, int calls_per_body = 1) {
    const double ns = 1e9 * median_seconds(repeats, body) / calls_per_body;
    if (json) {
      fmt::print("{{\"workload\": \"{}\", \"ns\": {:.1f}}}\n", workload, ns);
    } else {
      fmt::print("{:24}{:12.1f}\n", workload, ns);
    }
  };

  constexpr int kRepeats = 100'000;
  const auto a = kr::rand({8}), b = kr::rand({8}), ones = kr::ones({8}), m = kr::rand({8, 8});
  const auto target = kr::rand({8});
  const auto leaf = kr::rand({8}).requires_grad_();
  const auto chain = [&] {
    auto x = leaf;
    for (int i = 0; i < 1000; ++i) x = x * ones;
    x.sum().backward();
  };

  if (!json) fmt::print("{:24}{:>12}\n", "call", "ns per call");
  report("add", kRepeats, [&] { auto c = a + b; });
  report("add_inplace", kRepeats, [&] { target.add_(b); });
  report("mul_scalar", kRepeats, [&] { auto c = a * 2.0; });
  report("mul_with_grad", kRepeats, [&] { auto c = leaf * b; });
  report("view", kRepeats, [&] { auto c = a.view({2, 4}); });
  report("sum", kRepeats, [&] { auto c = a.sum(); });
  report("mm_8x8", kRepeats, [&] { auto c = m.mm(m); });
  report("chain_forward_backward", 20, chain, 1000);
}

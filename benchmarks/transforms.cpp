// Function transforms, and how autograd's costs grow.
#include <fmt/core.h>
#include <malloc.h>

#include <keyrail/keyrail.hpp>

#include "commands.hpp"
#include "timing.hpp"

namespace bench {
namespace {

namespace kr = keyrail;
namespace nn = kr::nn;
using kr::StateDict;
using kr::Tensor;

void report(std::string_view name, bool captures, bool json, auto function) {
  const auto captured = kr::capture(function);
  const auto call = [&] { captures ? captured() : function(); };
  mean_seconds(3, call);
  const int calls = std::max(2, static_cast<int>(0.25 / mean_seconds(3, call)));
  const double ms = 1e3 * median_seconds(calls, call);
  json ? fmt::print("{{\"workload\": \"{}\", \"ms\": {:.4f}}}\n", name, ms)
       : fmt::print("{:12}{:10.4f} ms\n", name, ms);
}

/// The gradient of the `mlp` workload for each of its 64 examples.
void time_per_example(bool captures, bool json) {
  const nn::Sequential net(nn::Linear(784, 256), nn::ReLU(), nn::Linear(256, 128), nn::ReLU(),
                           nn::Linear(128, 10));
  const auto loss = [&](const StateDict& weights, const Tensor& x, const Tensor& label) {
    return kr::cross_entropy_loss(kr::func::functional_call(net, weights, x), label);
  };
  const auto gradients = kr::func::vmap(kr::func::grad(loss), {{}, 0, 0});
  const StateDict weights = kr::func::parameters_of(net);
  const Tensor images = kr::randn({64, 784});
  const Tensor labels = kr::randint(10, {64});
  report("per_example", captures, json, [&] { return gradients(weights, images, labels); });
}

/// Of the squared error on 32 examples, by 1,003 parameters.
void time_hessian(bool captures, bool json) {
  const nn::Sequential net(nn::Linear(8, 32), nn::Tanh(), nn::Linear(32, 21), nn::Tanh(),
                           nn::Linear(21, 1));
  const Tensor x = kr::randn({32, 8});
  const Tensor y = kr::randn({32, 1});
  const auto hessian = kr::func::hessian([&](const StateDict& weights) {
    return (kr::func::functional_call(net, weights, x) - y).square().mean();
  });
  const StateDict weights = kr::func::parameters_of(net);
  report("hessian", captures, json, [&] { return hessian(weights); });
}

double heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

void print_cost_per_node(int nodes) {
  const double before = heap_bytes();
  Tensor x = kr::ones({}).requires_grad_();
  const double forward = mean_seconds(nodes, [&] { x = x.sin(); });
  const double bytes = (heap_bytes() - before) / nodes;
  const double backward = mean_seconds(1, [&] { x.backward(); }) / nodes;
  const double drop = mean_seconds(1, [&] { x = {}; }) / nodes;
  fmt::print("{:9} nodes: {:.0f} ns forward, {:.0f} backward, {:.0f} to free, {:.0f} bytes each\n",
             nodes, 1e9 * forward, 1e9 * backward, 1e9 * drop, bytes);
}

/// 64 layers of width 256 on 1,024 examples, in 8 blocks.
void print_peak(bool checkpoints) {
  std::vector<nn::Sequential> blocks(8);
  for (int layer = 0; layer < 64; ++layer)
    blocks[layer / 8].append(nn::Sequential(nn::Linear(256, 256), nn::Tanh()));
  kr::reset_peak_memory(kr::default_device());
  const int64_t before = kr::memory_stats(kr::default_device()).peak_allocated_bytes;
  Tensor x = kr::randn({1024, 256});
  for (const nn::Sequential& block : blocks)
    x = checkpoints ? kr::autograd::checkpoint(std::cref(block), x) : block(x);
  x.sum().backward();
  fmt::print("64 layers {} checkpoints: a step adds {} MiB at its peak\n",
             checkpoints ? "with" : "without",
             (kr::memory_stats(kr::default_device()).peak_allocated_bytes - before) >> 20);
}

}  // namespace

void time_transforms(bool captures, bool json) {
  time_per_example(captures, json);
  time_hessian(captures, json);
}

void print_graph_costs(int nodes) {
  print_cost_per_node(nodes);
  print_peak(false);
  print_peak(true);
}

}  // namespace bench

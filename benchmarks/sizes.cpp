// Captured steps beside eager ones, on sizes that nothing was tuned for.
#include <fmt/core.h>

#include <limits>

#include "commands.hpp"
#include "timing.hpp"
#include "training.hpp"

namespace bench {
namespace {

namespace kr = keyrail;

constexpr std::pair<std::string_view, Scale> kScales[] = {
    {"as it is", {}},         {"batch / 4", {{0.25}}},
    {"batch * 4", {{4}}},     {"width / 4", {{}, {0.25}}},
    {"width * 4", {{}, {4}}}, {"odd", {{1, 3}, {1, -1}}}};

/// The best times of two ways to take a step, which run by turns so that drift strikes both.
std::pair<double, double> race(auto first, auto second) {
  const int steps = std::max(1, static_cast<int>(0.02 / mean_seconds(2, first)));
  std::pair best(std::numeric_limits<double>::max(), std::numeric_limits<double>::max());
  for (int round = 0; round < 15; ++round) {
    best.first = std::min(best.first, mean_seconds(steps, first));
    best.second = std::min(best.second, mean_seconds(steps, second));
  }
  return best;
}

double peak_mib(auto step) {
  const kr::Device device = kr::default_device();
  for (int warm = 0; warm < 4; ++warm) step();
  kr::empty_cache(device);
  kr::reset_peak_memory(device);
  step();
  return static_cast<double>(kr::memory_stats(device).peak_allocated_bytes) / (1 << 20);
}

void compare(const std::string& name, std::string_view label, Scale scale) {
  Training training(name, true, scale);
  const auto eager = [&] { training.eager_step(); };
  const auto captured = [&] { training.step(); };
  const double eager_peak = peak_mib(eager);
  const double captured_peak = peak_mib(captured);
  const auto [eager_time, captured_time] = race(eager, captured);
  fmt::print("{:8}{:11}{:10.4f}{:10.4f}{:7.2f}{:10.2f}{:10.2f}{:10.1f}\n", name, label,
             1e3 * eager_time, 1e3 * captured_time, eager_time / captured_time, eager_peak,
             captured_peak, 1e3 * training.captured.report().planning_seconds);
  std::fflush(stdout);
}

/// Each call has a length of its own, or else its own order of operators on one small shape.
void compare_without_repeats(bool varies_shape) {
  const kr::Tensor data = kr::rand({1 << 20});
  std::uint64_t call = 0;
  const auto eager = [&] {
    const std::uint64_t bits = ++call * 0x9e3779b97f4a7c15ULL;
    kr::Tensor x = data.narrow(0, 0, varies_shape ? static_cast<int64_t>(call) : 8);
    for (int bit = 32; bit < 64; ++bit) x = (bits >> bit & 1) != 0 ? x * 0.9 : x + x;
    return x.sum();
  };
  const auto [eager_time, captured_time] = race(eager, kr::capture(eager));
  fmt::print("{:19}{:10.4f}{:10.4f}{:7.2f}\n", varies_shape ? "new shapes" : "new operators",
             1e3 * eager_time, 1e3 * captured_time, eager_time / captured_time);
}

}  // namespace

void compare_sizes(const std::vector<std::string>& workloads) {
  fmt::print("{:19}{:>10}{:>10}{:>7}{:>10}{:>10}{:>10}\n", "", "eager ms", "captured", "ratio",
             "eager MiB", "captured", "plan ms");
  for (const std::string& name : workloads) {
    for (const auto& [label, scale] : kScales) compare(name, label, scale);
  }
  for (const bool varies_shape : {true, false}) compare_without_repeats(varies_shape);
}

}  // namespace bench

// Times each operator that has a large sample, on the target and on the CPU.
#include <fnmatch.h>

#include <algorithm>
#include <chrono>
#include <keyrail/core/check.hpp>
#include <keyrail/plugins/settings.hpp>

#include "conform.hpp"
#include "samples/table.hpp"

namespace keyrail::conform {
namespace {

/// The best of a few calls, each waited for. The first also prepares the kernels.
double microseconds(const Sample& sample, Device device) {
  using Clock = std::chrono::steady_clock;
  const std::vector<Tensor> tensors = place(sample, device);
  const Clock::time_point enough = Clock::now() + std::chrono::milliseconds(50);
  Clock::duration best = Clock::duration::max();
  for (int round = 0; round < 2 || Clock::now() < enough; ++round) {
    const Clock::time_point start = Clock::now();
    call(*sample.op, sample, tensors, device);
    device.synchronize();
    best = std::min(best, Clock::now() - start);
  }
  return std::chrono::duration<double, std::micro>(best).count();
}

}  // namespace

int run_bench(const Options& options) {
  const Device device = open_target(options.target);
  Random random(options.seed);
  const std::string pattern = options.filter.substr(0, options.filter.find('.'));
  fmt::print("{:32}{:>14}{:>14}{:>10}\n", "float32, microseconds", to_string(device), "cpu",
             "speed-up");
  for (const Row& row : table()) {
    const std::string suite = row.identifier();
    if (fnmatch(pattern.c_str(), suite.c_str(), 0) != 0) continue;
    const std::optional<Sample> sample = bench_sample_of(row, float32, random);
    if (!sample) continue;
    try {
      const double on_cpu = microseconds(*sample, cpu_device());
      const double on_target = microseconds(*sample, device);
      fmt::print("{:32}{:14.1f}{:14.1f}{:10.3g}\n", row.op->name(), on_target, on_cpu,
                 on_cpu / on_target);
      std::fflush(stdout);
    } catch (const TypeError&) {  // it takes no float32
    }
  }
  return 0;
}

}  // namespace keyrail::conform

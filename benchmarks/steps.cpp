// Training the workloads: for time, for losses and for memory.
#include <fmt/core.h>

#include <fstream>
#include <keyrail/keyrail.hpp>

#include "commands.hpp"
#include "timing.hpp"
#include "training.hpp"

namespace bench {
namespace {

namespace kr = keyrail;

/// Unlike getrusage's figure, this one does not start from the parent process's.
double peak_resident_mib() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") continue;
  double kib = 0;
  status >> kib;
  return kib / 1024;
}

void start_from(const std::string& file, Workload& workload) {
  const std::vector<kr::nn::NamedTensor> parameters = workload.named_parameters();
  kr::StateDict start = kr::load_safetensors(file).tensors;
  for (std::size_t position = 0; position < parameters.size(); ++position) {
    const auto numbered = start.extract(std::to_string(position));
    start[parameters[position].name] = numbered ? numbered.mapped() : kr::Tensor();
  }
  start.merge(workload.state_dict());  // running statistics start the same everywhere
  workload.load_state_dict(start);
}

}  // namespace

void time_steps(const std::vector<std::string>& workloads, bool captures, bool json) {
  const std::string device = to_string(kr::default_device());
  if (!json) fmt::print("{:12}{:>14}{:>16}\n", "on " + device, "ms per step", "first step, s");
  for (const std::string& name : workloads) {
    Training training(name, captures);
    const auto step = [&] { training.step(); };
    const double first = mean_seconds(1, step);
    const int steps = std::max(2, static_cast<int>(0.25 / mean_seconds(5, step)));
    const double ms = 1e3 * median_seconds(steps, step);
    if (json) {
      fmt::print(R"({{"workload": "{}", "device": "{}", "ms": {:.4f}, "first_step_s": {:.3f}}})"
                 "\n",
                 name, device, ms, first);
    } else {
      fmt::print("{:12}{:14.4f}{:16.3f}\n", name, ms, first);
    }
    std::fflush(stdout);
  }
}

void print_losses(const std::string& workload, const std::string& start_file, int steps,
                  bool captures) {
  Training training(workload, captures);
  if (!start_file.empty()) start_from(start_file, *training.workload);
  for (int step = 0; step < steps; ++step) fmt::print("{}\n", training.step().item<double>());
}

void print_plan(const std::string& workload, bool graphviz) {
  Training training(workload, true);
  for (int step = 0; step < 4; ++step) training.step();
  const kr::CaptureReport report = training.captured.report();
  if (!graphviz) fmt::print("{}", to_string(report));
  for (const kr::CaptureReport::Part& part : report.last_call)
    fmt::print("{}", graphviz ? part.graphviz : part.text);
}

void print_memory_growth(const std::string& workload, int steps, bool captures) {
  // Start-up ends with one step on one number, which loads whatever is loaded on first use.
  const kr::Tensor number = kr::ones({1}).requires_grad_();
  number.sum().backward();
  kr::optim::Adam({number}).step();
  const double at_start = peak_resident_mib();

  Training training(workload, captures);
  for (int step = 0; step < steps; ++step) training.step();
  fmt::print("{:.1f}\n", peak_resident_mib() - at_start);
}

}  // namespace bench

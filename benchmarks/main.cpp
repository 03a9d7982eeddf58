#include <CLI/CLI.hpp>
#include <keyrail/core/check.hpp>
#include <keyrail/ops/autocast.hpp>

#include "commands.hpp"

int main(int argc, char** argv) try {
  CLI::App app("Times Keyrail on the work that benchmarks/peers does in other libraries.");
  app.failure_message(CLI::FailureMessage::help);
  app.require_subcommand(1);
  const CLI::IsMember is_workload(bench::workload_names());
  std::vector<std::string> workloads = bench::workload_names();
  std::string workload;
  std::string file;
  bool json = false;
  bool captures = false;
  bool autocasts = false;
  bool graphviz = false;
  int step_count = 10;
  int node_count = 100'000;

  CLI::App& calls = *app.add_subcommand("calls", "Nanoseconds per call on tiny tensors");
  calls.callback([&] { bench::time_calls(json); });

  CLI::App& steps = *app.add_subcommand("steps", "Milliseconds per training step");
  steps.add_option("workloads", workloads, "All unless given")->check(is_workload);
  steps.add_flag("--autocast", autocasts, "Run products and convolutions in bfloat16");
  steps.callback([&] {
    const keyrail::AutocastGuard precision(autocasts ? std::optional(keyrail::bfloat16)
                                                     : std::nullopt);
    bench::time_steps(workloads, captures, json);
  });

  CLI::App& transforms =
      *app.add_subcommand("transforms", "Milliseconds for gradients per example, and a Hessian");
  transforms.callback([&] { bench::time_transforms(captures, json); });

  CLI::App& graph = *app.add_subcommand("graph", "Costs per autograd node, and of checkpoints");
  graph.add_option("--nodes", node_count)->capture_default_str()->check(CLI::PositiveNumber);
  graph.callback([&] { bench::print_graph_costs(node_count); });

  CLI::App& losses = *app.add_subcommand("losses", "The loss of each step from a given start");
  losses.callback([&] { bench::print_losses(workload, file, step_count, captures); });

  CLI::App& memory = *app.add_subcommand("memory", "MiB that training adds to the peak");
  memory.callback([&] { bench::print_memory_growth(workload, step_count, captures); });

  CLI::App& sizes =
      *app.add_subcommand("sizes", "Captured steps beside eager ones, at other sizes");
  sizes.add_option("workloads", workloads, "All unless given")->check(is_workload);
  sizes.callback([&] { bench::compare_sizes(workloads); });

  CLI::App& plan = *app.add_subcommand("plan", "The launches of a captured step");
  plan.add_option("workload", workload)->required()->check(is_workload);
  plan.add_flag("--graphviz", graphviz, "As a graph");
  plan.callback([&] { bench::print_plan(workload, graphviz); });

  for (CLI::App* stepped : {&steps, &transforms, &losses, &memory})
    stepped->add_flag("--capture", captures, "Capture each step");
  for (CLI::App* timed : {&calls, &steps, &transforms})
    timed->add_flag("--json", json, "One object per line");
  for (CLI::App* trained : {&losses, &memory}) {
    trained->add_option("workload", workload)->required()->check(is_workload);
    trained->add_option("--steps", step_count)->capture_default_str()->check(CLI::PositiveNumber);
  }
  losses.add_option("file", file,
                    "Parameters and data, as safetensors; else from the default seed");

  CLI11_PARSE(app, argc, argv);
  return 0;
} catch (const std::exception& error) {
  keyrail::warn(error.what());
  return 1;
}

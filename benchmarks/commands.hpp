// The subcommands of keyrail-bench.
#pragma once

#include <string>
#include <vector>

namespace bench {

std::vector<std::string> workload_names();

void time_calls(bool json);
void time_steps(const std::vector<std::string>& workloads, bool captures, bool json);
void time_transforms(bool captures, bool json);

/// Time and memory per node in a chain of `nodes`, and what checkpoints save.
void print_graph_costs(int nodes);

/// Trains from the parameters ("0", "1" ...) and data in a safetensors file; a loss per line.
void print_losses(const std::string& workload, const std::string& start_file, int steps,
                  bool captures);

/// Time and peak memory with and without capture, at several sizes.
void compare_sizes(const std::vector<std::string>& workloads);

/// What capture makes of a step.
void print_plan(const std::string& workload, bool graphviz);

/// How many MiB the peak resident memory grows after start-up.
void print_memory_growth(const std::string& workload, int steps, bool captures);

}  // namespace bench

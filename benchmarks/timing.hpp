// The peers' method: the median of seven runs of a loop.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <keyrail/plugins/settings.hpp>

namespace bench {

double mean_seconds(int repeats, auto&& body) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) body();
  keyrail::default_device().synchronize();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / repeats;
}

double median_seconds(int repeats, auto&& body) {
  std::array<double, 7> runs{};
  for (double& seconds : runs) seconds = mean_seconds(repeats, body);
  std::sort(runs.begin(), runs.end());
  return runs[runs.size() / 2];
}

}  // namespace bench

// The conformance suite.
#pragma once

#include <cstdint>
#include <keyrail/core/device.hpp>
#include <string>

namespace keyrail::conform {

struct Options {
  std::string target;  ///< a device's name, or the path of a plugin
  bool is_strict = false;
  bool is_quick = false;
  bool only_lists = false;
  std::uint64_t seed = 1;
  std::string filter = "*";  ///< as GoogleTest's
  std::string expected_failures_path;
  std::string junit_path;
  std::string json_path;
  int jobs = 1;
  double timeout_seconds = 120;  ///< per case
};

/// Loads the plugin if `target` is a path.
Device open_target(const std::string& target);

/// These return an exit status. The suite forks, so no plugin may be loaded before it runs.
int run_suite(const Options& options);
int run_bench(const Options& options);

}  // namespace keyrail::conform

// What the environment and the configuration file ask for.
#pragma once

#include <keyrail/plugins/settings.hpp>
#include <map>
#include <string>
#include <vector>

namespace keyrail {

using BackendOptions = std::map<std::string, std::string>;

struct Configuration {
  std::vector<std::string> devices{"cpu"};  ///< in order of preference
  std::string devices_source = "default";
  Fallback fallback = Fallback::kWarn;
  int threads = 0;
  std::vector<std::string> plugin_path;
  std::map<std::string, BackendOptions> backends;
  std::string errors;  ///< one line for each variable or file that was left out as broken
};

/// The file overlaid with the environment, read afresh.
Configuration read_configuration();

/// Read once per process. If there were errors, the first call throws them, and later calls go on
/// without what was broken.
const Configuration& configuration();

/// Throws an error that begins with "FILE:LINE: ".
Configuration read_config_file(const std::string& path);

// Each value has one parser, whether it comes from the file, the environment or the API.
std::vector<std::string> parse_device_list(std::string_view list);
Fallback parse_fallback(std::string_view word);
int parse_thread_count(std::string_view digits);
std::string parse_plugin_folder(std::string_view folder);

}  // namespace keyrail

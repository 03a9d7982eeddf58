#include "configuration.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <keyrail/core/check.hpp>
#include <keyrail/core/suggest.hpp>

#include "text.hpp"

namespace keyrail {
namespace {

// More is a typing error, and OpenMP ends the process when it cannot start a thread.
constexpr int kMostThreads = 4096;

/// Empty in a set-user-ID program, whose caller must not choose the code that it loads.
std::string environment_variable(const char* name) {
  const char* value = secure_getenv(name);
  return value == nullptr || normalized(value).empty() ? "" : value;
}

/// Empty if there is none. A file that KEYRAIL_CONFIG names has to exist.
std::string config_file_path() {
  if (std::string named = environment_variable("KEYRAIL_CONFIG"); !named.empty()) return named;
  std::filesystem::path folder = environment_variable("XDG_CONFIG_HOME");
  if (folder.is_relative())
    folder = std::filesystem::path(environment_variable("HOME")) / ".config";
  const std::filesystem::path file = folder / "keyrail/config.toml";
  std::error_code unreadable;
  return file.is_absolute() && exists(file, unreadable) ? file.string() : "";
}

void note_error(Configuration& config, std::string_view error) {
  if (!config.errors.empty()) config.errors += '\n';
  config.errors += error;
}

void overlay_environment(Configuration& config) {
  const auto overlay = [&](const char* variable, auto apply) {
    const std::string value = environment_variable(variable);
    try {
      if (!value.empty()) apply(value);
    } catch (const Error& error) {
      note_error(config, fmt::format("{}: {}", variable, error.what()));
    }
  };
  overlay("KEYRAIL_DEVICE", [&](std::string_view value) {
    config.devices = parse_device_list(value);
    config.devices_source = "KEYRAIL_DEVICE";
  });
  overlay("KEYRAIL_FALLBACK", [&](auto& value) { config.fallback = parse_fallback(value); });
  overlay("KEYRAIL_THREADS", [&](auto& value) { config.threads = parse_thread_count(value); });
  overlay("KEYRAIL_PLUGIN_PATH", [&](std::string_view value) {
    std::vector<std::string> folders = split_list(value, ':');
    for (std::string& folder : folders) folder = parse_plugin_folder(folder);
    config.plugin_path.insert(config.plugin_path.begin(), folders.begin(), folders.end());
  });
}

}  // namespace

std::vector<std::string> parse_device_list(std::string_view list) {
  std::vector<std::string> names = split_list(normalized(list), ',');
  check(!names.empty(), "no device is named");
  return names;
}

Fallback parse_fallback(std::string_view word) {
  const std::vector<std::string> words{"allow", "warn", "error"};  // in the order of Fallback
  const auto found = std::ranges::find(words, normalized(word));
  check(found != words.end(), "fallback must be allow, warn or error, not '{}'{}", word,
        did_you_mean(normalized(word), words));
  return static_cast<Fallback>(found - words.begin());
}

int parse_thread_count(std::string_view digits) {
  const int count = parse_count(digits).value_or(-1);
  check(count >= 0 && count <= kMostThreads,
        "the thread count must be a whole number from 0 to {}, not '{}'", kMostThreads, digits);
  return count;
}

std::string parse_plugin_folder(std::string_view folder) {
  check(folder.starts_with('/'),
        "the plugin folder '{}' is not an absolute path, and plugins are never loaded from the "
        "working directory",
        folder);
  return std::string(folder);
}

Configuration read_configuration() {
  Configuration config;
  try {
    if (const std::string path = config_file_path(); !path.empty()) config = read_config_file(path);
  } catch (const Error& error) {
    note_error(config, error.what());
  }
  overlay_environment(config);
  return config;
}

const Configuration& configuration() {
  static const Configuration& config = *new Configuration(read_configuration());  // used at exit
  static std::atomic_flag reported;
  if (!config.errors.empty() && !reported.test_and_set()) throw ValueError(config.errors);
  return config;
}

}  // namespace keyrail

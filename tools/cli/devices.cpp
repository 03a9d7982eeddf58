#include <keyrail/core/check.hpp>
#include <keyrail/plugins/plugins.hpp>
#include <keyrail/plugins/settings.hpp>

#include "commands.hpp"

namespace keyrail::cli {
namespace {

void print_plugin(const PluginReport& plugin) {
  fmt::print("{}  ({})\n", plugin.name, plugin.path);
  if (!plugin.rejection.empty()) {
    fmt::print("  rejected: {}\n", plugin.rejection);
  } else if (plugin.devices.empty()) {
    fmt::print("  no devices\n");
  }
  for (const DeviceReport& device : plugin.devices) {
    fmt::print("  {:<12} {}{}\n", device.name, device.description, device.is_gpu ? " [GPU]" : "");
  }
}

void print_default_device() {
  const DeviceChoice choice = default_device_choice();
  const bool configured = choice.source != "default";
  fmt::print("default device: {} ({})\n", choice.device,
             configured ? "chosen by " + choice.source : "no setting names another");
  for (const std::string& reason : choice.passed_over) fmt::print("  passed over: {}\n", reason);
}

void print_other_settings() {
  constexpr const char* kFallbacks[] = {"allow", "warn", "error"};
  fmt::print("fallback: {}\n", kFallbacks[static_cast<int>(fallback())]);
  fmt::print("threads: {}\n",
             thread_count() > 0 ? std::to_string(thread_count()) : "left to the backend");
  fmt::print("plugin folders:\n");
  for (const std::string& folder : plugin_folders()) fmt::print("  {}\n", folder);
}

}  // namespace

int show_devices() {
  const std::vector<PluginReport> plugins = list_plugins();
  for (const PluginReport& plugin : plugins) print_plugin(plugin);
  fmt::print("{}\n", plugins.empty() ? "no plugins found\n" : "");
  print_other_settings();
  std::fflush(stdout);  // so that an unknown default device is reported below the list
  print_default_device();
  return 0;
}

}  // namespace keyrail::cli

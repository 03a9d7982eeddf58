// Finding and loading plugins by hand. Naming a Device does both without any of this.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace keyrail {

/// Searches this absolute folder for libkeyrail_NAME.so, ahead of the configured folders.
void add_plugin_folder(std::string_view folder);

/// Loads the file libkeyrail_NAME.so at `path`. Returns NAME, which from then on names its devices.
std::string load_plugin(std::string_view path);

/// Overrides a key of the file's [backends.NAME] table. The plugin must not be loaded yet.
void set_backend_option(std::string_view backend, std::string_view key, std::string_view value);

struct DeviceReport {
  std::string name;  ///< as `to_string(Device)` gives it
  std::string description;
  bool is_gpu;
};

struct PluginReport {
  std::string name;
  std::string path;
  std::string rejection;  ///< why it cannot be used; empty if it can
  std::vector<DeviceReport> devices;
};

/// Loads every plugin that can be found, and opens no device.
std::vector<PluginReport> list_plugins();

/// The folders that are searched, in order.
std::vector<std::string> plugin_folders();

}  // namespace keyrail

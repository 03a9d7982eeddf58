// Which files are plugins, judged by their names alone.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace keyrail {

struct PluginFile {
  std::string name;
  std::string path;
};

/// Nothing unless the file is called libkeyrail_NAME.so.
std::optional<PluginFile> as_plugin_file(const std::string& path);

/// Folder by folder, and by name within each. A folder that cannot be read holds none.
std::vector<PluginFile> find_plugin_files(const std::vector<std::string>& folders);

}  // namespace keyrail

#include "discovery.hpp"

#include <filesystem>
#include <set>

#include "text.hpp"

namespace keyrail {
namespace fs = std::filesystem;

std::optional<PluginFile> as_plugin_file(const std::string& path) {
  constexpr std::string_view kPrefix = "libkeyrail_";
  const fs::path file = path;
  const std::string stem = file.stem();
  if (file.extension() != ".so" || !stem.starts_with(kPrefix) || stem == kPrefix) return {};
  // One spelling per folder, so that a file that is reached twice counts once.
  std::error_code unresolved;
  const fs::path folder = fs::absolute(file).parent_path();
  const fs::path resolved = fs::canonical(folder, unresolved);
  return {{normalized(stem.substr(kPrefix.size())),
           (unresolved ? folder : resolved) / file.filename()}};
}

std::vector<PluginFile> find_plugin_files(const std::vector<std::string>& folders) {
  std::vector<PluginFile> files;
  for (const std::string& folder : folders) {
    std::error_code unreadable;
    const std::set<fs::path> entries(fs::directory_iterator(folder, unreadable), {});
    for (const fs::path& entry : entries) {
      if (std::optional<PluginFile> file = as_plugin_file(entry)) files.push_back(*file);
    }
  }
  return files;
}

}  // namespace keyrail

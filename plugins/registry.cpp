// Every plugin file that the process has seen, and what came of loading it.
#include "registry.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <keyrail/core/check.hpp>
#include <keyrail/core/suggest.hpp>
#include <list>
#include <mutex>

#include "discovery.hpp"
#include "library.hpp"
#include "plugin.hpp"
#include "text.hpp"

namespace keyrail {
namespace {

/// One try at loading a file. It is repeated only if it did not get as far as the table.
struct Attempt {
  PluginFile file;
  const kr_backend* table = nullptr;
  std::unique_ptr<Plugin> plugin;
  std::string rejection;

  Plugin& plugin_or_throw() const {
    check<Error>(plugin != nullptr, "the plugin {} was rejected: {}", file.path, rejection);
    return *plugin;
  }
};

class Registry {
 public:
  std::vector<std::string> added_folders;
  std::map<std::string, BackendOptions> added_options;

  std::vector<std::string> folders() const {
    std::vector<std::string> all = added_folders;
    const std::vector<std::string>& configured = configuration().plugin_path;
    all.append_range(configured);
    all.push_back(own_library_folder() + "/keyrail");
    return all;
  }

  /// Where several have one name, the first counts.
  std::vector<PluginFile> files() const {
    std::vector<PluginFile> all;
    for (const auto& [name, attempt] : running_) all.push_back(attempt->file);
    for (PluginFile& file : find_plugin_files(folders())) {
      if (!std::ranges::contains(all, file.path, &PluginFile::path)) all.push_back(file);
    }
    return all;
  }

  bool is_running(const std::string& name) const { return running_.contains(name); }

  Plugin& plugin_named(const std::string& name) {
    if (is_running(name)) return *running_[name]->plugin;
    std::vector<std::string> names;
    for (const PluginFile& file : files()) {
      if (file.name == name) return load(file).plugin_or_throw();
      names.push_back(file.name);
    }
    fail("unknown device '{0}': libkeyrail_{0}.so is not in {1} (plugins found: {2}){3}", name,
         fmt::join(folders(), " or "),
         names.empty() ? "none" : fmt::to_string(fmt::join(names, ", ")),
         did_you_mean(name, names));
  }

  const Attempt& load(const PluginFile& file) {
    std::erase_if(attempts_, [](const Attempt& old) { return old.table == nullptr; });
    for (const Attempt& attempt : attempts_) {
      if (attempt.file.path == file.path) return attempt;
    }
    Attempt attempt{file, nullptr, nullptr, ""};
    try {
      start(attempt);
    } catch (const std::exception& error) {
      attempt.rejection = *error.what() != '\0' ? error.what() : "it gave no reason";
    }
    const Attempt& kept = attempts_.emplace_back(std::move(attempt));
    if (kept.plugin) running_[file.name] = &kept;
    return kept;
  }

 private:
  void start(Attempt& attempt) {
    const std::string& name = attempt.file.name;
    if (is_running(name)) fail("'{}' is already loaded from {}", name, running_[name]->file.path);
    const int backend_id = static_cast<int>(running_.size());
    check(backend_id < kMaxBackends, "{} backends are loaded, which is the limit", kMaxBackends);

    const kr_backend& table = load_backend_table(attempt.file.path);
    for (const Attempt& other : attempts_) {
      check(other.table != &table, "it is a link to {}; a copy would work", other.file.path);
    }
    attempt.table = &table;
    attempt.plugin = std::make_unique<Plugin>(name, backend_id, table, options_for(name));
  }

  BackendOptions options_for(const std::string& name) {
    BackendOptions options = added_options[name];
    const auto& tables = configuration().backends;
    if (tables.contains(name)) options.insert(tables.at(name).begin(), tables.at(name).end());
    return options;
  }

  std::list<Attempt> attempts_;
  std::map<std::string, const Attempt*> running_;
};

/// The registry, locked for as long as this lives.
class LockedRegistry {
 public:
  Registry* operator->() const { return &shared().registry; }

 private:
  struct Shared {
    std::mutex mutex;
    Registry registry;
  };

  /// Never destroyed: tensors with static storage use their devices during exit.
  static Shared& shared() {
    static Shared& instance = *new Shared;
    return instance;
  }

  std::lock_guard<std::mutex> lock_{shared().mutex};
};

}  // namespace

Device open_device(const std::string& backend, int index) {
  return LockedRegistry()->plugin_named(backend).open(index);
}

void add_plugin_folder(std::string_view folder) {
  LockedRegistry()->added_folders.push_back(parse_plugin_folder(folder));
}

std::vector<std::string> plugin_folders() { return LockedRegistry()->folders(); }

std::string load_plugin(std::string_view path) {
  configuration();  // its errors are not the plugin's
  const std::optional<PluginFile> file = as_plugin_file(std::string(path));
  if (!file) fail("load_plugin: {} is not called libkeyrail_NAME.so", path);
  LockedRegistry()->load(*file).plugin_or_throw();
  return file->name;
}

void set_backend_option(std::string_view backend, std::string_view key, std::string_view value) {
  const LockedRegistry registry;
  const std::string name = normalized(backend);
  check(!registry->is_running(name), "set_backend_option: '{}' has started already", name);
  registry->added_options[name][normalized(key)] = value;
}

std::vector<PluginReport> list_plugins() {
  const LockedRegistry registry;
  std::vector<PluginReport> reports;
  for (const PluginFile& file : registry->files()) {
    PluginReport report{file.name, file.path, "", {}};
    const auto earlier = std::ranges::find(reports, file.name, &PluginReport::name);
    if (earlier != reports.end()) {
      report.rejection = "it is hidden by " + earlier->path;
    } else if (const Attempt& attempt = registry->load(file); attempt.plugin) {
      report.devices = attempt.plugin->describe_devices();
    } else {
      report.rejection = attempt.rejection;
    }
    reports.push_back(std::move(report));
  }
  return reports;
}

}  // namespace keyrail

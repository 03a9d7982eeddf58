// The keys of the TOML file.
#include <toml++/toml.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <keyrail/core/check.hpp>
#include <keyrail/core/suggest.hpp>
#include <set>

#include "configuration.hpp"
#include "text.hpp"

namespace keyrail {
namespace {

/// A string's content, or a number or bool as TOML writes it.
std::string text_of(const toml::node& node) {
  if (const auto* string = node.as_string()) return string->get();
  if (const auto* integer = node.as_integer()) return std::to_string(integer->get());
  if (const auto* real = node.as_floating_point()) return fmt::format("{}", real->get());
  if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
  fail("expected a string, a number, true or false");
}

/// A lone string stands for a list of one.
std::vector<std::string> strings_of(const toml::node& node) {
  std::vector<std::string> strings;
  const auto add = [&](const toml::node& item) {
    check(item.is_string(), "expected a string or a list of strings");
    strings.push_back(text_of(item));
  };
  if (const toml::array* list = node.as_array()) {
    for (const toml::node& item : *list) add(item);
  } else {
    add(node);
  }
  return strings;
}

class FileReader {
 public:
  explicit FileReader(std::string path) : path_(std::move(path)) {}

  Configuration read() {
    std::ifstream file(path_, std::ios::binary);
    check(file.is_open(), "{}: cannot be read: {}", path_, std::strerror(errno));
    check(!std::filesystem::is_directory(path_), "{}: is a folder, not a TOML file", path_);
    try {
      for_each_key(toml::parse(file), [&](auto& key, auto& value) { read_setting(key, value); });
    } catch (const toml::parse_error& error) {
      line_ = error.source().begin.line;
      fail("{}: {}", place(), error.description());
    } catch (Error& error) {
      error.blame(place());
      throw;
    }
    return config_;
  }

 private:
  std::string place() const { return fmt::format("{}:{}", path_, line_); }

  void for_each_key(const toml::node& node, auto read_key) {
    check(node.is_table(), "expected a table, such as [backends.cpu]");
    std::set<std::string> seen;
    for (const auto& [key, value] : *node.as_table()) {
      line_ = value.source().begin.line;
      const std::string name = normalized(key.str());
      check(seen.insert(name).second, "'{}' is set twice, in different letter case", name);
      read_key(name, value);
    }
  }

  void read_setting(const std::string& key, const toml::node& value) {
    if (key == "device") {
      std::string list;
      for (const std::string& name : strings_of(value)) list += name + ',';
      config_.devices = parse_device_list(list);
      config_.devices_source = place();
    } else if (key == "fallback") {
      config_.fallback = parse_fallback(text_of(value));
    } else if (key == "threads") {
      config_.threads = parse_thread_count(text_of(value));
    } else if (key == "plugin_path") {
      for (const std::string& folder : strings_of(value)) {
        config_.plugin_path.push_back(parse_plugin_folder(folder));
      }
    } else if (key == "backends") {
      for_each_key(value, [&](auto& backend, auto& options) { read_options(backend, options); });
    } else {
      fail("unknown key '{}'{}", key,
           did_you_mean(key, {"device", "fallback", "threads", "plugin_path", "backends"}));
    }
  }

  void read_options(const std::string& backend, const toml::node& options) {
    for_each_key(options,
                 [&](auto& key, auto& value) { config_.backends[backend][key] = text_of(value); });
  }

  std::string path_;
  toml::source_index line_ = 0;
  Configuration config_;
};

}  // namespace

Configuration read_config_file(const std::string& path) { return FileReader(path).read(); }

}  // namespace keyrail

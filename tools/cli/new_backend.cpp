// Writes out sdk/template under a backend's name.
#include <strings.h>

#include <keyrail/plugins/plugins.hpp>
#include <map>

#include "backend_name.hpp"
#include "commands.hpp"
#include "files.hpp"

namespace keyrail::cli {
namespace {

namespace fs = std::filesystem;
using Replacements = std::vector<std::pair<std::string_view, std::string>>;

const std::map<std::string_view, std::string_view> kTemplate = {
#include "template.inc"
};

/// In one pass, so that nothing in a replacement is taken for a placeholder.
std::string replaced(std::string_view text, const Replacements& replacements) {
  std::string result;
  while (!text.empty()) {
    const auto found = std::ranges::find_if(
        replacements, [&](const auto& each) { return text.starts_with(each.first); });
    const bool matches = found != replacements.end();
    result += matches ? std::string_view(found->second) : text.substr(0, 1);
    text.remove_prefix(matches ? found->first.size() : 1);
  }
  return result;
}

/// The last plugin folder is the one beside the library that is running.
std::string package_folder() {
  return fs::weakly_canonical(plugin_folders().back()).parent_path() / "cmake/keyrail";
}

std::string name_for(const fs::path& folder) {
  const fs::path full = absolute(folder).lexically_normal();
  std::string name = (full.has_filename() ? full : full.parent_path()).filename();
  check_backend_name(name);
  for (const char* taken : {"auto", "cpu", "reference"}) {
    check(strcasecmp(name.c_str(), taken) != 0,
          "'{}' cannot name a backend: Keyrail has a device of that name", name);
  }
  return name;
}

}  // namespace

int new_backend(const std::string& folder) {
  check(!folder.empty(), "new-backend needs a folder");
  const std::string name = name_for(folder);
  check(!fs::exists(folder) || (fs::is_directory(folder) && fs::is_empty(folder)),
        "{}: is there already, and is not an empty folder", folder);

  // The suffix keeps a name such as 'new' or 'std' usable.
  const Replacements replacements = {
      {"scaffold_backend", replaced(name, {{"-", "_"}}) + "_backend"},
      {"scaffold", name},
      {"@PACKAGE_FOLDER@",
       replaced(package_folder(), {{"\\", "\\\\"}, {"\"", "\\\""}, {"$", "\\$"}})}};
  for (const auto& [file, text] : kTemplate)
    write_text(fs::path(folder) / file, replaced(text, replacements));

  fmt::print(
      "Wrote the backend '{0}' to {1}. In that folder:\n"
      "  cmake -B build && cmake --build build\n"
      "  keyrail conform build/libkeyrail_{0}.so --quick\n",
      name, folder);
  return 0;
}

}  // namespace keyrail::cli

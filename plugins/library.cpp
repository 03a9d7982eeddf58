#include "library.hpp"

#include <link.h>

#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>
#include <fstream>
#include <keyrail/core/check.hpp>

namespace keyrail {
namespace {

constexpr const char* kEntryPoint = "keyrail_plugin";

/// The loader maps a half-copied library without complaint, and then dies of SIGBUS.
void check_complete(const std::string& path) {
  ElfW(Ehdr) header{};
  std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(&header), sizeof header);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return;
  const std::uintmax_t end = header.e_shoff + std::uintmax_t{header.e_shnum} * header.e_shentsize;
  check<Error>(end <= std::filesystem::file_size(path),
               "the file is cut short, or built for another machine");
}

/// Boost wraps the loader's own words in a text about file descriptors.
std::string_view loader_message(std::string_view what) {
  constexpr std::string_view kOpening = "(dlerror: ";
  const std::size_t start = what.find(kOpening);
  if (start == std::string_view::npos) return what;
  what.remove_prefix(start + kOpening.size());
  return what.substr(0, what.rfind(')'));
}

// Resolved at load time: the loader may know this library by a relative path, and the program may
// change its directory later.
[[maybe_unused]] const std::string& folder_at_load_time = own_library_folder();

}  // namespace

const kr_backend& load_backend_table(const std::string& path) {
  namespace mode = boost::dll::load_mode;
  // Binding now turns a missing symbol into a rejection instead of a later abort.
  const auto never_unloaded = static_cast<mode::type>(RTLD_NODELETE);
  const mode::type flags = mode::rtld_now | mode::rtld_local | never_unloaded;
  try {
    check<Error>(std::filesystem::is_regular_file(path), "there is no such file");
    check_complete(path);
    const boost::dll::shared_library library(path, flags);
    check<Error>(library.has(kEntryPoint), "it is no plugin: it does not export {}", kEntryPoint);
    const kr_backend* table = library.get<decltype(keyrail_plugin)>(kEntryPoint)();
    check<Error>(table != nullptr, "{} returned null", kEntryPoint);
    return *table;
  } catch (const std::system_error& error) {
    fail<Error>("it cannot be loaded: {}", loader_message(error.what()));
  }
}

const std::string& own_library_folder() {
  static const std::string& folder =
      *new std::string(std::filesystem::absolute(boost::dll::this_line_location()).parent_path());
  return folder;
}

}  // namespace keyrail

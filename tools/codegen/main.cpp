// keyrail-codegen OUTPUT_FOLDER TABLE.yaml...
#include <cstdio>
#include <fstream>
#include <keyrail/core/check.hpp>
#include <sstream>

#include "emit.hpp"

namespace {

using namespace keyrail::codegen;

/// Leaves an unchanged file alone, so that nothing rebuilds for it.
void write_if_changed(const std::filesystem::path& path, const std::string& text) {
  std::ostringstream old;
  old << std::ifstream(path).rdbuf();
  if (old.str() == text) return;
  std::filesystem::create_directories(path.parent_path());
  std::ofstream file(path);
  keyrail::check(static_cast<bool>(file << text << std::flush), "cannot write {}", path.string());
}

}  // namespace

int main(int argc, char** argv) try {
  keyrail::check(argc > 2, "usage: keyrail-codegen OUTPUT_FOLDER TABLE.yaml...");
  std::vector<Entry> declared;
  for (int i = 2; i < argc; ++i) {
    for (Entry& entry : read_family(argv[i])) declared.push_back(std::move(entry));
  }
  const std::vector<Entry> entries = expand(declared);
  Files files;
  emit_operators(entries, files);
  emit_api(entries, files);
  emit_derivatives(entries, files);
  emit_samples(entries, files);
  for (const auto& [path, text] : files) {
    write_if_changed(std::filesystem::path(argv[1]) / path,
                     "// Generated from ops/table.\n" + text);
  }
  write_if_changed(std::filesystem::path(argv[1]) / "ops/generated/reference.md",
                   reference_page(entries));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

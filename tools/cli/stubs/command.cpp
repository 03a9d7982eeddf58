// Writes a manifest's header, and looks for the definitions of what that declares.
#include <set>

#include "commands.hpp"
#include "files.hpp"
#include "stubs/header.hpp"

namespace keyrail::cli {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> sources_beside(const fs::path& manifest) {
  const std::set<fs::path> extensions = {".cpp", ".cc", ".cxx", ".cu", ".mm"};
  std::vector<std::string> sources;
  for (const fs::path& file : fs::directory_iterator(absolute(manifest).parent_path())) {
    if (extensions.contains(file.extension())) sources.push_back(file);
  }
  return sources;
}

/// Drops comments and spaces, so that `Kernels :: relu (` is found and `// Kernels::relu(` is not.
std::string bare_code(std::string_view text) {
  std::string code;
  const auto skip_past = [&](std::string_view end) {
    const std::size_t at = text.find(end, 2);
    text.remove_prefix(at == std::string_view::npos ? text.size() : at + end.size());
  };
  bool is_in_string = false;
  while (!text.empty()) {
    if (!is_in_string && (text.starts_with("//") || text.starts_with("/*"))) {
      skip_past(text[1] == '/' ? "\n" : "*/");
      continue;
    }
    if (text[0] == '"' || text[0] == '\n') is_in_string = text[0] == '"' && !is_in_string;
    if (std::isspace(static_cast<unsigned char>(text[0])) == 0) code += text[0];
    text.remove_prefix(1);
  }
  return code;
}

/// Returns how many there are.
int report_missing(const Manifest& manifest, const std::vector<std::string>& sources) {
  std::string code;
  for (const std::string& source : sources) code += bare_code(read_text(source));
  int count = 0;
  for (const ListedOperator& op : manifest.operators) {
    for (const Function& each : functions_of(op)) {
      const std::string name = manifest.class_name + "::" + each.name;
      if (code.contains(name + "(")) continue;
      warn(fmt::format("{}: the {} of '{}' is missing; in namespace {}, define\n  {} {}({})",
                       op.place, each.role, op.schema.full_name(), manifest.cpp_namespace,
                       each.returns, name, each.parameters));
      ++count;
    }
  }
  return count;
}

/// An unchanged header keeps its date, which spares a rebuild.
void update(const fs::path& header, const std::string& text) {
  const std::string old = is_regular_file(header) ? read_text(header) : "";
  check(old.empty() || old.starts_with(kGeneratedMark),
        "{}: `keyrail stubs` did not write this file, and leaves it alone; choose another --output",
        header.string());
  if (old != text) write_text(header, text);
}

}  // namespace

int write_stubs(const StubOptions& options) {
  const Manifest manifest = read_manifest(options.manifest);
  const fs::path path = options.manifest;
  const fs::path beside = path.parent_path() / (path.stem().string() + "_stubs.hpp");
  const fs::path header = options.output.empty() ? beside : fs::path(options.output);
  update(header, header_text(manifest));
  fmt::print("{}: {} operator{}\n", header.string(), manifest.operators.size(),
             manifest.operators.size() == 1 ? "" : "s");
  std::fflush(stdout);

  // Before the first source exists, the missing functions are a list to work from, and no error.
  const std::vector sources = options.sources.empty() ? sources_beside(path) : options.sources;
  return report_missing(manifest, sources) > 0 && !sources.empty() ? 1 : 0;
}

}  // namespace keyrail::cli

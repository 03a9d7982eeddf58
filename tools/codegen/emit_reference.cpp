#include <algorithm>
#include <keyrail/core/check.hpp>
#include <utility>

#include "emit.hpp"
#include "text.hpp"

namespace keyrail::codegen {
namespace {

constexpr std::string_view kIntroduction = R"(# Operator reference

Names, arguments and results are ATen's, but for the [differences](differences.md). Each is a function
in C++ and Python, and also a method if its first argument is `self`. `keyrail explain NAME` shows how
one runs. The build target `keyrail_reference_page` writes this page from `ops/table`.
)";

std::string further_forms(const Entry& entry, const std::vector<Entry>& entries) {
  std::vector<std::string> names;
  for (const Entry& other : entries) {
    if (other.form != Entry::Form::kDeclared && other.form != Entry::Form::kGradient &&
        other.origin == entry.schema.full_name()) {
      names.push_back("`" + other.schema.full_name() + "`");
    }
  }
  return join_text(names);
}

}  // namespace

std::string reference_page(const std::vector<Entry>& entries) {
  std::vector<const Entry*> listed;
  for (const Entry& entry : entries) {
    if (entry.form == Entry::Form::kDeclared) listed.push_back(&entry);
  }
  std::ranges::sort(listed, {}, [](const Entry* entry) {
    return std::tuple(entry->family, entry->schema.name.starts_with('_'),
                      entry->schema.full_name());
  });
  std::string page(kIntroduction);
  std::string family;
  for (const Entry* entry : listed) {
    if (std::exchange(family, entry->family) != entry->family)
      page += fmt::format("\n## {}\n\n| schema | further forms |\n|---|---|\n", family);
    page +=
        fmt::format("| `{}` | {} |\n", to_string(entry->schema), further_forms(*entry, entries));
  }
  return page;
}

}  // namespace keyrail::codegen

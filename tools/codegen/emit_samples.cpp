#include <keyrail/core/check.hpp>

#include "emit.hpp"
#include "text.hpp"

namespace keyrail::codegen {

void emit_samples(const std::vector<Entry>& entries, Files& files) {
  // In reverse, so that the foreach form of an in-place form has been met before that one.
  std::map<std::string, std::vector<std::string>> variants;
  for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
    if (entry->origin.empty() || entry->form == Entry::Form::kGradient) continue;
    const std::vector<std::string>& own = variants[entry->schema.full_name()];
    std::vector<std::string>& siblings = variants[entry->origin];
    siblings.push_back(entry->schema.full_name());
    siblings.append_range(own);
  }
  std::string& rows = files["ops/generated/samples.inc"];
  for (const Entry& entry : entries) {
    if (entry.form != Entry::Form::kDeclared) continue;
    const std::string name = entry.schema.full_name();
    rows +=
        fmt::format("R\"({{op: {}, elementwise: {}, variants: [{}], data: {}}})\",\n", name,
                    entry.kind == Entry::Kind::kMap, join_text(variants[name]), entry.test_data);
  }
}

}  // namespace keyrail::codegen

#include <keyrail/core/check.hpp>

#include "emit.hpp"
#include "text.hpp"

namespace keyrail::codegen {

void emit_samples(const std::vector<Entry>& entries, Files& files) {
  std::string rows;
  for (const Entry& entry : entries) {
    if (entry.form != Entry::Form::kDeclared) continue;
    std::vector<std::string> differentiable;
    for (const Formula& formula : entry.derivative) {
      differentiable.insert(differentiable.end(), formula.inputs.begin(), formula.inputs.end());
    }
    rows += fmt::format(
        "    R\"({{op: {}, elementwise: {}, accepts: '{}', differentiable: {}, data: {}}})\",\n",
        entry.schema.full_name(), entry.kind == Entry::Kind::kMap, entry.accepts,
        entry.has_derivative ? "[" + join_text(differentiable) + "]" : "all", entry.test_data);
  }
  files["ops/generated/samples.inc"] = rows;
}

}  // namespace keyrail::codegen

#include <gmock/gmock.h>

#include <fstream>

#include "support/process.hpp"

namespace keyrail {
namespace {

using testing::HasSubstr;

constexpr const char* kSound =
    "- op: twice(Tensor self) -> Tensor\n  map: 2 * self\n  derivative: {self: 2 * grad}\n\n";

test::Outcome generate(const test::ScratchFolder& folder, const std::string& table) {
  std::ofstream(folder / "family.yaml") << table;
  return test::run_shell(KEYRAIL_CODEGEN " " + folder / "out" + " " + folder / "family.yaml");
}

TEST(Generator, DerivesEveryFormFromOneEntry) {
  const test::ScratchFolder folder;
  ASSERT_EQ(generate(folder, kSound).status, 0);
  const std::string functions =
      test::read_file(folder / "out/ops/include/keyrail/ops/functions.hpp");
  for (const char* line :
       {"Tensor twice(const Tensor& self);", "const Tensor& twice_(const Tensor& self);",
        "const Tensor& twice_out(const Tensor& out, const Tensor& self);",
        "Tensors foreach_twice(TensorList self);", "void foreach_twice_(TensorList self);"}) {
    EXPECT_THAT(functions, HasSubstr(line));
  }
}

TEST(Generator, RefusesAContradictionWithFileAndLine) {
  const std::string f = "- op: f(Tensor self, int n) -> Tensor\n  samples: []\n";
  const std::string map = f + "  map: self\n";
  const std::pair<std::string, const char*> faults[] = {
      {f, "needs one of"},
      {map, "needs a 'derivative'"},
      {map + "  reduce: self\n", "'reduce' is a second definition"},
      {map + "  composite: self\n  derivative: none\n", "'composite' is a second definition"},
      {map + "  map: self\n", "given twice"},
      {map + "  derivatve: none\n", "did you mean 'derivative'?"},
      {map + "  derivative: {other: grad}\n", "'other', which is no parameter"},
      {map + "  derivative: {n: grad}\n", "cannot name 'n', which is int"},
      {map + "  derivative: {self: self}\n", "does not use 'grad'"},
      {map + "  derivative: {self: grad}\n  result: bool\n", "no floating result"},
      {map + "  derivative: none\n  promote: floating\n  accepts: integral\n",
       "accepts only integers"},
      {map + "  derivative: none\n  promote: float\n", "must be one of"},
      {map + "  derivative: none\n  domain: {x: [0, 1]}\n", "no parameter 'x'"},
      {f + "  view: self\n  derivative: none\n", "must be Tensor(a)"},
      {f + "  composite: self\n  promote: common\n", "only 'map' and 'reduce'"},
      {"- op: f_(Tensor self) -> Tensor\n  composite: self\n", "ends in '_' exactly if"},
      {"- op: f(Tensor self) -> Tensor\n  composite: self\n", "'samples' is missing"},
      {"- op: f(Tensor self -> Tensor\n", "expected ')'"},
      {kSound, "already declared at"},
  };
  for (const auto& [entry, cause] : faults) {
    const test::ScratchFolder folder;
    const test::Outcome outcome = generate(folder, kSound + entry);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.output, testing::AllOf(HasSubstr("family.yaml:5: "), HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace keyrail

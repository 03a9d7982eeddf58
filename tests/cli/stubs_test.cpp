#include <gmock/gmock.h>

#include "cli/command.hpp"

namespace keyrail::test {
namespace {

using testing::HasSubstr;

const std::string kNames = "backend: chip\ncpp_namespace: acme::chip\nclass_name: Ops\n";

class Stubs : public testing::Test {
 protected:
  Outcome run(const std::string& manifest, const std::string& arguments = "") const {
    folder.write("backend.yaml", manifest);
    return keyrail("stubs backend.yaml " + arguments, "cd " + folder.path() + " &&");
  }

  std::string header() const { return read_file(folder / "backend_stubs.hpp"); }

  const ScratchFolder folder;
};

TEST_F(Stubs, DeclaresTypedKernels) {
  EXPECT_EQ(run(kNames + "supported: [add.Tensor]\nautograd: [relu]").status, 0);
  EXPECT_THAT(header(), HasSubstr("namespace acme::chip {"));
  EXPECT_THAT(header(), HasSubstr("add_Tensor(sdk::Device& device, sdk::Tensor self, sdk::Tensor "
                                  "other, sdk::Scalar alpha, sdk::Output result);"));
  EXPECT_THAT(header(), HasSubstr(R"({"relu", nullptr, {"self", "result"}, relu_derivative})"));
}

TEST_F(Stubs, ReadsAFileFromWindows) {
  run(kNames + "supported: [relu]");
  const std::string expected = header();
  EXPECT_EQ(run("\xEF\xBB\xBF"
                "backend: chip\r\ncpp_namespace: acme::chip\r\nclass_name: Ops\r\n"
                "supported:\r\n- relu\r\n")
                .status,
            0);
  EXPECT_EQ(header(), expected);
}

TEST_F(Stubs, NamesEachMistakeAndItsLine) {
  const std::pair<std::string, const char*> cases[] = {
      {kNames + "suported: [relu]", ":4: unknown key 'suported'; did you mean 'supported'?"},
      {kNames + "supported:\n- rleu", ":5: there is no operator 'rleu'; did you mean 'relu'?"},
      {kNames + "supported: [relu]\nautograd: [relu]", ":5: 'relu' is in both"},
      {kNames + "supported: [relu, relu]", ":4: 'relu' is listed twice"},
      {kNames + "supported: [relu]\nsupported: [exp]", ":5: the key 'supported' is given twice"},
      {kNames + "supported: [relu_]", ":4: 'relu_' writes to an argument; list 'relu' instead"},
      {kNames + "supported: [view]", ":4: 'view' is a view"},
      {kNames + "supported: [layer_norm]", ":4: 'layer_norm' is never offered"},
      {kNames + "supported: relu", ":4: 'supported' must be a list"},
      {kNames + "supported: [[relu]]", ":4: expected an operator"},
      {kNames + "autograd:\n- relu: [slef]", ":5: 'relu' has no tensor 'slef'; did you mean"},
      {kNames + "supported:\n- relu(Tensor x) -> Tensor", ":5: 'relu' exists already"},
      {kNames + "supported:\n- f(Tensor[] x) -> Tensor", ":5: 'f' is never offered"},
      {kNames + "supported:\n- operators(Tensor x) -> Tensor", ":5: the kernel of 'operators'"},
      {kNames + "supported: [relu", ":4: end of sequence"},
      {"backend: a b", ":1: 'a b' cannot name a backend"},
      {"cpp_namespace: a.b", ":1: 'a.b' is no C++ namespace"},
      {"class_name: 1st", ":1: '1st' is no C++ class name"},
      {"backend: chip", ": the key 'class_name' is missing"},
      {"", ": expected one YAML document"},
      {kNames + "---\nsupported: [relu]", ": expected one YAML document"},
  };
  for (const auto& [manifest, message] : cases) {
    const auto [status, output] = run(manifest);
    EXPECT_EQ(status, 1) << manifest;
    EXPECT_THAT(output, HasSubstr(std::string("backend.yaml") + message));
  }
  EXPECT_EQ(header(), "");
}

TEST_F(Stubs, ShowsTheSignatureOfWhatIsMissing) {
  const std::string manifest = kNames + "supported: [neg]\nautograd: [relu]";
  folder.write("ops.cpp",
               "auto u = \"a//b\"; auto Ops :: relu\n(int);\n// Ops::neg(\n/* Ops::neg( */");
  const auto [status, output] = run(manifest);
  EXPECT_EQ(status, 1);
  EXPECT_THAT(output, HasSubstr("backend.yaml:4: the kernel of 'neg' is missing"));
  EXPECT_THAT(output, HasSubstr("sdk::KernelPtr Ops::neg(sdk::Device& device, sdk::Tensor self, "
                                "sdk::Output result)"));
  EXPECT_THAT(output, HasSubstr("backend.yaml:5: the derivative of 'relu' is missing"));
  EXPECT_THAT(output, testing::Not(HasSubstr("the kernel of 'relu'")));

  folder.write("more/ops.cpp", "Ops::neg() {} Ops::relu_derivative() {}");
  EXPECT_EQ(run(manifest, "ops.cpp more/ops.cpp").status, 0);
}

TEST_F(Stubs, OverwritesOnlyItsOwnOutput) {
  const std::string mine = folder.write("mine.hpp", "mine");
  EXPECT_THAT(run(kNames, "--output mine.hpp").output,
              HasSubstr("mine.hpp: `keyrail stubs` did not"));
  EXPECT_EQ(read_file(mine), "mine");
}

}  // namespace
}  // namespace keyrail::test

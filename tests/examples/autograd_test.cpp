#include <gmock/gmock.h>

#include "support/process.hpp"

namespace keyrail::test {
namespace {

using testing::HasSubstr;

Outcome run_example(const std::string& name, const std::string& arguments = "") {
  return run_shell("'" EXAMPLES "/" + name + "' " + arguments);
}

TEST(Examples, ThePhysicsInformedNetworkSolvesItsEquation) {
  EXPECT_THAT(run_example("pinn").output, HasSubstr("largest error 0.00"));
}

TEST(Examples, GradientsPerSampleFindTheWrongLabel) {
  EXPECT_THAT(run_example("per_sample_gradients").output, HasSubstr("example 42 has the largest"));
}

TEST(Examples, TheCustomOperatorHasItsKnownValues) {
  EXPECT_EQ(run_example("custom_operator").output, "W(1) = 0.567143, W''(1) = -0.214541\n");
}

TEST(Examples, TheGptLearnsToGoOnWithAText) {
  const ScratchFolder folder;
  std::string text = "\xEF\xBB\xBF";
  for (int i = 0; i < 40; ++i) text += "d\xC3\xA9j\xC3\xA0 vu\r\n";
  const auto [status, output] =
      run_example("gpt", folder.write("text", text) + " --steps 100 --length 22 --temperature 0.1");
  EXPECT_EQ(status, 0);
  EXPECT_THAT(output, testing::EndsWith(text.substr(3, 22)));
  EXPECT_THAT(run_example("gpt", folder.write("short", "hello")).output,
              HasSubstr("short has 5 bytes"));
}

}  // namespace
}  // namespace keyrail::test

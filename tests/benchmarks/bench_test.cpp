// What the scripts in benchmarks/peers read. No test judges a time.
#include <gmock/gmock.h>

#include <keyrail/keyrail.hpp>

#include "support/process.hpp"

namespace keyrail::test {
namespace {

using testing::HasSubstr;
using testing::MatchesRegex;

Outcome bench(const std::string& arguments) {
  return run_shell("'" KEYRAIL_BENCH "' " + arguments);
}

TEST(Bench, PrintsOneJsonObjectPerLine) {
  EXPECT_THAT(bench("calls --json").output,
              MatchesRegex("(\\{\"workload\": \"[a-z0-9_]+\", \"ns\": [0-9.]+\\}\n){8}"));
  EXPECT_THAT(bench("steps --json pinn").output,
              MatchesRegex("\\{\"workload\": \"pinn\", \"device\": \"cpu\", \"ms\": [0-9.]+, "
                           "\"first_step_s\": [0-9.]+\\}\n"));
}

TEST(Bench, TrainsEveryWorkload) {
  for (const std::string name : {"pinn", "lstm", "mlp", "cnn", "gpt", "curve"}) {
    EXPECT_THAT(bench("memory --steps 2 " + name).output, MatchesRegex("[0-9.]+\n")) << name;
  }
}

TEST(Bench, StartsFromTheGivenParametersAndData) {
  const ScratchFolder folder;
  TensorFile start{{{"y", full({1 << 20}, 3.0)}}};
  for (const char* position : {"0", "1", "2", "3"}) start.tensors[position] = zeros({});
  save_safetensors(folder / "start", start);
  EXPECT_EQ(bench("losses --steps 1 curve " + folder / "start").output, "9\n");
  EXPECT_THAT(bench("losses mlp " + folder / "start").output, HasSubstr("does not fit"));
}

TEST(Bench, ListsTheWorkloadsForAnUnknownOne) {
  const auto [status, output] = bench("steps unet");
  EXPECT_NE(status, 0);
  EXPECT_THAT(output, HasSubstr("unet not in {pinn,lstm,mlp,cnn,gpt,curve,resnet,vae}"));
}

}  // namespace
}  // namespace keyrail::test

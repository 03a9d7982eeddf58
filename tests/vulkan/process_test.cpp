#include <gmock/gmock.h>

#include <keyrail/keyrail.hpp>

#include "cli/command.hpp"
#include "driver.hpp"

namespace keyrail::test {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(VulkanProcess, SaysThatThereIsNoDriver) {
  const Outcome outcome =
      keyrail("devices", "VK_DRIVER_FILES=/dev/null/none VK_ICD_FILENAMES=/dev/null/none");
  EXPECT_THAT(outcome.output, HasSubstr("no Vulkan driver is installed"));
  EXPECT_THAT(outcome.output, HasSubstr("default device: cpu"));
}

TEST(VulkanProcess, IsCleanUnderTheValidationLayers) {
  const Outcome outcome = keyrail(
      "conform vulkan --strict --filter 'runtime.*:add_Tensor.values_*:pow_*.values_float32:"
      "sin.values_float32:addmm.*_float32:conv2d.gradients_float32:max_pool2d.gradients_float32:"
      "sum_*.values_float32:sort.values_int64:cumsum.values_int64:embedding.*_float32:"
      "_softmax.gradients_float32:_layer_norm_forward.gradients_float32'",
      "VK_LOADER_DEBUG=layer VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation "
      "VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT");
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  // The loader passes over a layer that is missing.
  EXPECT_THAT(outcome.output, HasSubstr("Inserted device layer \"VK_LAYER_KHRONOS_validation\""));
  EXPECT_THAT(outcome.output, Not(testing::ContainsRegex("Validation (Error|Warning)")));
}

TEST(VulkanProcess, WaitsForWorkInFlightBeforeAnyGlobalEnds) {
  in_fresh_process([](const ScratchFolder&) {
    static Tensor x = ones({256, 256}, float32, Device("vulkan"));
    for (int i = 0; i < 100; ++i) x = matmul(x, x).sin();
    EXPECT_GT(driver.submissions, 0);
    EXPECT_EQ(driver.waits, 0);
    std::atexit([] {
      if (driver.waits == 0) std::_Exit(1);
    });
  });
}

}  // namespace
}  // namespace keyrail::test

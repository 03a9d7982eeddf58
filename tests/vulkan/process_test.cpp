#include <gmock/gmock.h>

#include <filesystem>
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
      "conform vulkan --strict --filter 'runtime.*:add.Tensor.values_*:pow.*.values_float32:"
      "sin.values_float32:addmm.*_float32:conv2d.gradients_float32:max_pool2d.gradients_float32:"
      "sum.*.values_float32:sort.values_int64:cumsum.values_int64:embedding.*_float32'",
      "VK_LOADER_DEBUG=layer VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation "
      "VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT");
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  // The loader passes over a layer that is missing.
  EXPECT_THAT(outcome.output, HasSubstr("Inserted device layer \"VK_LAYER_KHRONOS_validation\""));
  EXPECT_THAT(outcome.output, Not(testing::ContainsRegex("Validation (Error|Warning)")));
}

TEST(VulkanProcess, RebuildsDamagedKernels) {
  const ScratchFolder cache;
  const auto run = [&] {
    return keyrail("conform vulkan --filter neg.values_float32", "XDG_CACHE_HOME=" + cache / "");
  };
  ASSERT_EQ(run().status, 0);
  const std::filesystem::directory_iterator entries(cache / "keyrail/vulkan");
  ASSERT_NE(entries, std::filesystem::directory_iterator());
  const std::filesystem::path entry = entries->path();
  const std::uintmax_t size = file_size(entry);
  resize_file(entry, size - 40);
  EXPECT_EQ(run().status, 0);
  EXPECT_EQ(file_size(entry), size);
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

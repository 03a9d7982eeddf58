#include <gmock/gmock.h>

#include "cli/command.hpp"
#include "support/specimen.hpp"

namespace keyrail::test {
namespace {

using testing::HasSubstr;

TEST(DevicesCommand, ShowsPluginsRejectionsAndTheChoice) {
  const ScratchFolder folder;
  const std::string chip = add_specimen(folder, "chip");
  const std::string junk = folder.write("libkeyrail_junk.so", std::string(999, 'x'));
  const std::string config = folder.write(
      "config.toml", "device = ['junk', 'chip:1']\n[backends.chip]\ndevices = 2\ngpu = 1");
  const auto [status, output] =
      keyrail("devices", "KEYRAIL_CONFIG=" + config + " KEYRAIL_PLUGIN_PATH=" + folder.path());
  EXPECT_EQ(status, 0);
  EXPECT_THAT(output, HasSubstr("chip  (" + chip + ")\n  chip         specimen, 0 threads\n" +
                                "  chip:1       specimen, 0 threads [GPU]\n"));
  EXPECT_THAT(output, HasSubstr("junk  (" + junk + ")\n  rejected: it cannot be loaded"));
  EXPECT_THAT(output, HasSubstr("default device: chip:1 (chosen by " + config + ":1)\n" +
                                "  passed over: the plugin " + junk));
}

TEST(DevicesCommand, FindsTheCpuPluginFromAnyDirectory) {
  const auto [status, output] = keyrail("devices", "cd / &&");
  EXPECT_EQ(status, 0);
  EXPECT_THAT(output, HasSubstr("default device: cpu (no setting names another)"));
}

TEST(DevicesCommand, ListsWhatExistsBeforeFailingOnAnUnknownDevice) {
  const auto [status, output] =
      keyrail("devices", "KEYRAIL_DEVICE=opaqe KEYRAIL_PLUGIN_PATH='" KEYRAIL_TEST_PLUGINS "'");
  EXPECT_EQ(status, 1);
  EXPECT_THAT(output, testing::ContainsRegex("opaque:1.*KEYRAIL_DEVICE: unknown device 'opaqe'"));
}

TEST(DevicesCommand, FailsOnABrokenConfiguration) {
  const ScratchFolder folder;
  const std::string config = folder.write("config.toml", "\n[backends");
  const auto [status, output] = keyrail("devices", "KEYRAIL_CONFIG=" + config);
  EXPECT_EQ(status, 1);
  EXPECT_THAT(output, testing::StartsWith("keyrail: " + config + ":2: "));
}

TEST(Command, ShowsUsageWithoutAKnownSubcommand) {
  for (const char* arguments : {"", "devise", "devices --bogus"}) {
    const auto [status, output] = keyrail(arguments);
    EXPECT_NE(status, 0);
    EXPECT_THAT(output, HasSubstr("Usage:"));
  }
}

}  // namespace
}  // namespace keyrail::test

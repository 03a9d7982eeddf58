#include <keyrail/plugins/plugins.hpp>
#include <keyrail/plugins/settings.hpp>

#include "support/error_message.hpp"
#include "support/process.hpp"
#include "support/specimen.hpp"

namespace keyrail::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Installs `config`, and specimens called cpu and chip ahead of the real plugins.
void set_up(const ScratchFolder& folder, const std::string& config) {
  add_specimen(folder, "cpu");
  add_specimen(folder, "chip");
  add_plugin_folder(folder.path());
  setenv("KEYRAIL_CONFIG", folder.write("config.toml", config).c_str(), 1);
}

TEST(Settings, HaveDefaults) {
  in_fresh_process([](const ScratchFolder& folder) {
    set_up(folder, "");
    EXPECT_EQ(default_device(), cpu_device());
    EXPECT_EQ(cpu_device(), Device("cpu"));
    EXPECT_EQ(default_device_choice().source, "default");
    EXPECT_EQ(fallback(), Fallback::kWarn);
    EXPECT_EQ(thread_count(), 0);
  });
}

TEST(Settings, ApiBeatsTheConfiguration) {
  in_fresh_process([](const ScratchFolder& folder) {
    set_up(folder, "device = 'chip'\nfallback = 'error'\nthreads = 3");
    EXPECT_EQ(default_device(), Device("chip"));
    EXPECT_EQ(fallback(), Fallback::kError);
    EXPECT_EQ(thread_count(), 3);
    set_default_device("cpu");
    set_fallback(Fallback::kAllow);
    set_thread_count(0);
    EXPECT_EQ(default_device(), cpu_device());
    EXPECT_EQ(default_device_choice().source, "set_default_device");
    EXPECT_EQ(fallback(), Fallback::kAllow);
    EXPECT_EQ(thread_count(), 0);
    EXPECT_REFUSED(set_thread_count(-2), "not '-2'");
  });
}

TEST(Settings, ReachTheBackend) {
  in_fresh_process([](const ScratchFolder& folder) {
    set_up(folder, "threads = 5\n[backends.chip]\nlabel = 'from the file'\ndevices = 2");
    set_backend_option("Chip", "Label", "from the API");
    const PluginReport chip = list_plugins().front();
    ASSERT_EQ(chip.devices.size(), 2);
    EXPECT_EQ(chip.devices[1].name, "chip:1");
    EXPECT_EQ(chip.devices[1].description, "from the API, 5 threads");
    EXPECT_REFUSED(set_backend_option("chip", "label", "late"), "'chip' has started already");
  });
}

TEST(Settings, FirstAvailablePreferenceWins) {
  in_fresh_process([](const ScratchFolder& folder) {
    set_up(folder, "\ndevice = ['absent', 'chip:1', 'chip', 'cpu']");
    const DeviceChoice choice = default_device_choice();
    EXPECT_EQ(choice.device, Device("chip"));
    EXPECT_EQ(choice.source, folder / "config.toml:2");
    EXPECT_THAT(choice.passed_over, ElementsAre(HasSubstr("'absent'"), HasSubstr("'chip:1'")));
    EXPECT_EQ(first_available({"absent", "cpu"}), cpu_device());
    EXPECT_REFUSED(first_available({"absent", "chip:7"}), "none of these devices is available");
    EXPECT_REFUSED(first_available({}), "no device is named");
  });
}

TEST(Settings, AutoTakesARealGpu) {
  in_fresh_process([](const ScratchFolder& folder) {
    set_up(folder, "device = 'auto'\n[backends.chip]\ndevices = 3\ngpu = 1");
    EXPECT_EQ(default_device(), Device("chip:1"));
  });
}

TEST(Settings, AutoPassesOverSoftwareDevicesAndGpusThatFail) {
  in_fresh_process([](const ScratchFolder& folder) {
    set_up(folder, "[backends.chip]\ndevices = 2\ngpu = 1\nfail_open = 'lost'");
    add_specimen(folder, "a_software_renderer");
    EXPECT_THAT(to_string(Device("Auto")),
                testing::Not(testing::AnyOf("chip", "chip:1", "a_software_renderer")));
  });
}

TEST(Settings, UnknownDeviceNamesItsLineAndTheProgramGoesOn) {
  in_fresh_process([](const ScratchFolder& folder) {
    set_up(folder, "\n\ndevice = 'chop'");
    EXPECT_REFUSED(default_device(), folder / "config.toml:3: unknown device 'chop'");
    EXPECT_REFUSED(default_device(), "did you mean 'chip'?");
    set_default_device("chip");
    EXPECT_EQ(default_device(), Device("chip"));
  });
}

TEST(Settings, BrokenFileNeverPicksADeviceAndTheProgramGoesOn) {
  in_fresh_process([](const ScratchFolder& folder) {
    set_up(folder, "devise = 'chip'");
    EXPECT_REFUSED(first_available({"chip", "cpu"}), "config.toml:1: unknown key 'devise'");
    EXPECT_REFUSED(default_device(), "config.toml:1: unknown key 'devise'");
    set_default_device("cpu");
    EXPECT_EQ(default_device(), cpu_device());
    EXPECT_EQ(fallback(), Fallback::kWarn);
  });
}

}  // namespace
}  // namespace keyrail::test

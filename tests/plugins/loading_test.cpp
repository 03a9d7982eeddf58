#include <keyrail/core/storage.hpp>
#include <keyrail/plugins/plugin_device.hpp>
#include <thread>

#include "support/error_message.hpp"
#include "support/opaque_device.hpp"
#include "support/process.hpp"
#include "support/specimen.hpp"

namespace keyrail::test {
namespace {

using testing::HasSubstr;

/// Loads a specimen whose table has `defect`, and returns the error.
std::string rejection_for(const char* defect, const std::string& name = "spoilt") {
  const ScratchFolder folder;
  setenv("SPECIMEN_DEFECT", defect, 1);
  std::string message = error_message([&] { load_plugin(add_specimen(folder, name)); });
  unsetenv("SPECIMEN_DEFECT");
  return message;
}

PluginReport report_for(const std::string& path) {
  for (const PluginReport& report : list_plugins()) {
    if (report.path == path) return report;
  }
  return {"", "", "(not listed)", {}};
}

TEST(Handshake, RejectsASpoiltTable) {
  EXPECT_THAT(rejection_for("version"),
              HasSubstr("libkeyrail_spoilt.so was rejected: it was built "
                        "for ABI version 2, and this Keyrail has version 1"));
  EXPECT_THAT(rejection_for("no size"), HasSubstr("impossible struct_size 0"));
  EXPECT_THAT(rejection_for("too short"), HasSubstr("lacks 'synchronize'"));
  EXPECT_THAT(rejection_for("no upload"), HasSubstr("lacks 'upload'"));
  EXPECT_THAT(rejection_for("no launch"), HasSubstr("lacks 'launch'"));
  EXPECT_THAT(rejection_for("half of streams"), HasSubstr("lacks 'destroy_stream'"));
  EXPECT_THAT(rejection_for("no table"), HasSubstr("keyrail_plugin returned null"));
}

TEST(Handshake, ReadsOnlyAsMuchAsTheTableDeclares) {
  rejection_for("older", "older");
  rejection_for("newer", "newer");
  EXPECT_FALSE(PluginDevice::of("older").has_operator("convolution"));
  EXPECT_TRUE(PluginDevice::of("newer").has_operator("convolution"));
}

TEST(Loading, RejectsWhatIsNoPlugin) {
  const ScratchFolder folder;
  const std::string unusable = KEYRAIL_TEST_PLUGINS "/unusable/";
  const std::string whole = read_file(add_specimen(folder, "whole"));
  EXPECT_REFUSED(load_plugin(unusable + "libkeyrail_no_entry.so"), "not export keyrail_plugin");
  EXPECT_REFUSED(load_plugin(unusable + "libkeyrail_missing_symbol.so"),
                 "undefined symbol: symbol_that_nobody_defines");
  EXPECT_REFUSED(load_plugin(folder.write("libkeyrail_text.so", std::string(999, 'x'))),
                 "invalid ELF header");
  EXPECT_REFUSED(load_plugin(folder.write("libkeyrail_empty.so", "")), "file too short");
  EXPECT_REFUSED(load_plugin(folder.write("libkeyrail_cut.so", whole.substr(0, 4000))),
                 "cut short");
  EXPECT_REFUSED(load_plugin(folder / "libkeyrail_absent.so"), "no such file");
  EXPECT_REFUSED(load_plugin(folder / "libm.so"), "is not called libkeyrail_NAME.so");
}

TEST(Loading, FileThatWasMissingLoadsOnceItIsThere) {
  const ScratchFolder folder;
  EXPECT_REFUSED(load_plugin(folder / "libkeyrail_late.so"), "no such file");
  EXPECT_EQ(load_plugin(add_specimen(folder, "late")), "late");
}

TEST(Loading, BrokenPluginCostsOnlyItself) {
  const ScratchFolder folder;
  add_plugin_folder(folder.path());
  const std::string broken = add_specimen(folder, "driverless");
  add_specimen(folder, "sound");
  set_backend_option("driverless", "fail_start", "no driver is installed");
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_REFUSED(Device("driverless"), broken + " was rejected: no driver is installed");
  }
  EXPECT_EQ(report_for(broken).rejection, "no driver is installed");
  EXPECT_EQ(Device("sound").backend(), "sound");
}

TEST(Loading, DeviceThatFailsToOpenIsAskedOnce) {
  const ScratchFolder folder;
  set_backend_option("busy", "fail_open", "it is in use");
  load_plugin(add_specimen(folder, "busy"));
  EXPECT_REFUSED(Device("busy"), "cannot open 'busy': it is in use");
  EXPECT_REFUSED(Device("busy"), "cannot open 'busy': it is in use");
}

TEST(Loading, CopiesAreSeparateBackendsAndLinksAreRefused) {
  const ScratchFolder folder;
  const std::string original = add_specimen(folder, "left");
  const Device left = load_plugin(original);
  const Device right = load_plugin(add_specimen(folder, "right"));
  EXPECT_NE(left.impl().backend_id(), right.impl().backend_id());
  std::filesystem::create_symlink(original, folder / "libkeyrail_link.so");
  EXPECT_REFUSED(load_plugin(folder / "libkeyrail_link.so"), "it is a link to " + original);
  EXPECT_REFUSED(load_plugin(add_specimen(folder, "left", "other/")), "already loaded from");
}

TEST(Loading, HandsOutEveryBackendIdAndNoMore) {
  in_fresh_process([](const ScratchFolder& folder) {
    for (int id = 0; id < kMaxBackends; ++id) {
      const Device device = load_plugin(add_specimen(folder, "chip" + std::to_string(id)));
      EXPECT_EQ(device.impl().backend_id(), id);
    }
    EXPECT_REFUSED(load_plugin(add_specimen(folder, "surplus")), "which is the limit");
  });
}

TEST(Loading, RacingThreadsGetOneDevice) {
  const ScratchFolder folder;
  add_plugin_folder(folder.path());
  add_specimen(folder, "raced");
  std::vector<DeviceImpl*> opened(8);
  {
    std::vector<std::jthread> threads;
    for (DeviceImpl*& slot : opened) threads.emplace_back([&] { slot = &Device("raced").impl(); });
  }
  EXPECT_THAT(opened, testing::Each(&Device("raced").impl()));
}

TEST(Loading, MemoryMayOutliveMain) {
  in_fresh_process([](const ScratchFolder&) {
    static Ref<Storage> global;  // made first, so destroyed after whatever loading makes
    global = Storage::allocate(opaque_device(), 1 << 20);
    EXPECT_EQ(global->bytes(), 1 << 20);
  });
}

TEST(Discovery, FirstFolderWins) {
  in_fresh_process([](const ScratchFolder& folder) {
    const std::string added = add_specimen(folder, "chip", "added/");
    const std::string hidden = add_specimen(folder, "chip", "variable/");
    setenv("KEYRAIL_PLUGIN_PATH", (folder / "variable:" + folder / "added/../added").c_str(), 1);
    add_plugin_folder(folder / "added");
    EXPECT_EQ(report_for(added).rejection, "");
    EXPECT_EQ(report_for(hidden).rejection, "it is hidden by " + added);
    EXPECT_THAT(plugin_folders().back(), testing::EndsWith("lib/keyrail"));
  });
}

TEST(Discovery, NeverLooksInTheWorkingDirectory) {
  in_fresh_process([](const ScratchFolder& folder) {
    add_specimen(folder, "planted");
    add_specimen(folder, "planted", "keyrail/");
    std::filesystem::current_path(folder.path());
    setenv("KEYRAIL_PLUGIN_PATH", "::", 1);
    EXPECT_REFUSED(add_plugin_folder("."), "not an absolute path");
    EXPECT_REFUSED(add_plugin_folder(""), "not an absolute path");
    EXPECT_REFUSED(Device("planted"), "unknown device 'planted'");
    EXPECT_REFUSED(Device("./planted"), "unknown device './planted'");
  });
}

TEST(DeviceName, IgnoresCaseAndSpaces) {
  const Device second = opaque_device(1);
  EXPECT_EQ(Device(" Opaque : 1 "), second);
  EXPECT_EQ(to_string(second), "opaque:1");
  EXPECT_EQ(Device("OPAQUE:0"), Device("opaque"));
  EXPECT_FALSE(second.has_host_memory());
}

TEST(DeviceName, ErrorsSayWhatExists) {
  opaque_device();
  EXPECT_REFUSED(Device("opaqeu"), "did you mean 'opaque'?");
  EXPECT_REFUSED(Device("opaque:2"), "no device 'opaque:2': its plugin has 2 devices");
  for (const char* name : {"", ":1", "opaque:", "opaque:-1", "opaque:x", "opaque:99999999999"}) {
    EXPECT_REFUSED(Device{name}, "is no device name");
  }
}

}  // namespace
}  // namespace keyrail::test

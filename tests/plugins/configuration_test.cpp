#include "configuration.hpp"

#include <keyrail/core/suggest.hpp>

#include "support/error_message.hpp"
#include "support/process.hpp"

namespace keyrail::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

class ConfigurationTest : public testing::Test {
 protected:
  ConfigurationTest() { clear_settings(); }
  ~ConfigurationTest() override { clear_settings(); }

  Configuration read(const std::string& content) {
    setenv("KEYRAIL_CONFIG", folder.write("config.toml", content).c_str(), 1);
    return read_configuration();
  }

  ScratchFolder folder;
};

TEST_F(ConfigurationTest, EmptyFileLeavesTheDefaults) {
  const Configuration config = read("");
  EXPECT_EQ(config.errors, "");
  EXPECT_THAT(config.devices, ElementsAre("cpu"));
  EXPECT_EQ(config.fallback, Fallback::kWarn);
  EXPECT_EQ(config.threads, 0);
}

TEST_F(ConfigurationTest, ReadsEveryKey) {
  const Configuration config = read(R"(# a comment
device = ["vulkan:1", "cpu"]
fallback = "error"
threads = 3
plugin_path = ["/opt/Chips", "/usr/lib/a b"]
[backends.vulkan]
cache = "/var/Cache"
queues = 2
share = 0.5
validate = true
)");
  EXPECT_EQ(config.errors, "");
  EXPECT_THAT(config.devices, ElementsAre("vulkan:1", "cpu"));
  EXPECT_EQ(config.devices_source, folder / "config.toml:2");
  EXPECT_EQ(config.fallback, Fallback::kError);
  EXPECT_EQ(config.threads, 3);
  EXPECT_THAT(config.plugin_path, ElementsAre("/opt/Chips", "/usr/lib/a b"));
  const BackendOptions expected{
      {"cache", "/var/Cache"}, {"queues", "2"}, {"share", "0.5"}, {"validate", "true"}};
  EXPECT_EQ(config.backends.at("vulkan"), expected);
}

TEST_F(ConfigurationTest, TakesWhatWindowsAndPeopleWrite) {
  const Configuration config = read(
      "\xEF\xBB\xBF"
      "Device = \" Vulkan , CPU \"\r\n\r\n  FALLBACK='Allow '\r\nthreads = \"4\"\r\n"
      "[Backends.CPU]\r\nISA = 'AVX2'");
  EXPECT_EQ(config.errors, "");
  EXPECT_THAT(config.devices, ElementsAre("vulkan", "cpu"));
  EXPECT_EQ(config.fallback, Fallback::kAllow);
  EXPECT_EQ(config.threads, 4);
  EXPECT_EQ(config.backends.at("cpu").at("isa"), "AVX2");
}

TEST_F(ConfigurationTest, ErrorsNameFileLineAndCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"devcie = 'cpu'", "unknown key 'devcie'; did you mean 'device'?"},
      {"[backend.cpu]", "unknown key 'backend'; did you mean 'backends'?"},
      {"fallback = 'eror'", "not 'eror'; did you mean 'error'?"},
      {"device = cpu", "could not determine value type"},
      {"device = 'cpu\n", "string"},
      {"device = 1", "expected a string or a list of strings"},
      {"device = []", "no device is named"},
      {"threads = -1", "whole number from 0 to 4096, not '-1'"},
      {"threads = 2.5", "not '2.5'"},
      {"threads = 99999999999", "not '99999999999'"},
      {"plugin_path = 'plugins'", "'plugins' is not an absolute path"},
      {"backends = 3", "expected a table"},
      {"backends.cpu.isa = [1]", "expected a string, a number, true or false"},
      {"backends.cpu = {isa = 1, ISA = 2}", "'isa' is set twice"},
  };
  for (const auto& [line, cause] : cases) {
    const std::string errors = read(std::string("# first line\n") + line).errors;
    EXPECT_THAT(errors, StartsWith(folder / "config.toml:2: ")) << line;
    EXPECT_THAT(errors, HasSubstr(cause));
  }
}

TEST_F(ConfigurationTest, BrokenFileCountsForNothing) {
  const Configuration config = read("device = 'vulkan'\nthreads = 'many'");
  EXPECT_NE(config.errors, "");
  EXPECT_THAT(config.devices, ElementsAre("cpu"));
}

TEST_F(ConfigurationTest, NamedFileMustBeReadableText) {
  EXPECT_THAT(read("\xFF\xFE\x01\x02").errors, StartsWith(folder / "config.toml:1: "));
  setenv("KEYRAIL_CONFIG", (folder / "absent.toml").c_str(), 1);
  EXPECT_THAT(read_configuration().errors, HasSubstr("absent.toml: cannot be read: No such file"));
  setenv("KEYRAIL_CONFIG", folder.path().c_str(), 1);
  EXPECT_THAT(read_configuration().errors, HasSubstr("is a folder"));
}

TEST_F(ConfigurationTest, EnvironmentBeatsTheFile) {
  setenv("KEYRAIL_DEVICE", " OpenCL:1, cpu\r", 1);
  setenv("KEYRAIL_FALLBACK", "ALLOW", 1);
  setenv("KEYRAIL_THREADS", " 2 ", 1);
  setenv("KEYRAIL_PLUGIN_PATH", ":/first::/second:", 1);
  const Configuration config =
      read("device = 'vulkan'\nfallback = 'error'\nthreads = 8\nplugin_path = '/third'");
  EXPECT_EQ(config.errors, "");
  EXPECT_THAT(config.devices, ElementsAre("opencl:1", "cpu"));
  EXPECT_EQ(config.devices_source, "KEYRAIL_DEVICE");
  EXPECT_EQ(config.fallback, Fallback::kAllow);
  EXPECT_EQ(config.threads, 2);
  EXPECT_THAT(config.plugin_path, ElementsAre("/first", "/second", "/third"));
}

TEST_F(ConfigurationTest, EmptyVariableIsUnset) {
  setenv("KEYRAIL_DEVICE", " ", 1);
  EXPECT_THAT(read("device = 'vulkan'").devices, ElementsAre("vulkan"));
}

TEST_F(ConfigurationTest, EachBrokenVariableIsNamed) {
  setenv("KEYRAIL_THREADS", "4x", 1);
  setenv("KEYRAIL_PLUGIN_PATH", "/fine:.", 1);
  const Configuration config = read("threads = 8");
  EXPECT_THAT(config.errors, HasSubstr("KEYRAIL_THREADS: the thread count"));
  EXPECT_THAT(config.errors, HasSubstr("KEYRAIL_PLUGIN_PATH: the plugin folder '.'"));
  EXPECT_EQ(config.threads, 8);
  EXPECT_THAT(config.plugin_path, ElementsAre());
}

TEST(ConfigFile, IsFoundInTheXdgFolder) {
  in_fresh_process([](const ScratchFolder& folder) {
    unsetenv("KEYRAIL_CONFIG");
    folder.write(".config/keyrail/config.toml", "threads = 1");
    folder.write("xdg/keyrail/config.toml", "threads = 2");
    std::filesystem::current_path(folder.path());
    setenv("HOME", folder.path().c_str(), 1);
    setenv("XDG_CONFIG_HOME", (folder / "xdg").c_str(), 1);
    EXPECT_EQ(read_configuration().threads, 2);
    setenv("XDG_CONFIG_HOME", "xdg", 1);  // a relative one does not count
    EXPECT_EQ(read_configuration().threads, 1);
    unsetenv("HOME");
    EXPECT_EQ(read_configuration().threads, 0);
  });
}

TEST(DidYouMean, OffersOnlyWhatIsClose) {
  const std::vector<std::string> known{"cpu", "opencl", "vulkan"};
  EXPECT_EQ(did_you_mean("vulcan", known), "; did you mean 'vulkan'?");
  EXPECT_EQ(did_you_mean("cup", known), "; did you mean 'cpu'?");
  EXPECT_EQ(did_you_mean("metal", known), "");
  EXPECT_EQ(did_you_mean("", known), "");
}

}  // namespace
}  // namespace keyrail::test

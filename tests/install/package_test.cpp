#include "install/installed.hpp"
#include "support/stripes.hpp"

namespace keyrail::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Package : public Installed {
 protected:
  /// For the plugin NAME/build/libkeyrail_NAME.so.
  void expect_conforms_and_trains(const std::string& name) const {
    succeeds("keyrail conform " + name + "/build/libkeyrail_" + name + ".so --quick");

    const Stripes data;
    for (const std::string part : {"train", "t10k"}) {
      folder.write(part + "-images-idx3-ubyte", idx({Stripes::kCount, 28, 28}, data.pixels));
      folder.write(part + "-labels-idx1-ubyte", idx({Stripes::kCount}, data.labels));
    }
    folder.write("config.toml",
                 "device = '" + name + "'\nplugin_path = ['" + folder / name + "/build']");
    const std::string log =
        succeeds("KEYRAIL_CONFIG=config.toml fashion_mnist --data . --epochs 15");
    EXPECT_THAT(log, HasSubstr("images, on " + name));
    EXPECT_THAT(log, HasSubstr("test accuracy 1.0000"));
  }

  void expect_scaffold_works(const std::string& compiler) const {
    succeeds("keyrail new-backend chip");
    succeeds("CXX=" + compiler + " CXXFLAGS=-Werror cmake -B build; cmake --build build", "chip");
    expect_conforms_and_trains("chip");
  }
};

TEST_F(Package, ScaffoldWorksWithGcc) { expect_scaffold_works("g++"); }
TEST_F(Package, ScaffoldWorksWithClang) { expect_scaffold_works("clang++-22"); }

TEST_F(Package, MemoryOnlyPluginInC99Works) {
  folder.write("plain/plain.c", read_file(KEYRAIL_SOURCE "/tests/support/opaque.c"));
  folder.write("plain/CMakeLists.txt",
               "cmake_minimum_required(VERSION 4.4)\n"
               "project(plain C)\n"
               "find_package(keyrail 0.1 REQUIRED)\n"
               "keyrail_add_plugin(plain plain.c)\n");
  succeeds(
      "export CFLAGS='-std=c99 -pedantic-errors'; cmake -B build; cmake --build build\n"
      "clang-22 $CFLAGS -shared -fPIC plain.c $(pkg-config --cflags --libs keyrail-sdk) "
      "-o libkeyrail_other.so\n"
      "KEYRAIL_PLUGIN_PATH=$PWD KEYRAIL_DEVICE=other:1 keyrail devices",
      "plain");
  expect_conforms_and_trains("plain");
}

TEST_F(Package, ProgramBuildsWithPkgConfigAndClang) {
  folder.write("main.cpp",
               "#include <iostream>\n"
               "#include <keyrail/keyrail.hpp>\n"
               "int main() { std::cout << keyrail::ones({3}).sum().item<int>(); }\n");
  succeeds(
      "clang++-22 -std=c++23 main.cpp $(pkg-config --cflags --libs keyrail) "
      "-Wl,-rpath,$(pkg-config --variable=libdir keyrail)");
  EXPECT_EQ(succeeds("./a.out"), "3");
}

TEST_F(Package, NeedsNeitherTheCheckoutNorOtherLibrariesHeaders) {
  const std::string loaded = succeeds("ldd moved/bin/*; keyrail devices");
  EXPECT_THAT(loaded, HasSubstr("cpu  (" + folder / "moved/"));
  EXPECT_THAT(loaded, Not(HasSubstr(KEYRAIL_SOURCE)));
  EXPECT_THAT(succeeds("cd moved/" KEYRAIL_LIBDIR "; cat cmake/keyrail/* pkgconfig/*"),
              Not(HasSubstr(KEYRAIL_SOURCE)));

  // Another library's headers lie in a folder of their own, or end in .hpp.
  const std::string includes = succeeds("grep -rh '^#include' moved/include | sort -u");
  std::istringstream lines(includes);
  for (std::string line; std::getline(lines, line);)
    EXPECT_THAT(line, testing::ContainsRegex(R"(<(keyrail/.*|[a-z_]+(\.h)?)>)"));
  succeeds(
      "cd moved/include; find keyrail -name '*.h*' | sed 's/.*/#include <&>/' |\n"
      "g++ -std=c++23 -I. -fsyntax-only -xc++ -");
}

}  // namespace
}  // namespace keyrail::test

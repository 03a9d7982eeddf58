#include <gmock/gmock.h>

#include "cli/command.hpp"

namespace keyrail::test {
namespace {

using testing::HasSubstr;

TEST(NewBackend, IsNamedAfterItsFolderAndFindsTheBuildTree) {
  const ScratchFolder folder;
  std::filesystem::create_directories(folder / "a b/new-scaffold");
  ASSERT_EQ(keyrail("new-backend .", "cd '" + folder / "a b/new-scaffold' &&").status, 0);
  const auto [status, output] =
      run_shell("cd '" + folder / "a b/new-scaffold' && cmake -B build && " +
                "cmake --build build --target keyrail_new-scaffold_manifest && cat build/*/*.hpp");
  EXPECT_EQ(status, 0) << output;
  EXPECT_THAT(output, HasSubstr("namespace new_scaffold_backend {"));
  EXPECT_THAT(output, HasSubstr("kBackendName = \"new-scaffold\""));
}

TEST(NewBackend, RefusesANameThatNoBackendCanHave) {
  const ScratchFolder folder;
  for (const std::string name : {"my chip", "3d", "a:1", "a,b", "${HOME}", "CPU", "auto"}) {
    const auto [status, output] = keyrail("new-backend '" + folder / name + "'");
    EXPECT_EQ(status, 1);
    EXPECT_THAT(output, HasSubstr("'" + name + "' cannot name a backend"));
  }
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST(NewBackend, LeavesWhatIsThereAlone) {
  const ScratchFolder folder;
  const std::string source = folder.write("chip/plugin.cpp", "mine");
  const std::string file = folder.write("file", "mine");
  for (const char* name : {"chip", "file"}) {
    const auto [status, output] = keyrail("new-backend " + folder / name);
    EXPECT_EQ(status, 1);
    EXPECT_THAT(output, HasSubstr(folder / name + ": is there already"));
  }
  EXPECT_THAT(keyrail("new-backend " + folder / "file/chip").output,
              HasSubstr("cannot be created"));
  EXPECT_EQ(read_file(source) + read_file(file), "minemine");
}

}  // namespace
}  // namespace keyrail::test

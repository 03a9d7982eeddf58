#pragma once

#include <gmock/gmock.h>

#include "support/process.hpp"

namespace keyrail::test {

/// A user's folder outside the checkout, with an install that was moved after it was made.
class Installed : public testing::Test {
 protected:
  void SetUp() override {
    succeeds("cmake --install '" KEYRAIL_BUILD "' --prefix \"$PWD/first\" && mv first moved");
  }

  /// Runs shell text in `subfolder`, with the install's programs on the path, and returns its
  /// output.
  std::string succeeds(const std::string& script, const std::string& subfolder = "") const {
    const auto [status, output] =
        run_shell("set -e; export PATH=" + folder / "moved/bin:$PATH CMAKE_BUILD_PARALLEL_LEVEL=2" +
                  " PKG_CONFIG_LIBDIR=" + folder / "moved/" KEYRAIL_LIBDIR "/pkgconfig; cd " +
                  folder / subfolder + "\n" + script + "\n");
    EXPECT_EQ(status, 0) << script << '\n' << output;
    return output;
  }

  const ScratchFolder folder;
};

}  // namespace keyrail::test

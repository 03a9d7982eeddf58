// For tests of what a process decides once, and of whole programs.
#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#include "support/scratch_folder.hpp"

namespace keyrail::test {

/// Makes this process and its children blind to the settings of whoever runs the tests.
inline void clear_settings() {
  for (const char* name :
       {"KEYRAIL_DEVICE", "KEYRAIL_FALLBACK", "KEYRAIL_THREADS", "KEYRAIL_PLUGIN_PATH"}) {
    unsetenv(name);
  }
  setenv("KEYRAIL_CONFIG", "/dev/null", 1);
}

/// Runs `body(folder)` where Keyrail has read no setting and loaded no plugin yet.
inline void in_fresh_process(void (*body)(const ScratchFolder& folder)) {
  const auto run = [&] {
    clear_settings();
    body(ScratchFolder());
    const testing::TestResult& result =
        *testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int i = 0; i < result.total_part_count(); ++i) std::cerr << result.GetTestPartResult(i);
    std::exit(result.Failed() ? 1 : 0);
  };
  testing::FLAGS_gtest_death_test_style = "threadsafe";  // starts the program anew
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

struct Outcome {
  int status;
  std::string output;  ///< standard output and error together
};

inline Outcome run_shell(const std::string& command) {
  const ScratchFolder folder;
  clear_settings();
  // NOLINTNEXTLINE(bugprone-command-processor): tests type commands as users do
  const int status = std::system(("(" + command + ") >" + folder / "output" + " 2>&1").c_str());
  return {WEXITSTATUS(status), read_file(folder / "output")};
}

}  // namespace keyrail::test

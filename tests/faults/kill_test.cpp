#include <sys/resource.h>

#include <csignal>
#include <keyrail/keyrail.hpp>

#include "support/process.hpp"

namespace keyrail::test {
namespace {

/// Writing past the limit on a file's size kills a process at an exact byte.
void save_until_killed(const std::string& path, const nn::Module& model, rlim_t bytes) {
  const rlimit no_core{0, 0};
  const rlimit limit{bytes, bytes};
  setrlimit(RLIMIT_CORE, &no_core);
  setrlimit(RLIMIT_FSIZE, &limit);
  save_checkpoint(path, model);
}

TEST(AKilledWriter, LeavesThePreviousCheckpoint) {
  set_thread_count(1);  // the children are forks
  const ScratchFolder folder;
  const std::string path = folder / "model.safetensors";
  const nn::Linear previous(30, 20);
  save_checkpoint(path, previous);
  const std::string saved = read_file(path);
  for (const rlim_t bytes : {0UL, 5UL, 60UL, saved.size() / 2, saved.size() - 1}) {
    EXPECT_EXIT(save_until_killed(path, nn::Linear(30, 20), bytes),
                testing::KilledBySignal(SIGXFSZ), "");
    EXPECT_EQ(read_file(path), saved);
  }
  nn::Linear loaded(30, 20);
  load_checkpoint(path, loaded);
  EXPECT_TRUE(equal(loaded.parameters()[0], previous.parameters()[0]));
}

}  // namespace
}  // namespace keyrail::test

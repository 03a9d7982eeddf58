// Each of these ends the job, and so has one of its own. DISABLED_ only keeps them out of the
// other jobs: CMakeLists.txt runs each by name.
#include <csignal>
#include <keyrail/keyrail.hpp>

#include "support/error_message.hpp"

namespace keyrail {
namespace {

TEST(Leaving, DISABLED_KilledRank) {
  if (distributed::rank() == 1) std::raise(SIGKILL);
  distributed::barrier();
}

TEST(Leaving, DISABLED_FailingRank) {
  if (distributed::rank() == 1) std::exit(3);
  distributed::barrier();
}

TEST(Leaving, DISABLED_RankThatEndsEarly) {
  if (distributed::rank() == 1) return;
  for (int call = 0; call < 2; ++call)
    EXPECT_REFUSED(distributed::barrier(), "rank 1 is at the end of its program");
}

}  // namespace
}  // namespace keyrail

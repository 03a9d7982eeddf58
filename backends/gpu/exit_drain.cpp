#include "exit_drain.hpp"

#include <unistd.h>

#include <atomic>

namespace keyrail::gpu {
namespace {

std::atomic<ExitDrain*> newest = nullptr;

}  // namespace

class ExitDrain::Guard {
 public:
  ~Guard() {
    if (getpid() != process_) return;  // a forked child has none of the driver's threads
    for (const ExitDrain* drain = newest; drain != nullptr; drain = drain->older_) {
      try {
        drain->wait_();
      } catch (const std::exception&) {
        // A lost device runs nothing.
      }
    }
  }

 private:
  pid_t process_ = getpid();
};

void ExitDrain::arm() {
  std::call_once(listed_, [this] {
    older_ = newest;
    while (!newest.compare_exchange_weak(older_, this)) {
    }
  });
  // Exit ends its own thread's objects before any global, even those that the driver makes later.
  // The static one is for an exit by a thread that queued nothing.
  thread_local const Guard before_all_globals;
  static const Guard among_the_globals;
}

}  // namespace keyrail::gpu

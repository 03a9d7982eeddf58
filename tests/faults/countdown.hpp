#pragma once

#include <cstdint>

namespace keyrail::test {

/// Picks one of the coming events for failure.
struct Countdown {
  /// Called at each event.
  bool is_due() { return remaining >= 0 && remaining-- == 0; }

  std::int64_t remaining = -1;  ///< how many events pass first; negative for none or no more
};

/// This thread's calls of `operator new`.
extern thread_local Countdown heap_failure;

/// Bytes that `operator new` has given and `operator delete` has not taken back.
std::int64_t heap_bytes();

}  // namespace keyrail::test

/// The plugin `flaky` asks the test program this in each call that may fail.
extern "C" bool keyrail_plugin_call_is_due();

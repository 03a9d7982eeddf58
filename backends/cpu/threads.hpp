// Sharing a kernel's work among OpenMP's threads, which oneDNN and OpenBLAS use too.
#pragma once

#include <alloca.h>
#include <keyrail/sdk/plugin.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace keyrail::cpu {

using std::int32_t;
using std::int64_t;

constexpr int64_t divide_up(int64_t value, int64_t by) { return (value + by - 1) / by; }
constexpr int64_t round_up(int64_t value, int64_t to) { return divide_up(value, to) * to; }

/// Called once, before any kernel is prepared.
void start_threads(const kr_host& host);

/// How many threads the host lets a kernel use now.
int allowed_threads();

/// The most threads that any launch uses; what is kept per thread is sized for this many.
int thread_limit();

/// How many threads a job repays. Its `work` counts elements read, written or operated on.
inline int useful_threads(int64_t work) {
  constexpr int64_t kWorkPerThread = 128 * 1024;  // about what waking the team costs
  return static_cast<int>(std::clamp<int64_t>(work / kWorkPerThread, 1, thread_limit()));
}

/// While one lives, oneDNN and OpenBLAS plan for and use this many threads.
class ThreadCount {
 public:
  explicit ThreadCount(int count);
  ThreadCount(const ThreadCount&) = delete;
  ThreadCount& operator=(const ThreadCount&) = delete;
  ~ThreadCount();

 private:
  int before_;
  int was_dynamic_;
};

/// One thread's part of a loop.
struct Share {
  int64_t begin;
  int64_t end;
  int thread;
};

/// Part `index` of [0, count) cut evenly into `parts`.
constexpr Share share_of(int64_t count, int64_t parts, int64_t index) {
  return {count * index / parts, count * (index + 1) / parts, static_cast<int>(index)};
}

int run_shares(int64_t count, int threads, void (*run)(const void*, Share), const void* body);

/// Calls `body(Share)` on at most `threads` threads, and returns on how many. Thread i always gets
/// the i-th part of [0, count), so that it meets in its cache what it wrote in the last kernel. If
/// several parts throw, the caller gets the exception of the earliest.
template <class Body>
int parallel_for(int64_t count, int threads, const Body& body) {
  if (threads <= 1 || count <= 1) {
    body(Share{0, count, 0});
    return 1;
  }
  const auto run = [](const void* erased, Share share) {
    (*static_cast<const Body*>(erased))(share);
  };
  return run_shares(count, threads, run, &body);
}

inline constexpr int64_t kCacheLine = 64;

/// The first address from `bytes` on that begins a cache line.
inline std::byte* next_cache_line(std::byte* bytes) {
  return bytes + (-reinterpret_cast<std::uintptr_t>(bytes) % kCacheLine);
}

/// Calls `body(T*)` with `count` uninitialized elements that begin a cache line. A thread's stack
/// costs nothing to allocate, and is still in its cache from the last kernel.
template <class T, class Body>
void with_stack(int64_t count, const Body& body) {
  auto* bytes = static_cast<std::byte*>(alloca(count * sizeof(T) + kCacheLine));
  body(reinterpret_cast<T*>(next_cache_line(bytes)));
}

}  // namespace keyrail::cpu

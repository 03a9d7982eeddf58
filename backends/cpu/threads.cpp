#include "threads.hpp"

#include <omp.h>
#include <pthread.h>

#include <chrono>
#include <exception>

namespace keyrail::cpu {
namespace {

int32_t (*host_thread_count)() = nullptr;
int default_threads = 1;
int most_threads = 1;

int requested_threads() {
  const int count = host_thread_count == nullptr ? 0 : host_thread_count();
  return count > 0 ? count : default_threads;
}

using Clock = std::chrono::steady_clock;

/// When other programs hold the processors, each region waits milliseconds for a thread that is not
/// running. This notices when a team loses more time than it saves, and rests it for a while.
class TeamLedger {
 public:
  bool is_resting(Clock::time_point now) const { return now < rest_until_; }

  /// `saved` is how much sooner a region ended than it would have on one thread.
  void record(Clock::duration saved, Clock::time_point now) {
    // One slow region proves nothing: a thread may have met new pages, or more work.
    credit_ += std::max<Clock::duration>(saved, -kMostCredit / 3);
    credit_ = std::min<Clock::duration>(credit_, kMostCredit);
    if (credit_.count() >= 0) return;
    rest_until_ = now + std::min<Clock::duration>(-saved * kRestPerLoss, kLongestRest);
    credit_ = {};
  }

 private:
  static constexpr std::chrono::milliseconds kMostCredit{10};  // forgives a rare interruption
  static constexpr std::chrono::milliseconds kLongestRest{200};
  static constexpr int kRestPerLoss = 16;

  Clock::duration credit_ = kMostCredit;
  Clock::time_point rest_until_;
};

}  // namespace

void start_threads(const kr_host& host) {
  host_thread_count = host.thread_count;
  default_threads = omp_get_max_threads();
  most_threads = std::max({omp_get_num_procs(), default_threads, requested_threads()});
  most_threads = std::min(most_threads, omp_get_thread_limit());
  // A child inherits the pool's bookkeeping but not its threads, and would wait for them for ever.
  // With the pool dissolved first, parent and child each start a new one when they next need it.
  pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
}

// oneDNN's kernels wait for as many threads as they were planned for, so all those must come.
int allowed_threads() {
  const bool may_form_team = omp_in_parallel() == 0 && omp_get_max_active_levels() > 0;
  return may_form_team ? std::min(requested_threads(), most_threads) : 1;
}

int thread_limit() { return most_threads; }

ThreadCount::ThreadCount(int count)
    : before_(omp_get_max_threads()), was_dynamic_(omp_get_dynamic()) {
  omp_set_num_threads(count);
  omp_set_dynamic(0);
}

ThreadCount::~ThreadCount() {
  omp_set_num_threads(before_);
  omp_set_dynamic(was_dynamic_);
}

int run_shares(int64_t count, int threads, void (*run)(const void*, Share), const void* body) {
  const int allowed = allowed_threads();
  const int parts = static_cast<int>(std::min<int64_t>({threads, allowed, count}));
  thread_local TeamLedger ledger;  // each calling thread has a team of its own
  const Clock::time_point start = Clock::now();
  if (parts == 1 || ledger.is_resting(start)) {
    for (int part = 0; part < parts; ++part) run(body, share_of(count, parts, part));
    return parts;
  }
  std::exception_ptr failure;
  int failed_part = parts;
  Clock::duration one_part{};
  // The team keeps its size even if some get no part: libgomp ends the threads that a team omits.
#pragma omp parallel num_threads(allowed)
  for (int part = omp_get_thread_num(); part < parts; part += omp_get_num_threads()) {
    try {
      const Clock::time_point before = part == 0 ? Clock::now() : start;
      run(body, share_of(count, parts, part));
      if (part == 0) one_part = Clock::now() - before;
    } catch (...) {
#pragma omp critical
      if (part < failed_part) {
        failed_part = part;
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
  const Clock::time_point end = Clock::now();
  ledger.record(one_part * parts - (end - start), end);
  return parts;
}

}  // namespace keyrail::cpu

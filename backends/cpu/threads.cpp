#include "threads.hpp"

#include <omp.h>
#include <pthread.h>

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

}  // namespace

void start_threads(const kr_host& host) {
  host_thread_count = host.thread_count;
  default_threads = omp_get_max_threads();
  most_threads = std::max({omp_get_num_procs(), default_threads, requested_threads()});
  // A child inherits the pool's bookkeeping but not its threads, and would wait for them for ever.
  // With the pool dissolved first, parent and child each start a new one when they next need it.
  pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
}

int allowed_threads() { return std::min(requested_threads(), most_threads); }

int thread_limit() { return most_threads; }

int run_shares(int64_t count, int threads, void (*run)(const void*, Share), const void* body) {
  const int allowed = allowed_threads();
  int parts = static_cast<int>(std::min<int64_t>({threads, allowed, count}));
  if (parts == 1) {
    run(body, {0, count, 0});
    return 1;
  }
  std::exception_ptr failure;
  int failed_part = parts;
  // The team keeps its size even if some get no part: libgomp ends the threads that a team omits.
#pragma omp parallel num_threads(allowed)
  for (int part = omp_get_thread_num(); part < parts; part += omp_get_num_threads()) {
    try {
      run(body, share_of(count, parts, part));
    } catch (...) {
#pragma omp critical
      if (part < failed_part) {
        failed_part = part;
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
  return parts;
}

}  // namespace keyrail::cpu

// The one thread that calls MPI. It keeps collectives in order, and moving while others compute.
#pragma once

#include <mpi.h>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <string>
#include <thread>

namespace keyrail::mpi {

class Courier {
 public:
  /// Starts MPI on first use, and ends it when the process exits.
  static Courier& instance();

  /// Begins a nonblocking collective, and returns MPI's status.
  using Begin = std::function<int(MPI_Request* request)>;

  /// Queues a collective, which runs only if all ranks give it the same description.
  std::future<void> post(std::string description, Begin begin);

  /// Throws what went wrong.
  void await(std::future<void>& done);

  // Once a collective has been awaited, or from within one.
  int rank() const { return rank_; }
  int size() const { return size_; }

 private:
  Courier();

  std::future<void> enqueue(std::function<void()> task);
  void serve();
  void complete(const Begin& begin) const;
  std::string disagreement(const std::string& description) const;
  void leave();

  std::mutex mutex_;
  std::condition_variable has_tasks_;
  std::deque<std::packaged_task<void()>> tasks_;
  std::atomic<int> waiters_ = 0;
  bool has_left_ = false;
  int rank_ = 0;
  int size_ = 0;
  std::thread thread_;
};

}  // namespace keyrail::mpi

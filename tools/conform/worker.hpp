#pragma once

#include <sys/types.h>

#include <chrono>
#include <map>

#include "checks/case.hpp"
#include "conform.hpp"
#include "samples/survey.hpp"

namespace keyrail::conform {

struct Outcome {
  enum class Status { kPassed, kFailed, kNotApplicable };

  Status status = Status::kPassed;
  std::string message;
  std::map<std::string, Support> support;  ///< of each operator that the case ran
};

/// Runs cases in a child process, so that a plugin that crashes or hangs costs one case.
class Worker {
 public:
  /// Throws if the target cannot be opened.
  Worker(const std::vector<Case>& cases, const Options& options);
  ~Worker() { stop(); }

  /// Throws if the child had ended and cannot be started again.
  void begin(std::size_t index);
  std::optional<std::size_t> running() const { return running_; }

  /// `end` waits until the socket can be read or no time is left.
  int socket() const { return socket_; }
  int milliseconds_left() const;
  Outcome end();

 private:
  using Clock = std::chrono::steady_clock;

  void set_deadline();
  void start();
  int stop();
  Outcome await_outcome(bool may_exit);

  const std::vector<Case>& cases_;
  const Options& options_;
  pid_t child_ = 0;
  int socket_ = -1;
  std::optional<std::size_t> running_;
  Clock::time_point deadline_;
};

/// Mixes a case's name into the seed, so that it gets the same values alone as in a whole run.
std::uint64_t seed_for(const Case& test, std::uint64_t seed);

}  // namespace keyrail::conform

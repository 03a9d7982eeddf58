#pragma once

#include <deque>
#include <list>

#include "worker.hpp"

namespace keyrail::conform {

/// Keeps several workers busy with the cases that are still to be asked for.
class Crew {
 public:
  /// Throws if the target cannot be opened. `is_wanted` is first called by `outcome_of`.
  Crew(const std::vector<Case>& cases, const Options& options,
       std::function<bool(std::size_t)> is_wanted);

  /// Of a wanted case, once.
  Outcome outcome_of(std::size_t index);

 private:
  struct Member {
    Member(const std::vector<Case>& cases, const Options& options) : worker(cases, options) {}

    Worker worker;
    std::deque<std::size_t> queue;  ///< the rest of one suite, whose cases share their kernels
  };

  void give_work(Member& member);
  void collect();

  const std::vector<Case>& cases_;
  std::function<bool(std::size_t)> is_wanted_;
  std::list<Member> members_;
  std::size_t next_ = 0;
  std::map<std::size_t, Outcome> outcomes_;
};

}  // namespace keyrail::conform

#pragma once

#include <memory>
#include <unordered_map>

#include "plan.hpp"

namespace keyrail::capturing {

/// One function's plans, and the hashes of its recent records that have none.
class PlanCache {
 public:
  std::shared_ptr<const Plan> find(const Record& record, std::uint64_t hash);

  /// Notes a record without a plan. True if it has been seen before and there is room for one.
  bool deserves_plan(std::uint64_t hash);

  void add(std::uint64_t hash, std::shared_ptr<const Plan> plan);
  std::size_t size() const { return plans_.size(); }

 private:
  struct Entry {
    std::shared_ptr<const Plan> plan;
    std::uint64_t last_use;
  };

  std::unordered_map<std::uint64_t, Entry> plans_;
  std::vector<std::uint64_t> seen_;  ///< a ring
  std::size_t next_seen_ = 0;
  std::uint64_t clock_ = 0;
};

}  // namespace keyrail::capturing

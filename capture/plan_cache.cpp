#include "plan_cache.hpp"

#include <algorithm>

namespace keyrail::capturing {
namespace {

constexpr std::size_t kMostPlans = 128;
constexpr std::size_t kMostSeen = 512;

/// A plan gives way only after this many look-ups without it, so that a function that cycles
/// through more records than fit does not plan for ever.
constexpr std::uint64_t kIdleLookUps = 4096;

}  // namespace

std::shared_ptr<const Plan> PlanCache::find(const Record& record, std::uint64_t hash) {
  ++clock_;
  const auto found = plans_.find(hash);
  if (found == plans_.end() || !(*found->second.plan->record() == record)) return nullptr;
  found->second.last_use = clock_;
  return found->second.plan;
}

bool PlanCache::deserves_plan(std::uint64_t hash) {
  if (std::ranges::find(seen_, hash) == seen_.end()) {
    if (seen_.size() < kMostSeen) seen_.emplace_back();
    seen_[next_seen_++ % kMostSeen] = hash;
    return false;
  }
  if (plans_.size() < kMostPlans) return true;
  const auto oldest =
      std::ranges::min_element(plans_, {}, [](const auto& each) { return each.second.last_use; });
  if (clock_ - oldest->second.last_use < kIdleLookUps) return false;
  plans_.erase(oldest);
  return true;
}

void PlanCache::add(std::uint64_t hash, std::shared_ptr<const Plan> plan) {
  plans_[hash] = {std::move(plan), clock_};
}

}  // namespace keyrail::capturing

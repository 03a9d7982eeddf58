#include "function.hpp"

#include <algorithm>
#include <chrono>
#include <keyrail/core/check.hpp>

#include "describe.hpp"

namespace keyrail::capturing {
namespace {

constexpr int64_t kPatience = 32;  ///< calls without a plan, after which
constexpr int64_t kSample = 13;    ///< only one in so many is recorded

CaptureReport::Part describe(const Part& part) {
  const Record& record = *part.record;
  const std::vector<Node> nodes = part.plan ? part.plan->nodes() : nodes_of(record);
  CaptureReport::Part result;
  result.operators = std::ssize(record.steps);
  result.kernels = std::ssize(nodes);
  result.arena_bytes = part.plan ? part.plan->arena_bytes() : 0;
  if (!part.is_hit)
    result.miss = part.earlier ? difference(record, *part.earlier) : "it has not been seen before";
  if (part.split != nullptr) result.split = part.split;
  if (part.culprit != nullptr)
    result.split = fmt::format("{} {}", part.culprit->name(), part.split);
  result.text = to_text(record, nodes);
  result.graphviz = to_graphviz(record, nodes);
  return result;
}

}  // namespace

bool Function::should_record() {
  const std::lock_guard lock(mutex_);
  ++counts_.calls;
  return ++calls_without_plan_ <= kPatience || calls_without_plan_ % kSample == 0;
}

Part Function::look_up(const Record& record, Span<Binding> bindings) {
  const std::uint64_t hash = record.hash();
  std::unique_lock lock(mutex_);
  std::shared_ptr<const Plan> plan = plans_.find(hash);
  if (plan && !(*plan->record() == record)) plan = nullptr;
  const bool is_hit = plan != nullptr;
  ++(is_hit ? counts_.hits : counts_.misses);
  auto kept = is_hit ? plan->record() : std::make_shared<const Record>(record);
  // The first sight tells best what eager needs, as no backward pass is cached yet. But while
  // nothing repeats, that is not worth finding out.
  const auto eager_peak = [&] {
    return calls_without_plan_ <= kPatience ? eager_peak_bytes(record, bindings) : -1;
  };
  if (const auto budget_bytes = is_hit ? std::nullopt : plans_.miss(hash, eager_peak)) {
    lock.unlock();
    const auto start = std::chrono::steady_clock::now();
    plan = std::make_shared<const Plan>(
        kept, *budget_bytes >= 0 ? *budget_bytes : eager_peak_bytes(record, bindings));
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    lock.lock();
    counts_.planning_seconds += time.count();
    plans_.add(hash, plan);
  }
  if (plan) calls_without_plan_ = 0;
  return {std::move(kept), std::move(plan), nullptr, is_hit, nullptr, nullptr};
}

std::pair<std::shared_ptr<const Fragment>, bool> Function::look_up_pass(std::uint64_t hash) {
  const std::lock_guard lock(mutex_);
  if (std::shared_ptr<const Fragment> known = passes_.find(hash)) return {std::move(known), true};
  return {nullptr, passes_.miss(hash, [] { return 0; }).has_value()};
}

void Function::keep_pass(std::uint64_t hash, std::shared_ptr<const Fragment> fragment) {
  const std::lock_guard lock(mutex_);
  passes_.add(hash, std::move(fragment));
}

void Function::note_call(std::vector<Part>& parts) {
  {
    const std::lock_guard lock(mutex_);
    for (std::size_t i = 0; i < std::min(parts.size(), last_call_.size()); ++i) {
      if (!parts[i].is_hit) parts[i].earlier = last_call_[i].record;
    }
    std::swap(parts, last_call_);
  }
  parts.clear();
}

CaptureReport Function::report() const {
  const std::lock_guard lock(mutex_);
  CaptureReport report = counts_;
  report.plans = static_cast<int64_t>(plans_.size());
  for (const Part& part : last_call_) report.last_call.push_back(describe(part));
  return report;
}

}  // namespace keyrail::capturing

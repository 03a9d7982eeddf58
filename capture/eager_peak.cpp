#include <algorithm>
#include <array>
#include <keyrail/core/pending_work.hpp>

#include "record.hpp"

namespace keyrail::capturing {
namespace {

/// Counts what the caching allocator would hold.
class Ledger {
 public:
  void take(int64_t size) {
    if (size <= kLargestSmall && spares_of(size) > 0) {
      --spares_of(size);
      return;
    }
    peak_ = std::max(peak_, held_ += size);
  }

  void give_back(int64_t size) { size <= kLargestSmall ? ++spares_of(size) : held_ -= size; }
  int64_t peak() const { return peak_; }

 private:
  int64_t& spares_of(int64_t size) {
    return spares_[std::bit_width(static_cast<std::uint64_t>(size))];
  }

  std::array<int64_t, 64> spares_{};
  int64_t held_ = 0;
  int64_t peak_ = 0;
};

struct Event {
  auto operator<=>(const Event&) const = default;

  std::size_t step;
  bool takes;  ///< what is given back goes first
  int64_t size;
};

}  // namespace

int64_t eager_peak_bytes(const Record& record, Span<Binding> bindings) {
  std::vector<Event> events;
  const auto add = [&](int64_t bytes, std::size_t birth, std::size_t death) {
    if (bytes <= 0) return;
    events.push_back({birth, true, allocated_size(bytes)});
    events.push_back({std::max(death, birth + 1), false, allocated_size(bytes)});
  };
  std::vector<bool> is_counted(record.buffers.size());
  const Record::Use* use = record.uses.data();
  for (std::size_t step = 0; step < record.steps.size(); ++step) {
    add(record.steps[step]->kernel.scratch_bytes(), step, step);
    for (const Record::Use* end = use + record.steps[step]->buffers.size(); use != end; ++use) {
      if (use->buffer < 0 || is_counted[use->buffer]) continue;
      is_counted[use->buffer] = true;
      const Record::Buffer& buffer = record.buffers[use->buffer];
      Storage* storage = bindings[use->buffer].storage;
      const bool has_died = buffer.is_temporary() && storage != nullptr;
      add(buffer.bytes, step, has_died ? PendingWork::hint(*storage).load() : record.steps.size());
    }
  }
  std::ranges::sort(events);
  Ledger ledger;
  for (const Event& event : events)
    event.takes ? ledger.take(event.size) : ledger.give_back(event.size);
  return ledger.peak();
}

}  // namespace keyrail::capturing

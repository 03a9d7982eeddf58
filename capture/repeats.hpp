#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

namespace keyrail::capturing {

/// A bounded cache, by hash, of what is worth making only for work that repeats.
template <class T, std::size_t kMost>
class Repeats {
 public:
  std::shared_ptr<const T> find(std::uint64_t hash) {
    ++clock_;
    const auto found = kept_.find(hash);
    if (found == kept_.end()) return nullptr;
    found->second.last_use = clock_;
    return found->second.item;
  }

  /// Notes a miss. If it is not the first and there is room for an item, returns the first's note.
  std::optional<std::int64_t> miss(std::uint64_t hash, auto make_note) {
    const auto seen = std::ranges::find(seen_, hash, &Sighting::hash);
    if (seen != seen_.end()) return make_room() ? std::optional(seen->note) : std::nullopt;
    if (seen_.size() < kMostSeen) seen_.emplace_back();
    seen_[next_seen_++ % kMostSeen] = {hash, make_note()};
    return std::nullopt;
  }

  void add(std::uint64_t hash, std::shared_ptr<const T> item) {
    kept_[hash] = {std::move(item), clock_};
  }

  std::size_t size() const { return kept_.size(); }

 private:
  static constexpr std::size_t kMostSeen = 4 * kMost;

  /// An item gives way only after this many look-ups without it, so that work that cycles through
  /// more than fit does not make them for ever.
  static constexpr std::uint64_t kIdleLookUps = 32 * kMost;

  struct Entry {
    std::shared_ptr<const T> item;
    std::uint64_t last_use;
  };

  struct Sighting {
    std::uint64_t hash;
    std::int64_t note;
  };

  bool make_room() {
    if (kept_.size() < kMost) return true;
    const auto oldest =
        std::ranges::min_element(kept_, {}, [](const auto& each) { return each.second.last_use; });
    if (clock_ - oldest->second.last_use < kIdleLookUps) return false;
    kept_.erase(oldest);
    return true;
  }

  std::unordered_map<std::uint64_t, Entry> kept_;
  std::vector<Sighting> seen_;  ///< a ring
  std::size_t next_seen_ = 0;
  std::uint64_t clock_ = 0;
};

}  // namespace keyrail::capturing

#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace keyrail::vulkan {

/// Device addresses that one command may touch.
struct Range {
  std::uint64_t begin;
  std::uint64_t end;
  bool writes;
};

/// What the commands since the last barrier touch. Commands may overlap in time unless one of them
/// writes what another touches.
class Hazards {
 public:
  /// Notes the next command, and says whether a barrier must come before it.
  bool admit(std::span<const Range> ranges) {
    const bool needs_barrier = std::ranges::any_of(ranges, [&](const Range& range) {
      return overlaps(written_, range) || (range.writes && overlaps(read_, range));
    });
    if (needs_barrier) clear();
    for (const Range& range : ranges) (range.writes ? written_ : read_).push_back(range);
    return needs_barrier;
  }

  void clear() {
    read_.clear();
    written_.clear();
  }

 private:
  /// Newest first, since a command mostly depends on the one before.
  static bool overlaps(const std::vector<Range>& earlier, const Range& range) {
    return std::any_of(earlier.rbegin(), earlier.rend(), [&](const Range& other) {
      return other.begin < range.end && range.begin < other.end;
    });
  }

  std::vector<Range> read_;
  std::vector<Range> written_;
};

}  // namespace keyrail::vulkan

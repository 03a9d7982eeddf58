#include "planning/arena.hpp"

#include <keyrail/sdk/plugin.h>

#include <algorithm>
#include <numeric>

namespace keyrail::capturing {
namespace {

constexpr int kForEver = Block::kForEver;

/// Beside the work on this much, a call to the allocator costs nothing.
constexpr int64_t kLargeBytes = 32 << 10;

int64_t aligned(int64_t bytes) { return (bytes + KR_ALIGNMENT - 1) / KR_ALIGNMENT * KR_ALIGNMENT; }

/// Memory that is needed from one node to another, both included.
struct Lifetime {
  bool meets(const Lifetime& other) const { return first <= other.last && other.first <= last; }

  int64_t bytes = 0;
  int first = kForEver;
  int last = -1;
};

/// One per buffer, then one per node for its scratch. Those that need no memory have no bytes.
std::vector<Lifetime> find_lifetimes(const Record& record, Span<Node> nodes) {
  std::vector<Lifetime> lifetimes(count_buffers(record, nodes));
  for (int index = 0; index < std::ssize(nodes); ++index) {
    for (const Access& access : nodes[index].accesses) {
      if (access.buffer < 0 || !is_new(record, access.buffer)) continue;
      Lifetime& lifetime = lifetimes[access.buffer];
      lifetime = {std::max(lifetime.bytes, access.end()), std::min(lifetime.first, index), index};
    }
  }
  for (std::size_t i = 0; i < record.buffers.size(); ++i) {
    const Record::Buffer& buffer = record.buffers[i];
    if (buffer.is_new() && buffer.is_held)
      lifetimes[i] = {buffer.bytes, std::min<int>(lifetimes[i].first, nodes.size()), kForEver};
  }
  for (int index = 0; index < std::ssize(nodes); ++index)
    lifetimes.push_back({nodes[index].route->kernel.scratch_bytes(), index, index});
  return lifetimes;
}

/// Whether a map can write `output` over the buffer of `input`, element by element.
bool can_overwrite(const Node& node, const Access& input, const Access& output) {
  const auto is_in_step = [&](const Access& other) {
    return (other.buffer != input.buffer || (other.reads && coincide(other, input))) &&
           (other.buffer != output.buffer || &other == &output);
  };
  return input.offset == output.offset && input.dtype == output.dtype &&
         input.strides == output.strides && std::ranges::all_of(node.accesses, is_in_step);
}

/// Lets a map's output take over from an input that dies there, which is also still in the cache.
/// Returns each lifetime's heir, or itself; the last heir's lifetime spans them all.
std::vector<int> inherit(Span<Node> nodes, std::vector<Lifetime>& lifetimes) {
  std::vector<int> heirs(lifetimes.size());
  std::ranges::iota(heirs, 0);
  for (int index = 0; index < std::ssize(nodes); ++index) {
    const Node& node = nodes[index];
    if (!node.route->is_map() || node.route->primitive->separate_outputs != 0) continue;
    for (const Access& output : node.accesses) {
      for (const Access& input : node.accesses) {
        if (!output.writes || !input.reads || input.buffer == output.buffer) continue;
        Lifetime& old = lifetimes[input.buffer];
        Lifetime& born = lifetimes[output.buffer];
        if (old.last != index || born.first != index || old.bytes != born.bytes ||
            !can_overwrite(node, input, output)) {
          continue;
        }
        heirs[input.buffer] = output.buffer;
        born.first = std::exchange(old, {}).first;
      }
    }
  }
  return heirs;
}

/// Memory that lifetimes share.
class Region {
 public:
  /// The lowest offset that is free for all of `lifetime`.
  int64_t lowest_offset(const Lifetime& lifetime) const {
    int64_t offset = 0;
    for (const auto& [start, other] : tenants_) {
      if (start >= offset + lifetime.bytes) break;
      if (other.meets(lifetime)) offset = std::max(offset, start + aligned(other.bytes));
    }
    return offset;
  }

  void add(int64_t offset, const Lifetime& lifetime) {
    tenants_.insert(std::ranges::upper_bound(tenants_, offset, {}, &Tenant::first),
                    {offset, lifetime});
  }

 private:
  using Tenant = std::pair<int64_t, Lifetime>;

  std::vector<Tenant> tenants_;  ///< by offset
};

class Placement {
 public:
  Placement(const std::vector<Lifetime>& lifetimes, int arena_base, Timing timing)
      : lifetimes_(lifetimes), arena_base_(arena_base) {
    for (int i = 0; i < std::ssize(lifetimes) && timing == Timing::kAllAtOnce; ++i) {
      if (lifetimes[i].last == kForEver) results_.emplace_back(i, Region());
    }
  }

  int64_t arena_bytes() const { return arena_bytes_; }

  Home place(const Lifetime& lifetime) {
    const int64_t offset = arena_.lowest_offset(lifetime);
    if (offset + lifetime.bytes > arena_bytes_) {
      if (const std::optional<Home> home = place_in_result(lifetime)) return *home;
      arena_bytes_ = aligned(offset + lifetime.bytes);
    }
    arena_.add(offset, lifetime);
    return {arena_base_, offset};
  }

 private:
  std::optional<Home> place_in_result(const Lifetime& lifetime) {
    for (auto& [buffer, region] : results_) {
      const Lifetime& result = lifetimes_[buffer];
      if (result.first <= lifetime.last || result.bytes < lifetime.bytes) continue;
      const int64_t offset = region.lowest_offset(lifetime);
      if (offset + lifetime.bytes > result.bytes) continue;
      region.add(offset, lifetime);
      return Home{buffer, offset};
    }
    return std::nullopt;
  }

  const std::vector<Lifetime>& lifetimes_;
  int arena_base_;
  std::vector<std::pair<int, Region>> results_;
  Region arena_;
  int64_t arena_bytes_ = 0;
};

int64_t peak_bytes(Span<Block> blocks, std::size_t node_count) {
  std::vector<int64_t> changes(node_count + 2);
  for (const Block& block : blocks) {
    changes[block.first] += allocated_size(block.bytes);
    if (block.last != kForEver) changes[block.last + 1] -= allocated_size(block.bytes);
  }
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  return std::ranges::max(changes);
}

}  // namespace

Layout lay_out(const Record& record, Span<Node> nodes, Timing timing) {
  std::vector<Lifetime> lifetimes = find_lifetimes(record, nodes);
  std::vector<int> heirs = inherit(nodes, lifetimes);
  std::vector<int> largest_first(lifetimes.size());
  std::ranges::iota(largest_first, 0);
  std::ranges::stable_sort(largest_first, std::greater(),
                           [&](int i) { return lifetimes[i].bytes; });

  Layout layout;
  int next_base = static_cast<int>(record.buffers.size());
  layout.blocks.push_back({next_base, 0, 0, static_cast<int>(nodes.size())});
  Placement placement(lifetimes, next_base++, timing);
  std::vector<Home> homes(lifetimes.size());
  for (const int i : largest_first) {
    const auto [bytes, first, last] = lifetimes[i];
    const bool is_own_block = timing == Timing::kAsNeeded && bytes >= kLargeBytes;
    if (last == kForEver || is_own_block) {
      homes[i] = {last == kForEver ? i : next_base++};
      layout.blocks.push_back(
          {homes[i].base, bytes, timing == Timing::kAsNeeded ? first : 0, last});
    } else {
      homes[i] = bytes == 0 ? Home{i} : placement.place(lifetimes[i]);
    }
  }
  const std::size_t buffer_count = lifetimes.size() - nodes.size();
  for (std::size_t i = 0; i < buffer_count; ++i) {
    while (heirs[heirs[i]] != heirs[i]) heirs[i] = heirs[heirs[i]];
    layout.buffers.push_back(homes[heirs[i]]);
  }
  layout.scratch.assign(homes.begin() + static_cast<std::ptrdiff_t>(buffer_count), homes.end());
  layout.blocks[0].bytes = placement.arena_bytes();
  layout.peak_bytes = peak_bytes(layout.blocks, nodes.size());
  return layout;
}

}  // namespace keyrail::capturing

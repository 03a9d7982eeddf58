#pragma once

#include <climits>

#include "planning/node.hpp"

namespace keyrail::capturing {

/// A place in the memory of one of the record's buffers or, numbered on from those, of a block.
struct Home {
  int base = 0;
  int64_t offset = 0;
};

/// Memory that a run takes from the allocator before one node, and gives back after another.
struct Block {
  static constexpr int kForEver = INT_MAX;

  int base;  ///< a result's is its buffer
  int64_t bytes;
  int first;
  int last;
};

struct Layout {
  std::vector<Home> buffers;
  std::vector<Home> scratch;  ///< per node
  std::vector<Block> blocks;  ///< the arena first
  int64_t peak_bytes = 0;
};

enum class Timing : bool {
  /// Every temporary is in the arena, or stays in a result's memory until that is first written.
  kAllAtOnce,
  /// Results and large temporaries have memory only while they live.
  kAsNeeded,
};

/// Places the temporaries by lifetime.
Layout lay_out(const Record& record, Span<Node> nodes, Timing timing);

}  // namespace keyrail::capturing

#pragma once

#include "planning/node.hpp"

namespace keyrail::capturing {

/// A place in the arena, or in the memory of one of the record's buffers.
struct Home {
  static constexpr int kArena = -1;

  int buffer = kArena;
  int64_t offset = 0;
};

struct Layout {
  std::vector<Home> buffers;
  std::vector<Home> scratch;  ///< per node
  int64_t arena_bytes = 0;
  int64_t total_bytes = 0;  ///< with the results that are held
};

/// Places the temporaries by lifetime. Some stay in a result's memory until that is first written.
Layout lay_out(const Record& record, Span<Node> nodes);

/// The peak if each buffer had memory only from its first use to its last.
int64_t least_peak_bytes(const Record& record, Span<Node> nodes);

}  // namespace keyrail::capturing

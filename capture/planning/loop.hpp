#pragma once

#include <optional>

#include "planning/dependencies.hpp"

namespace keyrail::capturing {

/// Nodes that run their programs in one iteration space. A map that has joined a reduction runs in
/// its body or in its epilogue; one that has joined a product, in its epilogue.
struct Loop {
  struct Operand {
    Site site;
    Access access;  ///< in this loop's space
    bool in_epilogue;
  };

  /// None if the node cannot be fused.
  static std::optional<Loop> of(const Node& node, int index);

  const Operand& operand(Site site) const;
  bool is_reduced(std::size_t dim) const { return (reduced >> dim & 1) != 0; }

  kr_primitive_kind kind;
  Dims sizes;
  std::uint64_t reduced = 0;  ///< a bit per dimension; a product's is its last
  std::vector<int> members;   ///< in order
  std::vector<Operand> operands;
};

/// Both as one loop, lined up so that two of their operands walk in step. None if no such loop
/// computes the same.
std::optional<Loop> join(const Loop& a, Site a_link, const Loop& b, Site b_link);

}  // namespace keyrail::capturing

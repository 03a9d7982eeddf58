#pragma once

#include <map>

#include "planning/loop.hpp"

namespace keyrail::capturing {

/// Makes launches of loops. Equal loops share one kernel.
class Assembler {
 public:
  Assembler(Span<Node> nodes, Span<Dependencies> dependencies)
      : nodes_(nodes), dependencies_(dependencies) {}

  /// None if the backend declines it.
  std::optional<Node> assemble(const Loop& loop);

 private:
  Span<Node> nodes_;
  Span<Dependencies> dependencies_;
  std::map<std::vector<int64_t>, Ref<Route>> routes_;
};

}  // namespace keyrail::capturing

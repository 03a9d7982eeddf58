#pragma once

#include "planning/node.hpp"

namespace keyrail::capturing {

/// One access of one node.
struct Site {
  int node;
  int access;
};

/// What ties one node to the others.
struct Dependencies {
  /// What becomes of the values that one access writes.
  struct Fate {
    std::vector<int> readers;
    bool outlasts_plan = false;  ///< or may be read by more than `readers`
  };

  /// An earlier access of the same data, which a fused loop could share with this node's.
  struct Link {
    int access;
    Site earlier;
  };

  std::vector<int> before;  ///< the nodes that must run first
  std::vector<Fate> fates;  ///< per access
  std::vector<Link> links;
};

/// Per node.
std::vector<Dependencies> find_dependencies(const Record& record, Span<Node> nodes);

}  // namespace keyrail::capturing

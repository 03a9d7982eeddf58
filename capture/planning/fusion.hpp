#pragma once

#include "planning/node.hpp"

namespace keyrail::capturing {

/// Joins nodes that touch the same data, and are at most `reach` launches apart, into fewer that
/// compute the same. The result is in an order in which it can run.
std::vector<Node> fuse(const Record& record, Span<Node> nodes, int reach);

}  // namespace keyrail::capturing

// Launches in a form for people.
#pragma once

#include "planning/node.hpp"

namespace keyrail::capturing {

/// "t4, out5 = matmul [64, 10, 128] linear+relu(in0, in1)": a line per launch. A buffer is an
/// input, a temporary or an output that is still held.
std::string to_text(const Record& record, Span<Node> nodes);

std::string to_graphviz(const Record& record, Span<Node> nodes);

}  // namespace keyrail::capturing

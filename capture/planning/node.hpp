#pragma once

#include "planning/access.hpp"
#include "record.hpp"

namespace keyrail::capturing {

/// One launch, while it is planned. It may use buffers past the record's: those are temporaries.
struct Node {
  /// A map, reduction or product. Its accesses then span its own iteration space.
  bool runs_program() const { return route->primitive && route->primitive->kind <= KR_MATMUL; }

  /// Such a launch is never removed or fused, and keeps its place among others of its kind and
  /// among writes to tensors that outlive the call.
  bool may_fail() const;

  Ref<Route> route;
  std::vector<Access> accesses;  ///< per buffer of the kernel
  std::vector<int> scalars;      ///< positions among the record's
  std::vector<const Operator*> operators;
};

std::vector<Node> nodes_of(const Record& record);

/// How many buffers the nodes use, and no fewer than the record has.
std::size_t count_buffers(const Record& record, Span<Node> nodes);

inline bool is_held(const Record& record, int buffer) {
  return buffer < std::ssize(record.buffers) && record.buffers[buffer].is_held;
}

inline bool is_new(const Record& record, int buffer) {
  return buffer >= std::ssize(record.buffers) || record.buffers[buffer].is_new();
}

/// Whether `program` loads or stores the operand.
bool names_operand(const Program& program, int operand);

}  // namespace keyrail::capturing

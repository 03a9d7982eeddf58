// Bringing a primitive into the form that the ABI promises.
#pragma once

#include <keyrail/dispatcher/lowering.hpp>

namespace keyrail {

/// Orders and merges the dimensions. No size may be 0.
void simplify(Primitive& primitive);

/// The instructions with one of the opcodes `roots` and all that they depend on, with sinks last.
Program prune(const Program& program, Span<kr_opcode> roots);

/// Drops the scalars, and the operands past the first `pinned`, that no instruction names.
void drop_unused(Primitive& primitive, int pinned);

}  // namespace keyrail

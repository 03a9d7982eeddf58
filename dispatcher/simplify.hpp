#pragma once

#include <keyrail/dispatcher/lowering.hpp>

namespace keyrail {

/// Drops, orders and merges the dimensions of a primitive as the ABI promises its backends.
void simplify(Primitive& primitive);

}  // namespace keyrail

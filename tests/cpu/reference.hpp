// The primitives as the ABI words them, one element at a time.
#pragma once

#include "cpu/harness.hpp"

namespace keyrail::test {

/// Indices must be in range, and checks must hold.
void run_reference(Job& job);

}  // namespace keyrail::test

#pragma once

#include <keyrail/dispatcher/operator.hpp>

namespace keyrail {

/// Where a call ends up once it has passed every key.
void run_on_backend(const Call& call);

}  // namespace keyrail

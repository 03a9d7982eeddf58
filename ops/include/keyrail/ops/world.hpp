// The processes that `mpirun` has started together. A program that it has not started is a world of
// one, and never loads MPI.
#pragma once

#include <cstdint>

namespace keyrail::distributed {

/// From 0. The first call of either, on any rank, waits for that of all others.
std::int64_t rank();
std::int64_t world_size();

/// Returns once every rank has called it.
void barrier();

}  // namespace keyrail::distributed

// Changes to the list of launches that come before fusion.
#pragma once

#include "planning/node.hpp"

namespace keyrail::capturing {

/// Uses the first result of a computation that is made twice.
void remove_repeats(const Record& record, std::vector<Node>& nodes);

/// Drops what nothing reads or holds.
void remove_dead(const Record& record, std::vector<Node>& nodes);

/// Gives a transposed right factor that many products share one copy with contiguous rows, which
/// each of them would otherwise make for itself.
void transpose_factors_once(const Record& record, std::vector<Node>& nodes);

}  // namespace keyrail::capturing

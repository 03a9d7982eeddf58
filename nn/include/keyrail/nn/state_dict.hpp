#pragma once

#include <keyrail/ops/ops.hpp>
#include <map>
#include <string>

namespace keyrail {

/// Tensors by name: what a module or an optimizer is saved as.
using StateDict = std::map<std::string, Tensor>;

/// Throws, listing what differs, unless `given` has just the names of `expected`, each with the
/// same shape and the same kind of dtype.
void check_same_structure(const StateDict& expected, const StateDict& given);

}  // namespace keyrail

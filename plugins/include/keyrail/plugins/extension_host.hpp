#pragma once

#include <keyrail/sdk/plugin.h>

#include <algorithm>
#include <cstring>

namespace keyrail {

/// The part of hosting a plugin that takes operators and autograd. That layer attaches it.
struct ExtensionHost {
  /// Fills in the functions on tensors.
  void (*complete_table)(kr_host& table);

  /// Throws, before it has changed anything, if one of the extensions is unsound.
  void (*install)(int backend_id, const kr_extension* const* extensions);
};

extern constinit ExtensionHost extension_host;

/// A copy of a struct from a plugin, in which the fields that an older plugin lacks are zero.
template <class T>
T full_sized(const T& given) {
  T copy{};
  std::memcpy(&copy, &given, std::min(given.struct_size, sizeof copy));
  return copy;
}

}  // namespace keyrail

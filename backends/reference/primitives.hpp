#pragma once

#include <keyrail/sdk/kernel.hpp>

namespace reference {

/// Null for a kind of primitive that is newer than this backend.
keyrail::sdk::KernelPtr prepare_primitive(const kr_primitive& primitive);

}  // namespace reference

#pragma once

#include <keyrail/core/device.hpp>

namespace keyrail {

/// Loads the backend's plugin if this is its first use. `backend` is in lower case.
Device open_device(const std::string& backend, int index);

}  // namespace keyrail

#pragma once

#include <keyrail/plugins/settings.hpp>

namespace keyrail {

/// Opens the first of `preferences` that can be had. If none can, the error begins with `source`.
DeviceChoice choose_device(const std::vector<std::string>& preferences, const std::string& source);

}  // namespace keyrail

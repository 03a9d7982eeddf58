// The dynamic loader.
#pragma once

#include <keyrail/sdk/plugin.h>

#include <string>

namespace keyrail {

/// Loads the library at an absolute path for good, and returns what its entry point returns.
const kr_backend& load_backend_table(const std::string& path);

/// Where libkeyrail.so itself lies.
const std::string& own_library_folder();

}  // namespace keyrail

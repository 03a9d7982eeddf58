// The subcommands, but for `conform`. They return the exit status.
#pragma once

#include <string>
#include <vector>

namespace keyrail::cli {

int show_devices();

/// `backend` is a device's name or a plugin's path; empty means the default device.
int list_operators(const std::string& backend);
int explain_operator(const std::string& name, const std::string& backend);

int new_backend(const std::string& folder);

struct StubOptions {
  std::string manifest;
  std::vector<std::string> sources;  ///< if empty, the C++ files beside the manifest
  std::string output;                ///< if empty, FILE_stubs.hpp beside FILE.yaml
};
int write_stubs(const StubOptions& options);

}  // namespace keyrail::cli

// The subcommands, each in a file of its own. They return the exit status.
#pragma once

#include <string>

namespace keyrail::cli {

int show_devices();

/// `backend` is a device's name or a plugin's path; empty means the default device.
int list_operators(const std::string& backend);
int explain_operator(const std::string& name, const std::string& backend);

}  // namespace keyrail::cli

// The subcommands, each in a file of its own. They return the exit status.
#pragma once

namespace keyrail::cli {

int show_devices();

}  // namespace keyrail::cli

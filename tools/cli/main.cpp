#include <CLI/CLI.hpp>
#include <keyrail/core/check.hpp>

#include "commands.hpp"

int main(int argc, char** argv) try {
  namespace cli = keyrail::cli;
  CLI::App app("Inspects Keyrail and its plugins.", "keyrail");
  app.set_version_flag("--version", "keyrail " KEYRAIL_VERSION);
  app.failure_message(CLI::FailureMessage::help);
  app.require_subcommand(1);

  int status = 0;
  app.add_subcommand("devices", "List the plugins, their devices and the default device")
      ->callback([&] { status = cli::show_devices(); });

  CLI11_PARSE(app, argc, argv);
  return status;
} catch (const std::exception& error) {
  keyrail::warn(error.what());
  return 1;
}

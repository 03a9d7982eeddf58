#include <CLI/CLI.hpp>
#include <keyrail/core/check.hpp>
#include <thread>

#include "commands.hpp"
#include "conform.hpp"

namespace {

void add_conform(CLI::App& app, int& status) {
  namespace conform = keyrail::conform;
  static conform::Options options;
  CLI::App* command = app.add_subcommand("conform", "Run the conformance suite on a backend");
  command->add_option("NAME_OR_PATH", options.target, "A device, or a plugin file")->required();
  command->add_flag("--strict", options.is_strict,
                    "Demand float32, int64 and bool, and no CPU fallback on claimed dtypes");
  command->add_flag("--quick", options.is_quick, "Run a slice that depends on the seed");
  command->add_option("--seed", options.seed, "Chooses the values")->capture_default_str();
  command->add_option("--filter", options.filter, "Cases to run, as in 'add_*.values_*:runtime.*'");
  command->add_flag("--list", options.only_lists, "Only name the cases");
  command
      ->add_option("--expected-failures", options.expected_failures_path,
                   "A file of case patterns, one per line")
      ->check(CLI::ExistingFile);
  options.jobs = static_cast<int>(std::clamp(std::thread::hardware_concurrency(), 1U, 4U));
  command->add_option("--jobs", options.jobs, "How many cases run at once")
      ->capture_default_str()
      ->check(CLI::Range(1, 256));
  command->add_option("--junit", options.junit_path, "Write a JUnit report to this file");
  command->add_option("--json", options.json_path, "Write a JSON report to this file");
  command->add_option("--timeout", options.timeout_seconds, "Seconds after which a case has hung")
      ->capture_default_str()
      ->check(CLI::Range(0.001, 1e6));
  static bool is_bench = false;
  command->add_flag("--bench", is_bench, "Time operators beside the CPU instead");
  command->callback(
      [&status] { status = is_bench ? conform::run_bench(options) : conform::run_suite(options); });
}

void add_authoring(CLI::App& app, int& status) {
  namespace cli = keyrail::cli;
  static std::string folder;
  CLI::App* start = app.add_subcommand("new-backend", "Write a backend that builds and conforms");
  start->add_option("DIR", folder, "A new or empty folder; it names the backend")->required();
  start->callback([&status] { status = cli::new_backend(folder); });

  static cli::StubOptions options;
  CLI::App* stubs = app.add_subcommand("stubs", "Declare and register a manifest's kernels");
  stubs->add_option("FILE", options.manifest, "The manifest")->required()->check(CLI::ExistingFile);
  stubs
      ->add_option("SOURCES", options.sources,
                   "The files that define the kernels, instead of the C++ files beside FILE")
      ->check(CLI::ExistingFile);
  stubs->add_option("--output", options.output, "The header, instead of FILE_stubs.hpp");
  stubs->callback([&status] { status = cli::write_stubs(options); });
}

}  // namespace

int main(int argc, char** argv) try {
  namespace cli = keyrail::cli;
  CLI::App app("Inspects, starts and tests Keyrail's plugins.", "keyrail");
  app.set_version_flag("--version", "keyrail " KEYRAIL_VERSION);
  app.failure_message(CLI::FailureMessage::help);
  app.require_subcommand(1);

  int status = 0;
  app.add_subcommand("devices", "List the plugins, their devices and the default device")
      ->callback([&] { status = cli::show_devices(); });

  std::string backend;
  std::string name;
  const char* backend_help = "A device or a plugin file, instead of the default device";
  CLI::App* ops = app.add_subcommand("ops", "Tell how a backend runs each operator");
  ops->add_option("--backend", backend, backend_help);
  ops->callback([&] { status = cli::list_operators(backend); });
  CLI::App* explain =
      app.add_subcommand("explain", "Show an operator's table, and the route of a call");
  explain->add_option("OP", name, "Such as add.Tensor, or add for every overload")->required();
  explain->add_option("--backend", backend, backend_help);
  explain->callback([&] { status = cli::explain_operator(name, backend); });
  add_conform(app, status);
  add_authoring(app, status);

  CLI11_PARSE(app, argc, argv);
  return status;
} catch (const std::exception& error) {
  keyrail::warn(error.what());
  return 1;
}

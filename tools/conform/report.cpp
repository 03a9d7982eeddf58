#include "report.hpp"

#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

namespace keyrail::conform {
namespace {

constexpr const char* kVerdictNames[] = {"passed", "failed", "expected failure", "unexpected pass",
                                         "not applicable"};
constexpr std::string_view kClearLine = "\r\x1b[K";

std::vector<std::string> read_patterns(const std::string& path) {
  std::ifstream file(path);
  check(static_cast<bool>(file), "cannot read {}", path);
  std::vector<std::string> patterns;
  for (std::string line; std::getline(file, line);) {
    check(!line.contains('\0'), "{} is not UTF-8 text", path);
    line.erase(std::min(line.find('#'), line.size()));
    // Names are ASCII without spaces, so this takes line ends and a byte-order mark along.
    std::erase_if(line, [](unsigned char c) { return std::isgraph(c) == 0; });
    if (!line.empty()) patterns.push_back(line);
  }
  return patterns;
}

std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::strchr("_-./:", c) != nullptr;
  };
  if (std::ranges::all_of(text, is_plain)) return text;
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

}  // namespace

Report::Report(const Options& options) : options_(options) {
  if (!options.expected_failures_path.empty())
    expected_failures_ = read_patterns(options.expected_failures_path);
  for (const std::string& path : {options.json_path, options.junit_path}) {
    check(path.empty() || std::ofstream(path, std::ios::app), "cannot write {}",
          path);  // before the long part
  }
}

Report::Verdict Report::add(const Case& test, const Outcome& outcome, int total) {
  const std::string name = test.name();
  const bool is_listed = std::ranges::any_of(expected_failures_, [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
  });
  Verdict verdict = is_listed ? Verdict::kUnexpectedPass : Verdict::kPassed;
  if (outcome.status == Outcome::Status::kFailed)
    verdict = is_listed ? Verdict::kExpectedFailure : Verdict::kFailed;
  if (outcome.status == Outcome::Status::kNotApplicable) verdict = Verdict::kNotApplicable;
  lines_.push_back({name, verdict, outcome.message});
  for (const auto& [op, support] : outcome.support) support_[op] = std::max(support_[op], support);

  static const bool is_terminal = isatty(STDOUT_FILENO) != 0;
  if (is_terminal) fmt::print("{}", kClearLine);
  if (verdict == Verdict::kFailed) {
    fmt::print("FAILED {}: {}\n  repeat with: {}\n", name, outcome.message, command_for(test));
  }
  const auto done = std::ssize(lines_);
  if (is_terminal && done < total) fmt::print("[{}/{}] {}", done, total, name);
  if (!is_terminal && done % 1000 == 0) fmt::print("[{}/{}]\n", done, total);
  std::fflush(stdout);
  return verdict;
}

std::string Report::command_for(const Case& test) const {
  return fmt::format("keyrail conform {}{} --seed {} --filter {}", shell_word(options_.target),
                     options_.is_strict ? " --strict" : "", options_.seed, test.name());
}

int Report::count(Verdict verdict) const {
  return std::ranges::count(lines_, verdict, &Line::verdict);
}

/// Only the declared ones: their variants and gradient kernels go the same way.
std::map<std::string, std::string_view> Report::operators() const {
  std::map<std::string, std::string_view> operators;
  for (const Row& row : table()) {
    const auto found = support_.find(std::string(row.op->name()));
    if (found != support_.end()) operators[found->first] = to_string(found->second);
  }
  return operators;
}

bool Report::finish() const {
  check(!lines_.empty(), "no case matches the filter '{}'; --list shows the names",
        options_.filter);
  std::map<std::string_view, int> counts;
  for (const auto& [name, support] : operators()) ++counts[support];
  fmt::print("operators: {} native, {} decomposed, {} fallback, {} view\n", counts["native"],
             counts["decomposed"], counts["fallback"], counts["view"]);
  if (!expected_failures_.empty()) {
    fmt::print("of the expected failures, {} failed and {} passed\n",
               count(Verdict::kExpectedFailure), count(Verdict::kUnexpectedPass));
  }
  fmt::print("{} passed, {} failed, {} not applicable\n",
             count(Verdict::kPassed) + count(Verdict::kUnexpectedPass), count(Verdict::kFailed),
             count(Verdict::kNotApplicable));
  if (!options_.json_path.empty()) write_json();
  return count(Verdict::kFailed) == 0;
}

void Report::write_json() const {
  nlohmann::json report = {{"target", options_.target},
                           {"strict", options_.is_strict},
                           {"seed", options_.seed},
                           {"operators", operators()}};
  for (const Line& line : lines_) {
    report["cases"].push_back({{"name", line.name},
                               {"verdict", kVerdictNames[static_cast<int>(line.verdict)]},
                               {"message", line.message}});
  }
  std::ofstream file(options_.json_path);
  file << report.dump(1, ' ', false, nlohmann::json::error_handler_t::replace) << '\n'
       << std::flush;
  check(static_cast<bool>(file), "cannot write {}", options_.json_path);
}

}  // namespace keyrail::conform

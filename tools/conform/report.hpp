#pragma once

#include "worker.hpp"

namespace keyrail::conform {

/// Tells the user of failures and progress as they come, and sums up at the end.
class Report {
 public:
  enum class Verdict { kPassed, kFailed, kExpectedFailure, kUnexpectedPass, kNotApplicable };

  /// Reads the file of expected failures.
  explicit Report(const Options& options);

  Verdict add(const Case& test, const Outcome& outcome, int total);

  /// The command that runs `test` alone, with the same values.
  std::string command_for(const Case& test) const;

  /// Writes the JSON report too. Returns whether the backend conforms.
  bool finish() const;

 private:
  struct Line {
    std::string name;
    Verdict verdict;
    std::string message;
  };

  int count(Verdict verdict) const;
  std::map<std::string, std::string_view> operators() const;
  void write_json() const;

  const Options& options_;
  std::vector<std::string> expected_failures_;
  std::vector<Line> lines_;
  std::map<std::string, Support> support_;
};

}  // namespace keyrail::conform

// Registers the cases with GoogleTest, which filters them and writes the JUnit report.
#include <gtest/gtest.h>

#include "crew.hpp"
#include "report.hpp"

namespace keyrail::conform {
namespace {

/// A quick run takes one in this many ordinary cases.
constexpr std::uint64_t kQuickShare = 6;

class CaseTest : public testing::Test {
 public:
  explicit CaseTest(std::function<void()> body) : body_(std::move(body)) {}
  void TestBody() override { body_(); }

 private:
  std::function<void()> body_;
};

std::vector<Case> chosen_cases(const Options& options) {
  std::vector<Case> cases;
  add_runtime_cases(cases);
  add_pitfall_cases(cases);
  add_operator_cases(cases);
  std::erase_if(cases, [&](const Case& test) {
    if (!options.is_quick || test.weight == Case::Weight::kEssential) return false;
    return test.weight == Case::Weight::kHeavy || seed_for(test, options.seed) % kQuickShare != 0;
  });
  return cases;
}

void judge(const Case& test, const Outcome& outcome, Report& report) {
  const Report::Verdict verdict =
      report.add(test, outcome, testing::UnitTest::GetInstance()->test_to_run_count());
  if (verdict == Report::Verdict::kFailed)
    GTEST_FAIL() << outcome.message << "\n" << report.command_for(test);
  if (verdict == Report::Verdict::kExpectedFailure)
    GTEST_SKIP() << "expected failure: " << outcome.message;
  if (verdict == Report::Verdict::kNotApplicable) GTEST_SKIP() << outcome.message;
}

}  // namespace

int run_suite(const Options& options) {
  const std::vector<Case> cases = chosen_cases(options);
  Report report(options);
  std::vector<const testing::TestInfo*> tests;
  Crew crew(cases, options, [&](std::size_t index) { return tests[index]->should_run(); });
  for (std::size_t i = 0; i < cases.size(); ++i) {
    tests.push_back(testing::RegisterTest(
        cases[i].suite.c_str(), cases[i].test.c_str(), nullptr, nullptr, "conform", 0,
        [&, i] { return new CaseTest([&, i] { judge(cases[i], crew.outcome_of(i), report); }); }));
  }
  GTEST_FLAG_SET(filter, options.filter);
  GTEST_FLAG_SET(list_tests, options.only_lists);
  if (!options.junit_path.empty()) GTEST_FLAG_SET(output, "xml:" + options.junit_path);
  testing::InitGoogleTest();
  testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
  delete listeners.Release(listeners.default_result_printer());
  const int status = RUN_ALL_TESTS();
  return options.only_lists || report.finish() ? status : 1;
}

}  // namespace keyrail::conform

// Random programs, with and without capture. --gtest_random_seed or PROGRAMS=FIRST:COUNT picks
// others.
#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>
#include <sstream>

#include "capture/random_program.hpp"

namespace keyrail::test {
namespace {

constexpr int kCalls = 7;

std::vector<double> values_of(const std::vector<Tensor>& tensors) {
  std::vector<double> values;
  for (const Tensor& tensor : tensors) {
    for (const double value : tensor.detach().to("cpu").to_vector<double>())
      values.push_back(value);
  }
  return values;
}

testing::AssertionResult agree(const std::vector<double>& actual,
                               const std::vector<double>& expected) {
  if (actual.size() != expected.size()) return testing::AssertionFailure() << "the counts differ";
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (!(std::abs(actual[i] - expected[i]) <= 1e-4 * (1 + std::abs(expected[i]))))
      return testing::AssertionFailure() << actual[i] << " is not " << expected[i] << " at " << i;
  }
  return testing::AssertionSuccess();
}

struct Tally {
  int64_t operators = 0;
  int64_t kernels = 0;
  int64_t hits = 0;
};

void compare(unsigned seed, Device device, Tally& tally) {
  RandomProgram eager(seed, device);
  RandomProgram recorded(seed, device);
  auto captured = capture(std::ref(recorded));
  // Results of every call are read at the end, so a plan that overwrites one is caught.
  std::vector<Tensor> expected;
  std::vector<Tensor> actual;
  for (int call = 0; call < kCalls; ++call) {
    for (const Tensor& result : eager(call)) expected.push_back(result);
    for (const Tensor& result : captured(call)) actual.push_back(result);
    ASSERT_TRUE(agree(values_of(recorded.state()), values_of(eager.state())))
        << "state, seed " << seed << ", call " << call;
  }
  ASSERT_TRUE(agree(values_of(actual), values_of(expected)))
      << "results, seed " << seed << "\n"
      << captured.report().last_call.back().text;
  ASSERT_TRUE(agree(recorded.values_read, eager.values_read)) << "reads, seed " << seed;
  ASSERT_EQ(recorded.refusals, eager.refusals) << "seed " << seed;
  const CaptureReport report = captured.report();
  tally.hits += report.hits;
  for (const CaptureReport::Part& part : report.last_call) {
    tally.operators += part.operators;
    tally.kernels += part.kernels;
  }
}

void compare_programs(Device device, unsigned count) {
  unsigned first = count * GTEST_FLAG_GET(random_seed);
  if (const char* chosen = std::getenv("PROGRAMS")) {
    char colon = 0;
    ASSERT_TRUE(std::istringstream(chosen) >> first >> colon >> count);
  }
  Tally tally;
  for (unsigned seed = first; seed < first + count; ++seed) compare(seed, device, tally);
  EXPECT_GT(tally.hits, count) << "plans were hardly used";
  EXPECT_LT(tally.kernels, tally.operators * 3 / 4) << "plans hardly fused";
}

TEST(RandomPrograms, OnTheCpu) { compare_programs("cpu", 1500); }
TEST(RandomPrograms, OnTheReference) { compare_programs("reference", 150); }
TEST(RandomPrograms, OnVulkan) { compare_programs("vulkan", 12); }
TEST(RandomPrograms, OnOpenCL) { compare_programs("opencl", 4); }

}  // namespace
}  // namespace keyrail::test

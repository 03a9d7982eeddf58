// The suite itself: that it catches faults, and how it reports them.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/process.hpp"

namespace keyrail {
namespace {

using testing::HasSubstr;

test::Outcome conform(const std::string& fault, const std::string& options) {
  return test::run_shell("KEYRAIL_TEST_FAULT=" + fault +
                         " " KEYRAIL_COMMAND " conform " KEYRAIL_QUEUED " " + options);
}

struct Fault {
  const char* name;
  const char* caught_by;
};

void PrintTo(const Fault& fault, std::ostream* stream) { *stream << fault.name; }

class Planted : public testing::TestWithParam<Fault> {};

TEST_P(Planted, IsCaughtByACaseThatPassesWithoutIt) {
  const std::string options = std::string("--strict --filter ") + GetParam().caught_by;
  const test::Outcome faulty = conform(GetParam().name, options);
  EXPECT_EQ(faulty.status, 1) << faulty.output;
  EXPECT_THAT(faulty.output, HasSubstr("0 passed, 1 failed"));
  EXPECT_THAT(conform("none", options).output, HasSubstr("1 passed, 0 failed"));
}

INSTANTIATE_TEST_SUITE_P(Faults, Planted,
                         testing::ValuesIn(std::vector<Fault>{
                             {"ignores_input_strides", "neg.values_float32"},
                             {"ignores_output_strides", "neg.variants_float32"},
                             {"ignores_broadcasting", "add_Tensor.values_float32"},
                             {"ignores_offsets", "neg.values_float32"},
                             {"has_32_bit_offsets", "pitfall.offsets_past_32_bits"},
                             {"skips_the_tail", "neg.values_float32"},
                             {"writes_past_the_end", "mm.values_float32"},
                             {"writes_before_the_start", "sum.values_float32"},
                             {"writes_whole_words", "pitfall.narrow_elements"},
                             {"overwrites_an_input", "cumsum.values_int64"},
                             {"reads_its_output", "mm.values_float32"},
                             {"keeps_first_scalars", "runtime.scalars"},
                             {"drops_nan", "relu.values_float32"},
                             {"passes_integers_through_float", "abs.values_int64"},
                             {"has_a_coarse_exp", "exp.values_float32"},
                             {"rounds_halves_up", "round.values_float32"},
                             {"shifts_signs_in", "rand.values_float32"},
                             {"has_a_narrow_accumulator", "pitfall.drifting_sum"},
                             {"overflows_in_softmax", "pitfall.overflow_in_formulas"},
                             {"trusts_indices", "runtime.errors"},
                             {"loses_colliding_updates", "scatter_add.values_float32"},
                             {"only_sorts_upwards", "sort.values_float32"},
                             {"has_a_wrong_derivative", "tanh.gradients_float32"},
                             {"does_not_wait_for_events", "runtime.streams"},
                             {"downloads_without_waiting", "runtime.order"},
                             {"uploads_out_of_order", "runtime.order"},
                             {"reads_uploads_late", "runtime.upload_source"},
                             {"swallows_errors", "runtime.errors"},
                             {"repeats_errors", "runtime.errors"},
                             {"misreports_out_of_memory", "runtime.out_of_memory"},
                             {"declines_gather", "index_select.values_float32"},
                             {"lacks_int64", "runtime.claims"},
                             {"crashes_at_exit", "runtime.exit"},
                         }));

TEST(Suite, ACrashOrAHangCostsOneCase) {
  const std::string options =
      "--timeout 2 --filter 'sum.values_float32:sort.values_float32:tanh.values_float32'";
  EXPECT_THAT(conform("crashes", options).output,
              testing::AllOf(HasSubstr("it crashed: Aborted"), HasSubstr("2 passed, 1 failed")));
  EXPECT_THAT(conform("hangs", options).output,
              testing::AllOf(HasSubstr("it hung"), HasSubstr("2 passed, 1 failed")));
}

TEST(Suite, ShowsASmallInputAndACommandThatRepeatsTheFailure) {
  const std::string output =
      conform("only_sorts_upwards", "--seed 9 --filter '*sort.values_int*'").output;
  const std::size_t start = output.find("FAILED sort.values_int32");
  const std::string failure = output.substr(start, output.find("FAILED", start + 1) - start);
  EXPECT_THAT(failure, HasSubstr("self = contiguous int32[4, 3] {"));
  EXPECT_THAT(failure, HasSubstr(KEYRAIL_QUEUED " --seed 9 --filter sort.values_int32\n"));
  EXPECT_THAT(conform("only_sorts_upwards", "--seed 9 --filter sort.values_int32").output,
              HasSubstr(failure));
}

TEST(Suite, AllowsAFallbackUnlessStrict) {
  const test::Outcome outcome = conform("declines_gather", "--filter gather.values_float32");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.output, HasSubstr("1 fallback"));
}

TEST(Suite, ReportsExpectedFailuresInJUnitAndJson) {
  const test::ScratchFolder folder;
  const std::string list = folder.write("known.txt", "\xEF\xBB\xBFRelu.values_* # NaN\r\n\r\n");
  const test::Outcome outcome =
      conform("drops_nan",
              "--filter 'relu.values_float32:maximum.values_float32:neg.values_float32' "
              "--expected-failures " +
                  list + " --junit " + folder / "r.xml" + " --json " + folder / "r.json");
  EXPECT_THAT(outcome.output, HasSubstr("1 passed, 1 failed"));
  EXPECT_THAT(test::read_file(folder / "r.xml"),
              HasSubstr(R"(<testsuites tests="3" failures="1")"));
  const auto report = nlohmann::json::parse(test::read_file(folder / "r.json"));
  EXPECT_EQ(report["cases"][0]["verdict"], "expected failure");
  EXPECT_EQ(report["operators"]["neg"], "decomposed");
}

TEST(Suite, RefusesWhatItCannotRun) {
  EXPECT_THAT(conform("none", "--filter nothing").output, HasSubstr("no case matches"));
  EXPECT_THAT(conform("none", "--json /missing/r.json").output,
              HasSubstr("cannot write /missing/r.json"));
  const test::Outcome unknown = test::run_shell(KEYRAIL_COMMAND " conform referense");
  EXPECT_EQ(unknown.status, 1);
  EXPECT_THAT(unknown.output, HasSubstr("did you mean 'reference'?"));
}

TEST(Suite, TimesOperators) {
  EXPECT_THAT(conform("none", "--bench --filter neg").output,
              testing::ContainsRegex("\nneg +[0-9.]+ +[0-9.]+"));
}

TEST(Inspection, OpsAndExplainTellTheRoute) {
  const std::string ops = test::run_shell(KEYRAIL_COMMAND " ops --backend cpu").output;
  EXPECT_THAT(ops, testing::ContainsRegex("\n_layer_norm_backward +native"));
  EXPECT_THAT(ops, testing::ContainsRegex("\nmm +decomposed .*primitive matmul"));
  EXPECT_THAT(test::run_shell("KEYRAIL_TEST_FAULT=declines_gather " KEYRAIL_COMMAND
                              " ops --backend " KEYRAIL_QUEUED)
                  .output,
              testing::ContainsRegex("\nembedding +fallback"));
  const std::string tanh =
      test::run_shell(KEYRAIL_COMMAND " explain tanh --backend " KEYRAIL_QUEUED).output;
  EXPECT_THAT(tanh, testing::AllOf(HasSubstr("the backend's own derivative"),
                                   HasSubstr("on queued): primitive map")));
  EXPECT_THAT(test::run_shell(KEYRAIL_COMMAND " explain tanhh").output,
              HasSubstr("did you mean 'tanh'?"));
}

}  // namespace
}  // namespace keyrail

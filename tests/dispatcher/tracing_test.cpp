#include <keyrail/dispatcher/tracing.hpp>
#include <keyrail/ops/ops.hpp>
#include <nlohmann/json.hpp>
#include <sstream>

#include "support/error_message.hpp"
#include "support/scratch_folder.hpp"

namespace keyrail {
namespace {

TEST(Trace, LogsEachStageByDepth) {
  const Tensor x = ones({2, 2}).requires_grad_();
  std::ostringstream log;
  {
    const Trace trace(log);
    matmul(x, x);
  }
  x.neg();
  EXPECT_EQ(log.str(),
            "matmul(float32[2, 2] on cpu, float32[2, 2] on cpu): autograd\n"
            "  mm(float32[2, 2] on cpu, float32[2, 2] on cpu): autograd\n"
            "    mm(float32[2, 2] on cpu, float32[2, 2] on cpu): primitive matmul\n");
}

TEST(Profiler, WritesBalancedEventsEvenPastAnError) {
  const test::ScratchFolder folder;
  {
    const Profiler profiler(folder / "trace.json");
    EXPECT_THROW(ones({3}).softmax(0).reshape({2}), ValueError);
  }
  int depth = 0;
  double time = 0;
  std::vector<std::string> names;
  for (const auto& event : nlohmann::json::parse(test::read_file(folder / "trace.json"))) {
    if (event["ph"] == "M") continue;
    depth += event["ph"] == "B" ? 1 : -1;
    EXPECT_GE(event["ts"].get<double>(), std::exchange(time, event["ts"].get<double>()));
    if (event["ph"] == "B" && depth == 1) names.push_back(event["name"]);
  }
  EXPECT_EQ(depth, 0);
  EXPECT_THAT(names, testing::ElementsAre("ones", "softmax.int", "reshape"));
  EXPECT_REFUSED(const Profiler profiler(folder / "missing/trace.json"),
                 "cannot write the profile");
}

TEST(Trace, PassesOverGapsAmongIndices) {
  std::ostringstream log;
  const Trace trace(log);
  EXPECT_EQ(ones({2, 3}).index({Tensor(), arange(2)}).numel(), 4);
}

}  // namespace
}  // namespace keyrail

#include <gmock/gmock.h>

#include <future>
#include <iterator>
#include <keyrail/keyrail.hpp>

#include "support/expect_tensor.hpp"
#include "support/process.hpp"

namespace keyrail {
namespace {

namespace fs = std::filesystem;

class Gpu : public testing::TestWithParam<std::string> {
 protected:
  Gpu() { set_fallback(Fallback::kError); }
  ~Gpu() override { set_fallback(Fallback::kWarn); }
};

INSTANTIATE_TEST_SUITE_P(Backends, Gpu, testing::Values("opencl", "vulkan"),
                         [](const auto& info) { return info.param; });

Tensor train(Device device, std::uint64_t seed) {
  Generator generator(seed);
  const Tensor x = rand({24, 12}, {}, device, &generator);
  const Tensor weight = rand({12, 12}, {}, device, &generator).requires_grad_();
  for (int step = 0; step < 30; ++step) {
    const Tensor slope = autograd::grad({x.mm(weight).sin().mean()}, {weight})[0];
    const NoGradGuard off;
    weight.sub_(slope);
  }
  return weight.detach().to("cpu");
}

TEST_P(Gpu, TwoThreadsTrainAsOneDoes) {
  const Device device(GetParam());
  auto first = std::async(std::launch::async, train, device, 1);
  auto second = std::async(std::launch::async, train, device, 2);
  EXPECT_TRUE(equal(first.get(), train(device, 1)));
  EXPECT_TRUE(equal(second.get(), train(device, 2)));
  EXPECT_TRUE(allclose(train(device, 1), train("cpu", 1), 1e-4, 1e-5));
}

TEST_P(Gpu, ACopyOfThePluginWorksBesideItAndGradientsCross) {
  const test::ScratchFolder folder;
  const std::string copy = folder / ("libkeyrail_other_" + GetParam() + ".so");
  fs::copy_file(KEYRAIL_PLUGINS "/libkeyrail_" + GetParam() + ".so", copy);
  const Tensor x = tensor({1.0, 2.0}).requires_grad_();
  x.to(GetParam()).square().to(load_plugin(copy)).square().sum().backward();
  EXPECT_TENSOR(x.grad(), {4, 32});
}

/// Each is long enough to need several passes, or more than one thread's longest loop.
TEST_P(Gpu, LongDimensionsGiveTheCpusResults) {
  manual_seed(4);
  const Tensor x = randint(-9, 10, {70001}).to(float32);  // whole numbers add up exactly
  const Tensor index = randint(50, {70001});
  const auto agree = [&](auto compute) {
    return equal(compute(x.to(GetParam()), index.to(GetParam())).to("cpu"), compute(x, index));
  };
  EXPECT_TRUE(agree(
      [](const Tensor& v, const Tensor& i) { return v.new_zeros({50}).index_add_(0, i, v); }));
  EXPECT_TRUE(
      agree([](const Tensor& v, const Tensor& i) { return v.new_zeros({50}).scatter_(0, i, v); }));
  EXPECT_TRUE(agree([](const Tensor& v, const Tensor&) { return v.argsort(0, true); }));
  EXPECT_TRUE(agree([](const Tensor& v, const Tensor&) { return v.cumsum(0); }));
  EXPECT_TRUE(
      agree([](const Tensor& v, const Tensor&) { return v.slice(0, 1).neg(); }));  // not aligned
  EXPECT_TRUE(agree([](const Tensor& v, const Tensor&) {
    const Tensor rows = v.to(int32).slice(0, 1).view({7, 10000});
    return rows.mm(rows.t());
  }));
  EXPECT_TRUE(agree([](const Tensor& v, const Tensor&) {
    const Tensor tall = v.to(int32).as_strided({530, 9}, {9, 1});
    return tall.mm(tall.t());
  }));
}

std::vector<double> losses(const std::string& settings, const std::string& workload, int steps) {
  const test::Outcome outcome = test::run_shell(settings + " '" KEYRAIL_BENCH "' losses " +
                                                workload + " --steps " + std::to_string(steps));
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  std::istringstream lines(outcome.output);
  return {std::istream_iterator<double>(lines), {}};
}

TEST_P(Gpu, LossesFollowTheCpus) {
  for (const char* workload : {"pinn", "cnn"}) {
    EXPECT_THAT(losses("KEYRAIL_FALLBACK=error KEYRAIL_DEVICE=" + GetParam(), workload, 3),
                testing::AllOf(testing::SizeIs(3), testing::Pointwise(testing::DoubleNear(1e-4),
                                                                      losses("", workload, 3))));
  }
}

TEST_P(Gpu, ADamagedCacheEntryIsRebuilt) {
  const test::ScratchFolder folder;
  const auto run = [&] {
    return test::run_shell("XDG_CACHE_HOME=" + folder.path() + " '" KEYRAIL_COMMAND "' conform " +
                           GetParam() + " --filter runtime.scalars")
        .status;
  };
  ASSERT_EQ(run(), 0);
  const std::string entry = fs::directory_iterator(folder / ("keyrail/" + GetParam()))->path();
  const auto written = fs::last_write_time(entry);
  EXPECT_EQ(run(), 0);
  EXPECT_EQ(fs::last_write_time(entry), written);
  const std::string damaged = test::read_file(entry).substr(0, fs::file_size(entry) - 9);
  std::ofstream(entry, std::ios::binary) << damaged;
  EXPECT_EQ(run(), 0);
  EXPECT_GT(fs::file_size(entry), damaged.size());
}

TEST(OpenCl, WithoutADriverItSaysSoAndTheCpuWorks) {
  const test::ScratchFolder empty;
  const test::Outcome outcome =
      test::run_shell("OCL_ICD_VENDORS=" + empty.path() + " '" KEYRAIL_COMMAND "' devices");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.output, testing::HasSubstr("no OpenCL driver is installed"));
}

}  // namespace
}  // namespace keyrail

#include <gmock/gmock.h>

#include <csignal>
#include <future>
#include <iterator>
#include <keyrail/keyrail.hpp>
#include <numeric>
#include <thread>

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

TEST_P(Gpu, TakesMoreParametersThanFitInALaunch) {
  const Dims sizes(17, 2);
  std::vector<int64_t> reversed(sizes.size());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  const auto work = [&](Device device) {
    const Tensor x = arange(1 << 17, int64, device).view(sizes);
    const Tensor spread = empty({(1 << 30) + (1 << 20)}, int8, device);  // needs 64-bit strides
    Dims strides = x.strides();
    strides[0] = 1 << 30;
    const Tensor far = spread.as_strided(sizes, strides).copy_(x);
    return addcmul(x.permute(reversed), x, far).to("cpu");
  };
  EXPECT_TRUE(equal(work(GetParam()), work("cpu")));
}

TEST_P(Gpu, EveryKindOfKernelTakesOffsetsPastThirtyOneBits) {
  const auto work = [&](Device device) {
    Generator generator(1);
    const Tensor spread = empty({(int64_t{1} << 31) + 4096}, float16, device);
    const Tensor x = spread.as_strided({3, 2, 6, 8}, {(1 << 30) + 8, 48, 8, 1});
    x.copy_(randint(4, x.sizes(), float16, "cpu", &generator));
    const Tensor index = tensor({2, 0, 2}, int64, device);
    x.index_add_(0, index, x.index_select(0, index));
    std::vector<Tensor> results = {
        x.sum(0),     x.cumsum(0),     x.argsort(0), x.softmax(0), matmul(x, x.transpose(2, 3)),
        conv2d(x, x), max_pool2d(x, 2)};
    for (Tensor& result : results) result = result.flatten().to("cpu", float32);
    return cat(results);
  };
  try {
    EXPECT_TRUE(allclose(work(GetParam()), work("cpu"), 1e-3, 1e-6));
  } catch (const OutOfMemoryError&) {
    GTEST_SKIP() << "the device cannot allocate 4 GiB at once";
  }
}

TEST_P(Gpu, TransfersReachPastTwoGibibytes) {
  const Tensor whole = empty({(int64_t{1} << 31) + 4096}, int8, GetParam());
  const Tensor part = whole.slice(0, (int64_t{1} << 31) - 2, (int64_t{1} << 31) + 2);
  EXPECT_TENSOR(part.copy_(tensor({1, 2, 3, 4}, int8, "cpu")).neg_(), {-1, -2, -3, -4});
}

TEST_P(Gpu, UploadsMoreThanItStagesInOrder) {
  const Tensor host = zeros({20 << 20}, int8, "cpu");
  const Tensor total = zeros_like(host.to(GetParam()));
  for (int i = 1; i <= 6; ++i) total.add_(host.fill_(i).to(GetParam()));
  EXPECT_TRUE((total.to("cpu") == 21).all().item<bool>());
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

int use_cache_in(const test::ScratchFolder& folder, const std::string& backend) {
  return test::run_shell("XDG_CACHE_HOME=" + folder.path() + " '" KEYRAIL_COMMAND "' conform " +
                         backend + " --filter runtime.scalars")
      .status;
}

TEST(KernelCache, DropsWhatWentUnusedTheLongest) {
  const test::ScratchFolder folder;
  const auto entry = [&](int days_ago) {
    const std::string path = folder.write("keyrail/vulkan/" + std::to_string(days_ago), "");
    fs::resize_file(path, 100 << 20);
    fs::last_write_time(path, fs::file_time_type::clock::now() - std::chrono::days(days_ago));
    return path;
  };
  const std::string entries[] = {entry(3), entry(9), entry(5)};
  ASSERT_EQ(use_cache_in(folder, "vulkan"), 0);
  EXPECT_TRUE(fs::exists(entries[0]));
  EXPECT_FALSE(fs::exists(entries[1]));
  EXPECT_TRUE(fs::exists(entries[2]));
}

// Writing past the limit on a file's size kills a process, or fails as on a full disk.
TEST(KernelCache, OutlivesAKilledWriterAndAFullDisk) {
  const test::ScratchFolder folder;
  const auto train = [&](const std::string& limits, const std::string& workload) {
    return test::run_shell(limits + " XDG_CACHE_HOME=" + folder.path() +
                           " MESA_SHADER_CACHE_DISABLE=true KEYRAIL_DEVICE=vulkan '" KEYRAIL_BENCH
                           "' losses --steps 2 " +
                           workload);
  };
  const std::string small_files = "ulimit -c 0; ulimit -f 1;";
  const test::Outcome first = train("", "pinn");
  ASSERT_EQ(first.status, 0) << first.output;
  EXPECT_EQ(train(small_files, "mlp").status, 128 + SIGXFSZ);
  const test::Outcome on_full_disk = train(small_files + "trap '' XFSZ;", "mlp");
  EXPECT_EQ(on_full_disk.status, 0);
  EXPECT_EQ(train(small_files, "pinn").output, first.output) << "it should only have read";
  EXPECT_EQ(train("", "mlp").output, on_full_disk.output);
}

TEST_P(Gpu, ADamagedCacheEntryIsRebuilt) {
  const test::ScratchFolder folder;
  const auto run = [&] { return use_cache_in(folder, GetParam()); };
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

TEST(OpenCl, MultipliesMatricesFarIntoAnAllocation) try {
  const Tensor whole = empty({(int64_t{1} << 30) + (1 << 14)}, float32, "opencl");
  const Tensor far = whole.slice(0, -8195, -3).view({2, 64, 64});
  const Tensor host = randint(4, {64, 64}).to(float32);
  EXPECT_TRUE(equal(mm_out(far[0], far[1].copy_(host), far[1]).to("cpu"), host.mm(host)));
} catch (const OutOfMemoryError&) {
  GTEST_SKIP() << "the device cannot allocate 4 GiB at once";
}

TEST(OpenCl, LargeBatchedProductsHonourOffsetsAndStrides) {
  const Tensor host = randint(4, {3, 896, 896}).to(float32);
  const Tensor all = host.to("opencl");
  const auto product = [](const Tensor& x) {
    return bmm(x.narrow(0, 0, 2), x[2].expand({2, -1, -1})).to("cpu");
  };
  EXPECT_TRUE(equal(product(all), product(host)));
}

TEST(OpenCl, ExitsCleanlyWhileTheDriverCompiles) {
  test::in_fresh_process([](const test::ScratchFolder&) {
    static const test::ScratchFolder empty_cache;
    setenv("XDG_CACHE_HOME", empty_cache.path().c_str(), 1);
    // This runs once the driver's globals have ended, and gives its threads time to trip on them.
    std::atexit([] { std::this_thread::sleep_for(std::chrono::seconds(1)); });
    const Tensor x = ones({40, 40}, float32, "opencl");
    x.mm(x).sum(0).sin();
  });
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

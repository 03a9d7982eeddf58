#include <keyrail/autograd/autograd.hpp>
#include <keyrail/dispatcher/registry.hpp>
#include <keyrail/plugins/plugins.hpp>
#include <map>
#include <thread>

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"
#include "support/specimen.hpp"

namespace keyrail::test {
namespace {

using testing::HasSubstr;
using Options = std::map<std::string, std::string>;

constexpr const char* kExtended = KEYRAIL_TEST_PLUGINS "/libkeyrail_extended.so";

Tensor variable(const Literal& values, Device device = load_plugin(kExtended)) {
  return tensor(values, float32, device).requires_grad_();
}

Tensor scaled_cube(const Tensor& x, Scalar factor) {
  return Tensor(call("scaled_cube", {x, factor})[0]);
}

/// A specimen that defines NAME_op soundly, and then has the extension that `options` describe.
Device load_specimen(const std::string& name, Options options) {
  const ScratchFolder folder;
  options["define"] = name + "_op(Tensor self) -> Tensor";
  for (const auto& [key, value] : options) set_backend_option(name, key, value);
  return load_plugin(add_specimen(folder, name));
}

TEST(NewOperator, RunsItsKernelWithEachLaunchsScalar) {
  const Tensor x = variable({1.0, 9.0, 2.0}).detach().slice(0, 0, 3, 2);
  EXPECT_TENSOR(Tensor(call("scaled_cube", {x})[0]), {1, 8});
  EXPECT_TENSOR(scaled_cube(x, 7), {7, 56});
  EXPECT_TENSOR(scaled_cube(x, 0.25), {0.25, 2.0});
}

TEST(NewOperator, GetsEveryTypeOfArgumentAndChoosesALayout) {
  const Tensor x = variable({{1.0, 2.0, 3.0}, {4.0, 5.0, 6.0}}).detach();
  const std::vector<int64_t> list = {2, 5};
  const std::string_view text = "abc";
  const Results all = call("echo", {x, x, 4, IntList(list), 0.5, true, text, int32, 9});
  EXPECT_TENSOR(Tensor(all[0]), {6.0, 1.0, 4.0, 10.0, 0.5, 1.0, 3.0, double{KR_INT32}, 9.0});
  EXPECT_EQ(all[1].stride(0), 1);
  const Results few = call("echo", {x, Arg(), 4, 7, Arg(), false, text, int32, 1.5});
  EXPECT_TENSOR(Tensor(few[0]), {6.0, 0.0, 4.0, 7.0, -1.0, 0.0, 3.0, double{KR_INT32}, 1.5});
}

TEST(NewOperator, IsRefusedByItsShapeRuleOrWithoutAKernel) {
  const Tensor x = variable({1.0, 2.0}).detach();
  EXPECT_REFUSED(scaled_cube(x.view({1, 2}), 1), "scaled_cube: takes only vectors");
  EXPECT_REFUSED(scaled_cube(x.to(float64), 1), "no kernel");
  EXPECT_REFUSED(scaled_cube(x.to("cpu"), 1), "no kernel");
}

TEST(PluginDerivative, DifferentiatesTwice) {
  const Tensor x = variable({1.0, 2.0});
  const Tensor slope = autograd::grad({scaled_cube(x, 2).sum()}, {x}, {.create_graph = true})[0];
  EXPECT_TENSOR(slope, {6, 24});
  slope.sum().backward();
  EXPECT_TENSOR(x.grad(), {12, 24});
}

TEST(PluginDerivative, NoticesAChangeToWhatItSavedAndToNothingElse) {
  const Tensor leaf = variable({1.0, 2.0});
  const Tensor x = leaf * 1;
  const Tensor y = scaled_cube(x, 1);
  x.add_(1);
  EXPECT_REFUSED(y.sum().backward(), "in place");
  EXPECT_REFUSED(leaf.exp().add_(1).sum().backward(), "in place");
  scaled_cube(leaf, 1).add_(1).sum().backward();
  EXPECT_TENSOR(leaf.grad(), {3, 12});
}

TEST(PluginDerivative, ReplacesTheBuiltInOneOnItsOwnDevicesOnly) {
  const Tensor here = variable({0.0});
  const Tensor there = variable({0.0}, "cpu");
  for (const Tensor& x : {here, there}) (x.floor() * 3 + x.exp()).sum().backward();
  EXPECT_TENSOR(here.grad(), {4});
  EXPECT_TENSOR(there.grad(), {1});
}

TEST(Extension, AnUnsoundOneRejectsThePluginAndChangesNothing) {
  const std::pair<Options, const char*> cases[] = {
      {{{"extend", "rleu"}}, "did you mean 'relu'?"},
      {{{"extend", "relu"}, {"shape", "1"}}, "a shape rule belongs with a new schema"},
      {{{"extend", "fresh(Tensor self) -> Tensor"}}, "a shape rule belongs with a new schema"},
      {{{"extend", "fresh(Tensor self"}, {"shape", "1"}}, "fresh(Tensor self"},
      {{{"extend", "relu(Tensor x) -> Tensor"}, {"shape", "1"}}, "with another schema"},
      {{{"extend", "relu_"}}, "relu_ cannot be extended"},
      {{{"extend", "relu"}, {"saved", "input"}}, "has no tensor 'input' to save"},
      {{{"extend", "relu"}, {"extra_bytes", "-48"}}, "names no operator"},
  };
  for (int index = 0; const auto& [options, cause] : cases) {
    const std::string name = "unsound" + std::to_string(index++);
    const Options& given = options;
    EXPECT_THAT(error_message([&] { load_specimen(name, given); }),
                testing::AllOf(HasSubstr("was rejected"), HasSubstr(cause)));
    EXPECT_REFUSED(find_operator(name + "_op"), "there is no operator");
  }
  const Tensor x = variable({1.0});
  x.relu().sum().backward();
  EXPECT_TENSOR(x.grad(), {1});
}

TEST(Extension, IsReadOnlyAsFarAsItsSizeSays) {
  const auto differentiate = [](const std::string& name, const std::string& extra_bytes) {
    const Device device = load_specimen(
        name,
        {{"extend", "neg"}, {"extra_bytes", extra_bytes}, {"fail_prepare", ""}, {"code", "1"}});
    return error_message([&] { variable(1.0, device).neg().backward(); });
  };
  EXPECT_THAT(differentiate("longer", "32"), HasSubstr("the specimen's derivative ran"));
  EXPECT_EQ(differentiate("shorter", "-16"), "(nothing was thrown)");
}

TEST(Extension, SixteenCopiesOfAPluginWorkTogether) {
  const ScratchFolder folder;
  std::vector<Device> devices;
  for (int i = 0; i < 16; ++i) {
    const std::string file = "libkeyrail_copy" + std::to_string(i) + ".so";
    devices.emplace_back(load_plugin(folder.write(file, read_file(kExtended))));
  }

  // One graph that runs each plugin's kernel and derivative.
  const Tensor x = variable({1.0, 2.0}, "cpu");
  Tensor total = zeros({2}, float32, "cpu");
  for (int factor = 1; const Device device : devices)
    total = total.to(device) + scaled_cube(x.to(device), factor++);
  total.sum().backward();
  EXPECT_TENSOR(total, {136, 8 * 136});
  EXPECT_TENSOR(x.grad(), {3 * 136, 12 * 136});

  std::vector<std::jthread> threads;
  threads.reserve(devices.size());
  for (const Device device : devices) {
    threads.emplace_back([device] {
      const Tensor y = variable({-1.0, 2.0}, device);
      scaled_cube(y.relu(), 1).sum().backward();
      EXPECT_TENSOR(y.grad(), {0, 12});
    });
  }
}

}  // namespace
}  // namespace keyrail::test

#include "nn/values.hpp"
#include "support/opaque_device.hpp"

namespace keyrail::test {
namespace {

using testing::ElementsAre;

struct Net : nn::Layer {
  nn::Sequential& body = add("body", nn::Sequential(nn::Conv2d(1, 2, 1), nn::BatchNorm2d(2)));
  const Tensor gain = add_parameter("gain", ones({1}));
  const Tensor shift = add_buffer("shift", zeros({1}));

  Tensor forward(const Tensor& x) const override { return body(x) * gain + shift; }
};

/// Opens what only subclasses may call.
struct Bag : nn::Module {
  using Module::add;
  using Module::add_buffer;
  using Module::add_parameter;
};

std::vector<std::string> names(const std::vector<nn::NamedTensor>& tensors) {
  std::vector<std::string> result;
  for (const auto& [name, tensor] : tensors) result.push_back(name);
  return result;
}

TEST(Module, NamesItsTensorsAsPyTorchDoes) {
  const Net net;
  EXPECT_THAT(names(net.named_parameters()),
              ElementsAre("gain", "body.0.weight", "body.0.bias", "body.1.weight", "body.1.bias"));
  EXPECT_THAT(names(net.named_buffers()),
              ElementsAre("shift", "body.1.running_mean", "body.1.running_var",
                          "body.1.num_batches_tracked"));
  EXPECT_EQ(net.state_dict().size(), 9);
  EXPECT_TRUE(net.gain.requires_grad());
  EXPECT_FALSE(net.state_dict().at("gain").requires_grad());
}

TEST(Module, ListsASharedParameterOnce) {
  Bag bag;
  bag.add_parameter("tied", bag.add("dense", nn::Linear(2, 2, {.bias = false})).weight);
  EXPECT_EQ(bag.parameters().size(), 1);
  EXPECT_EQ(bag.state_dict().size(), 2);
}

TEST(Module, RefusesBadMembers) {
  Bag bag;
  const Tensor weight = bag.add_parameter("weight", ones({1}));
  EXPECT_REFUSED(bag.add("weight", nn::ReLU()), "'weight' is taken");
  EXPECT_REFUSED(bag.add_buffer("a.b", ones({1})), "must not be empty or hold");
  EXPECT_REFUSED(bag.add_parameter("twice", weight * 2), "'twice' is computed from others");
}

TEST(Module, KeepsWorkingWhenMoved) {
  auto original = std::make_unique<Net>();
  const std::vector<double> expected = values((*original)(wave({2, 1, 2, 2})));
  const Net moved = std::move(*original);
  original.reset();
  EXPECT_EQ(values(moved(wave({2, 1, 2, 2}))), expected);
}

TEST(Module, ModeAndFreezingReachEveryDescendant) {
  Net net;
  net.eval().requires_grad_(false);
  EXPECT_FALSE(net.body[1].is_training());
  EXPECT_FALSE(net(wave({2, 1, 2, 2})).requires_grad());
  net.train();
  EXPECT_TRUE(net.body[1].is_training());
}

TEST(Module, ConvertsFloatingTensorsInPlace) {
  Net net;
  net(wave({2, 1, 2, 2})).sum().backward();
  net.to(float64);
  EXPECT_EQ(net.gain.dtype(), float64);
  EXPECT_EQ(net.gain.grad().dtype(), float64);
  EXPECT_EQ(net.state_dict().at("body.1.num_batches_tracked").dtype(), int64);
  net(wave({2, 1, 2, 2}).to(float64)).sum().backward();
  EXPECT_EQ(net.gain.grad().dtype(), float64);
  EXPECT_REFUSED(net.to(int32), "int32 is not a floating type");
}

TEST(Module, MovesToAnotherDeviceAndBack) {
  Net net;
  const auto before = snapshot(net.state_dict());
  net.to(opaque_device());
  for (const auto& [name, tensor] : net.state_dict()) EXPECT_EQ(tensor.device(), opaque_device());
  EXPECT_TRUE(net.gain.requires_grad());
  net.to("cpu");
  EXPECT_EQ(snapshot(net.state_dict()), before);
}

TEST(Module, LoadsStateOfAnotherPrecision) {
  Net source;
  Net target;
  source.to(float64);
  target.load_state_dict(source.state_dict());
  EXPECT_EQ(snapshot(target.state_dict()), snapshot(source.state_dict()));
  EXPECT_EQ(target.gain.dtype(), float32);
}

TEST(Module, StateThatDoesNotFitChangesNothing) {
  Net net;
  const auto before = snapshot(net.state_dict());
  StateDict state = Net().state_dict();
  state.erase("gain");
  state["shift"] = zeros({2});
  state["body.0.bias"] = zeros({2}, int32);
  state["extra"] = zeros({1});
  EXPECT_REFUSED(net.load_state_dict(state),
                 "'body.0.bias' is int32 [2] instead of float32 [2]; 'gain' is missing; "
                 "'shift' is float32 [2] instead of float32 [1]; 'extra' is unexpected");
  EXPECT_EQ(snapshot(net.state_dict()), before);
}

TEST(Sequential, RunsItsLayersInOrder) {
  nn::Sequential chain(nn::Lambda([](const Tensor& x) { return x - 1; }));
  chain.append(nn::ReLU());
  EXPECT_THAT(values(chain(arange(3, float32))), near({0, 0, 1}));
  EXPECT_REFUSED(chain[2], "there is no layer 2 among 2");
}

}  // namespace
}  // namespace keyrail::test

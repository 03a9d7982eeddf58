#include <cmath>

#include "nn/values.hpp"

namespace keyrail::test {
namespace {

using namespace optim;

void descend(Optimizer& optimizer, const Tensor& parameter, int step) {
  optimizer.zero_grad();
  (parameter * parameter * wave({3}, step)).sum().backward();
  optimizer.step();
}

template <class Rule>
std::vector<double> after_four_steps(const auto& options) {
  const Tensor parameter = wave({3}, 1).detach().requires_grad_();
  Rule optimizer({parameter}, options);
  for (int step = 0; step < 4; ++step) descend(optimizer, parameter, step);
  return values(parameter);
}

TEST(SGD, MatchesPyTorch) {
  const auto run = after_four_steps<SGD, SGDOptions>;
  EXPECT_THAT(run({.lr = 0.1}), near({0.556420, 0.700475, 0.586880}));
  EXPECT_THAT(run({.lr = 0.1, .weight_decay = 0.5}), near({0.442458, 0.558784, 0.473109}));
  EXPECT_THAT(run({.lr = 0.1, .momentum = 0.9, .dampening = 0.3, .weight_decay = 0.1}),
              near({0.332636, 0.126709, 0.092077}));
  EXPECT_THAT(run({.lr = 0.1, .momentum = 0.8, .nesterov = true}),
              near({0.147704, 0.066044, 0.139908}));
}

TEST(Adam, MatchesPyTorch) {
  const auto run = after_four_steps<Adam, AdamOptions>;
  EXPECT_THAT(run({}), near({0.839102, 0.988258, 0.672855}));
  EXPECT_THAT(run({.lr = 0.1, .beta1 = 0.5, .beta2 = 0.8, .eps = 0.01, .weight_decay = 0.3}),
              near({0.476407, 0.678949, 0.459727}));
}

TEST(AdamW, MatchesPyTorch) {
  EXPECT_THAT(after_four_steps<AdamW>(AdamOptions{.lr = 0.1}),
              near({0.602574, 0.642192, 0.395590}));
}

TEST(Optimizer, SkipsParametersWithoutAGradient) {
  const Tensor used = ones({3}).requires_grad_();
  const Tensor unused = ones({1}).requires_grad_();
  AdamW optimizer({used, unused});
  descend(optimizer, used, 0);
  EXPECT_EQ(unused.item<float>(), 1);
  EXPECT_EQ(optimizer.state_dict().at("0.step").item<int64_t>(), 1);
  EXPECT_EQ(optimizer.state_dict().at("1.step").item<int64_t>(), 0);
  optimizer.zero_grad();
  EXPECT_FALSE(used.grad().defined());
}

TEST(Optimizer, UsesAChangedLearningRateAtOnce) {
  const Tensor parameter = zeros({}).requires_grad_();
  SGD optimizer({parameter}, {.lr = 1});
  parameter.sum().backward();
  optimizer.step();
  optimizer.set_learning_rate(0.25);
  optimizer.step();
  EXPECT_EQ(parameter.item<float>(), -1.25);
}

TEST(Optimizer, StateFollowsAConvertedModule) {
  nn::Linear layer(1, 3);
  Adam optimizer(layer.parameters());
  descend(optimizer, layer.bias, 0);
  layer.to(float64);
  descend(optimizer, layer.bias, 1);
  EXPECT_EQ(optimizer.state_dict().at("1.exp_avg").dtype(), float64);
}

TEST(Optimizer, RefusesBadArguments) {
  const Tensor leaf = ones({1}).requires_grad_();
  EXPECT_REFUSED(SGD(std::vector<Tensor>()), "SGD: there are no parameters");
  EXPECT_REFUSED(SGD({leaf, leaf}), "parameter 1 is listed twice");
  EXPECT_REFUSED(SGD({leaf * 2}), "parameter 0 is not a floating or complex leaf");
  EXPECT_REFUSED(SGD({leaf}, {.lr = -1}), "SGD: lr is -1");
  EXPECT_REFUSED(SGD({leaf}, {.nesterov = true}), "nesterov needs momentum");
  EXPECT_REFUSED(Adam({leaf}, {.lr = NAN}), "Adam: lr is nan");
  EXPECT_REFUSED(AdamW({leaf}, {.beta2 = 1}), "AdamW: beta2 is 1, which is outside [0, 1)");
}

TEST(Optimizer, TakesAComplexNumberAsTwoRealOnes) {
  const Tensor pairs = wave({3, 2}, 1).detach().requires_grad_();
  const Tensor numbers = view_as_complex(pairs.detach().clone()).requires_grad_();
  AdamW optimizer({pairs, numbers}, {.lr = 0.1});
  for (int step = 0; step < 3; ++step) {
    optimizer.zero_grad();
    (pairs.square().sum() + numbers.abs().square().sum()).backward();
    optimizer.step();
  }
  EXPECT_THAT(values(view_as_real(numbers)), near(values(pairs)));
}

TEST(Optimizer, ImpossibleStateChangesNothing) {
  const Tensor parameter = ones({3}).requires_grad_();
  Adam optimizer({parameter});
  StateDict fresh = optimizer.state_dict();
  descend(optimizer, parameter, 0);
  const auto before = snapshot(optimizer.state_dict());
  fresh["lr"].fill_(-1);
  EXPECT_REFUSED(optimizer.load_state_dict(fresh), "lr is -1");
  fresh["0.step"].fill_(-5);
  EXPECT_REFUSED(optimizer.load_state_dict(fresh), "0.step is -5");
  EXPECT_EQ(snapshot(optimizer.state_dict()), before);
}

}  // namespace
}  // namespace keyrail::test

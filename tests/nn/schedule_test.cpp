// Learning-rate schedules and gradient clipping.
#include "nn/values.hpp"
#include "support/scratch_folder.hpp"

namespace keyrail::test {
namespace {

using namespace optim;

template <class Kind, class... Arguments>
std::vector<double> rates(const Arguments&... arguments) {
  SGD optimizer({zeros({1})}, {.lr = 1, .momentum = 0.9});
  Kind schedule(optimizer, arguments...);
  std::vector<double> all;
  for (; all.size() < 7; schedule.step()) all.push_back(optimizer.learning_rate());
  return all;
}

TEST(Schedules, MatchPyTorch) {
  EXPECT_THAT(rates<StepLR>(3, 0.5), near({1, 1, 1, 0.5, 0.5, 0.5, 0.25}));
  EXPECT_THAT(rates<MultiStepLR>(std::vector<int64_t>{5, 1, 5}, 0.5),
              near({1, 0.5, 0.5, 0.5, 0.5, 0.125, 0.125}));
  EXPECT_THAT(rates<ExponentialLR>(2.0), near({1, 2, 4, 8, 16, 32, 64}));
  EXPECT_THAT(rates<LambdaLR>([](int64_t step) { return step % 2; }), near({0, 1, 0, 1, 0, 1, 0}));
  EXPECT_THAT(rates<CosineAnnealingLR>(4, 0.2),
              near({1, 0.882843, 0.6, 0.317157, 0.2, 0.317157, 0.6}));
  EXPECT_THAT(rates<LinearLR>(LinearLROptions{0.25, 1, 3}), near({0.25, 0.5, 0.75, 1, 1, 1, 1}));
  EXPECT_THAT(rates<OneCycleLR>(2.0, 7, OneCycleOptions{.pct_start = 0.4}),
              near({0.08, 1.206702, 1.988831, 1.623491, 0.925274, 0.266955, 0.000008}));
  EXPECT_THAT(rates<OneCycleLR>(2.0, 7, OneCycleOptions{.anneal_strategy = "linear"}),
              near({0.08, 1.825455, 1.632655, 1.224493, 0.816331, 0.40817, 0.000008}));
}

TEST(Schedules, WarmUpFirst) {
  SGD optimizer({zeros({1})}, {.lr = 1});
  ExponentialLR schedule(optimizer, 0.5);
  schedule.warm_up(2, 0.2);
  for (const double rate : {0.2, 0.6, 1.0, 0.5}) {
    EXPECT_DOUBLE_EQ(optimizer.learning_rate(), rate);
    schedule.step();
  }
}

TEST(OneCycleLR, CyclesTheMomentumToo) {
  const Tensor x = ones({1}).requires_grad_();
  Adam optimizer({x});
  for (OneCycleLR schedule(optimizer, 0.1, 6, {.pct_start = 0.5}); schedule.steps() < 6;
       schedule.step()) {
    optimizer.zero_grad();
    x.pow(3).backward();
    optimizer.step();
  }
  EXPECT_THAT(values(x), near({0.792416}));
  SGD plain({x});
  EXPECT_REFUSED(OneCycleLR(plain, 0.1, 6), "SGD: was made without momentum");
}

TEST(OneCycleLR, MayPeakAtItsLastStep) {
  Adam optimizer({ones({1}).requires_grad_()});
  OneCycleLR schedule(optimizer, 0.1, 10, {.pct_start = 1});
  while (schedule.steps() < 9) schedule.step();
  EXPECT_DOUBLE_EQ(optimizer.learning_rate(), 0.1);
}

TEST(ReduceLROnPlateau, MatchesPyTorchAcrossARestart) {
  const PlateauOptions options{
      .factor = 0.5, .patience = 1, .threshold = 0.1, .cooldown = 1, .min_lr = 0.2};
  SGD optimizer({zeros({1})}, {.lr = 1});
  StateDict state = ReduceLROnPlateau(optimizer, options).state_dict();
  std::vector<double> all;
  for (const double metric : {5.0, 4.0, 3.9, 3.8, 4.0, 4.0, 4.0, 1.0, 2.0, 2.0, 2.0, 2.0, 2.0}) {
    ReduceLROnPlateau schedule(optimizer, options);
    schedule.load_state_dict(state);
    schedule.step(metric);
    state = schedule.state_dict();
    all.push_back(optimizer.learning_rate());
  }
  EXPECT_THAT(all, near({1, 1, 1, 0.5, 0.5, 0.5, 0.25, 0.25, 0.25, 0.2, 0.2, 0.2, 0.2}));
}

TEST(Schedules, RefuseBadOptionsAndStates) {
  SGD optimizer({zeros({1})});
  EXPECT_REFUSED(StepLR(optimizer, 0), "StepLR: step_size cannot be 0");
  EXPECT_REFUSED(ExponentialLR(optimizer, NAN), "gamma cannot be nan");
  EXPECT_REFUSED(ReduceLROnPlateau(optimizer, {.mode = "least"}), "the mode is 'least'");
  StepLR schedule(optimizer, 1);
  StateDict state = schedule.state_dict();
  state.at("step").fill_(-1);
  EXPECT_REFUSED(schedule.load_state_dict(state), "step cannot be -1");
}

struct Training {
  void step() {
    optimizer.zero_grad();
    std::get<0>(net(wave({3, 2, 2}))).square().sum().backward();
    clip_grad_norm_(net.parameters(), 0.5);
    clip_grad_value_(net.parameters(), 0.1);
    optimizer.step();
    schedule.step();
  }

  nn::LSTM net = with_waves(nn::LSTM(2, 3));
  SGD optimizer{net.parameters(), {.momentum = 0.5}};
  OneCycleLR schedule{optimizer, 0.3, 12};
};

TEST(Schedules, SurviveACheckpoint) {
  const ScratchFolder folder;
  const std::string path = folder / "run.safetensors";
  Training saved;
  Training loaded;
  for (int i = 0; i < 3; ++i) saved.step();
  save_checkpoint(path, saved.net, saved.optimizer);
  EXPECT_REFUSED(load_checkpoint(path, loaded.net, loaded.optimizer, loaded.schedule),
                 "saved without a schedule");
  save_checkpoint(path, saved.net, saved.optimizer, saved.schedule);
  load_checkpoint(path, loaded.net);
  ReduceLROnPlateau other(loaded.optimizer);
  EXPECT_REFUSED(load_checkpoint(path, loaded.net, loaded.optimizer, other), "'best' is missing");
  EXPECT_DOUBLE_EQ(loaded.optimizer.learning_rate(), 0.3 / 25);
  load_checkpoint(path, loaded.net, loaded.optimizer, loaded.schedule);
  for (Training* run : {&saved, &loaded, &saved, &loaded}) run->step();
  EXPECT_EQ(snapshot(loaded.net.state_dict()), snapshot(saved.net.state_dict()));
}

TEST(Schedules, ShareOnePlanWithClipping) {
  Training eager;
  Training planned;
  const auto step = capture([&] { planned.step(); });
  for (int i = 0; i < 12; ++i) {
    eager.step();
    step();
  }
  EXPECT_EQ(step.report().last_call.size(), 1);
  EXPECT_GE(step.report().hits, 8);
  for (const auto& [name, weight] : planned.net.state_dict())
    EXPECT_THAT(values(weight), near(values(eager.net.state_dict().at(name)))) << name;
}

TEST(Clipping, TakesAllGradientsAsOneVector) {
  const std::vector<Tensor> all = {zeros({2}).requires_grad_(), zeros({}).requires_grad_(),
                                   zeros({1}).requires_grad_()};
  EXPECT_EQ(clip_grad_norm_(all, 1).item<double>(), 0);
  all[0].set_grad(tensor({3.0, -4.0}));
  all[1].set_grad(tensor(12.0));
  EXPECT_NEAR(clip_grad_norm_(all, 20).item<double>(), 13, 1e-5);
  EXPECT_NEAR(clip_grad_norm_(all, 6, INFINITY).item<double>(), 12, 1e-5);
  EXPECT_THAT(values(all[0].grad()), near({1.5, -2}));
  clip_grad_value_(all, 1.75);
  EXPECT_THAT(values(all[0].grad()), near({1.5, -1.75}));
  EXPECT_REFUSED(clip_grad_norm_(all, -1), "clip_grad_norm_: the limit -1");
}

TEST(Clipping, SumsHalvesInFloat32) {
  const Tensor x = zeros({4}, float16).requires_grad_();
  x.set_grad(full({4}, 60000, float16));
  EXPECT_NEAR(clip_grad_norm_({x}, 2).item<double>(), 120000, 1);
  EXPECT_THAT(values(x.grad()), near({1, 1, 1, 1}));
}

}  // namespace
}  // namespace keyrail::test

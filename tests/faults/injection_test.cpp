// Makes each allocation and each plugin call of a training step fail in turn.
#include <gmock/gmock.h>

#include <keyrail/keyrail.hpp>
#include <keyrail/plugins/plugins.hpp>
#include <thread>

#include "faults/countdown.hpp"

namespace keyrail::test {
namespace {

Countdown plugin_failure;

class Training {
 public:
  Training(Device device, bool captured) : device_(device), captured_(captured) {
    net_.to(device);
    for (const Tensor& parameter : net_.parameters()) start_.push_back(parameter.detach().clone());
  }

  /// A failed step may have been taken in part, so this goes back to the start.
  void rewind() {
    const NoGradGuard no_grad;
    const auto parameters = net_.parameters();
    for (std::size_t i = 0; i < start_.size(); ++i) parameters[i].copy_(start_[i]);
    optimizer_.load_state_dict(fresh_state_);
    optimizer_.zero_grad();
  }

  float step() { return (captured_ ? planned_() : eager()).item<float>(); }

  /// The losses before and after one update.
  std::pair<float, float> losses() {
    rewind();
    return {step(), step()};
  }

 private:
  Tensor eager() {
    optimizer_.zero_grad();
    Tensor loss = mse_loss(net_(x_.to(device_)), y_.to(device_));
    loss.backward();
    optimizer_.step();
    return loss;
  }

  Device device_;
  bool captured_;
  nn::Sequential net_{nn::Linear(3, 2), nn::Tanh()};
  optim::Adam optimizer_{net_.parameters(), {.lr = 0.1}};
  StateDict fresh_state_ = optimizer_.state_dict();
  std::vector<Tensor> start_;
  Tensor x_ = randn({5, 3});
  Tensor y_ = randn({5, 2});
  Captured<std::function<Tensor()>> planned_{[this] { return eager(); }};
};

struct Case {
  const char* name;
  bool fails_heap;  ///< or else the plugin
  bool captured;
  int earlier_steps;  ///< the first prepares kernels, and the second makes the plan
};

void PrintTo(const Case& each, std::ostream* out) { *out << each.name; }

class Injection : public testing::TestWithParam<Case> {
 protected:
  /// Returns whether the step had that many events.
  bool try_failing(int64_t event) const {
    const auto [name, fails_heap, captured, earlier_steps] = GetParam();
    manual_seed(1);
    Training training(device, captured);
    for (int step = 0; step < earlier_steps; ++step) training.step();
    empty_cache(device);

    Countdown& countdown = fails_heap ? heap_failure : plugin_failure;
    countdown.remaining = event;
    bool arrived = false;
    try {
      training.step();
    } catch (const std::exception& error) {
      arrived = true;
      EXPECT_THAT(error.what(), testing::ContainsRegex(fails_heap ? "alloc|memory" : "injected"));
    }
    const bool was_reached = std::exchange(countdown.remaining, -1) < 0;
    // Some allocations are optional, such as the buffer of a stable sort.
    if (!fails_heap) {
      EXPECT_EQ(arrived, was_reached);
    }
    const auto [first, second] = training.losses();
    EXPECT_NEAR(first, expected.first, 1e-5);
    EXPECT_NEAR(second, expected.second, 1e-5);
    return was_reached;
  }

  const Device device =
      GetParam().fails_heap ? "cpu" : load_plugin(KEYRAIL_TEST_PLUGINS "/libkeyrail_flaky.so");
  const std::pair<float, float> expected = (manual_seed(1), Training(device, false).losses());
};

TEST_P(Injection, TheErrorArrivesNothingLeaksAndTheNextStepIsRight) {
  int64_t event = 0;
  for (bool was_reached = true; was_reached && !HasFailure(); ++event) {
    SCOPED_TRACE("event " + std::to_string(event));
    const int64_t before = memory_stats(device).allocated_bytes;
    // A new thread has prepared no kernel and pooled no object.
    std::thread([&] { was_reached = try_failing(event); }).join();
    EXPECT_EQ(memory_stats(device).allocated_bytes, before);
  }
  EXPECT_GT(event, 3);
}

INSTANTIATE_TEST_SUITE_P(
    Steps, Injection,
    testing::Values(Case{"PluginFirst", false, false, 0}, Case{"PluginEager", false, false, 1},
                    Case{"PluginRecording", false, true, 0}, Case{"PluginPlanning", false, true, 2},
                    Case{"PluginReplay", false, true, 4}, Case{"HeapFirst", true, false, 0},
                    Case{"HeapEager", true, false, 1}, Case{"HeapRecording", true, true, 0},
                    Case{"HeapPlanning", true, true, 2}, Case{"HeapReplay", true, true, 4}));

}  // namespace
}  // namespace keyrail::test

bool keyrail_plugin_call_is_due() { return keyrail::test::plugin_failure.is_due(); }

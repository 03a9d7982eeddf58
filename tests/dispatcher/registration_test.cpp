#include <keyrail/autograd/derivative.hpp>
#include <keyrail/dispatcher/mode.hpp>
#include <keyrail/dispatcher/registry.hpp>
#include <thread>

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"

namespace keyrail {
namespace {

using testing::ElementsAre;

std::unique_ptr<Handler> answering(int number) {
  return make_handler([number](const Call& call) { box(call.results, full({}, number)); });
}

std::unique_ptr<Handler> logging(std::vector<std::string>& log, const std::string& label) {
  return make_handler([&log, label](const Call& call) {
    log.push_back(label + " " + std::string(call.op.name()));
    call.redispatch();
  });
}

TEST(Registration, HidesAndRestoresInAnyOrder) {
  const Operator& op = find_operator("neg");
  const Tensor x = ones({});
  auto older = std::make_unique<Registration>(op, backend_key("cpu"), answering(1));
  auto newer = std::make_unique<Registration>(op, backend_key("cpu"), answering(2));
  EXPECT_TENSOR(-x, 2);
  EXPECT_TENSOR(-x.to("reference"), -1);
  older.reset();
  EXPECT_TENSOR(-x, 2);
  newer.reset();
  EXPECT_TENSOR(-x, -1);
}

TEST(Registration, KeysRunFromTheHighestAndOnlyWhenIncluded) {
  std::vector<std::string> log;
  const Tensor x = ones({});
  const Registration low(Key::kCapture, logging(log, "capture"));
  const Registration high(Key::kAutocast, logging(log, "autocast"));
  const Registration own(find_operator("exp"), Key::kAutocast, logging(log, "own"));
  x.neg();
  const IncludeKey capture(Key::kCapture);
  const IncludeKey autocast(Key::kAutocast);
  x.sin().exp();
  const ExcludeKey without(Key::kAutocast);
  x.cos();
  EXPECT_THAT(log,
              ElementsAre("autocast sin", "capture sin", "own exp", "capture exp", "capture cos"));
}

TEST(Registration, IsSafeBesideRunningCalls) {
  std::atomic<bool> done = false;
  std::thread caller([&] {
    const Tensor x = ones({});
    while (!done) ASSERT_THAT(x.neg().item<int>(), testing::AnyOf(-1, 5));
  });
  for (int i = 0; i < 3000; ++i) {
    const Registration brief(find_operator("neg"), backend_key("cpu"), answering(5));
    if (i % 100 == 0) define_operator("passing" + std::to_string(i) + "(Tensor x) -> Tensor");
  }
  done = true;
  caller.join();
}

TEST(Mode, NestsAndDoesNotSeeItselfOrOtherThreads) {
  std::vector<std::string> log;
  const Tensor x = ones({2});
  const auto outer = logging(log, "outer");
  const auto inner = make_handler([&](const Call& call) {
    log.push_back("inner " + std::string(call.op.name()));
    x.abs();
    call.redispatch();
  });
  {
    const ModeGuard first(*outer);
    const ModeGuard second(*inner);
    x.neg();
    std::thread([&] { x.exp(); }).join();
  }
  x.sin();
  EXPECT_THAT(log, ElementsAre("inner neg", "outer abs", "outer neg"));
}

TEST(Mode, StaysInForceAfterAnException) {
  std::vector<std::string> log;
  const Tensor x = ones({2});
  const auto handler = logging(log, "saw");
  const ModeGuard mode(*handler);
  EXPECT_THROW(x.view({3}), ValueError);
  x.neg();
  EXPECT_THAT(log, ElementsAre("saw view", "saw neg"));
}

Tensor scaled_cube(const Tensor& x, double factor) { return x * x * x * factor; }

TEST(CustomOperator, ADecompositionGivesEveryDeviceAndAutograd) {
  define_operator("cube(Tensor x, float factor=2.0) -> Tensor", make_handler(typed(scaled_cube)));
  const Tensor x = tensor({1.0, 2.0}, float32, "reference").requires_grad_();
  const Tensor y(call("cube", {x})[0]);
  y.sum().backward();
  EXPECT_TENSOR(y, {2, 16});
  EXPECT_TENSOR(x.grad(), {6, 24});
  EXPECT_REFUSED(define_operator("cube(Tensor x) -> Tensor"), "already defined");
}

TEST(CustomOperator, TakesAKernelPerBackendAndADerivative) {
  const Operator& op = define_operator("opaque_cube(Tensor x, float factor) -> Tensor");
  const Registration kernel(op, backend_key("cpu"), make_handler(typed(scaled_cube)));
  const Tensor x = tensor({2.0}).requires_grad_();
  EXPECT_REFUSED(call(op, {x.detach().to("reference"), 1}),
                 "no kernel is registered for reference");
  EXPECT_REFUSED(call(op, {x, 1}), "opaque_cube: has no derivative");

  static constexpr autograd::Derivative::Input kInputs[] = {{0, 0b11, 0b01, 0}};
  static constexpr autograd::Derivative kDerivative{
      {kInputs, 1}, [](autograd::Backward& backward) {
        backward.give(
            0, backward.grads()[0] * backward.tensor(0).square() * 3 * backward.arg(1).scalar());
      }};
  op.set_derivative(&kDerivative);
  Tensor(call(op, {x, 10})[0]).backward();
  EXPECT_TENSOR(x.grad(), {120});
}

}  // namespace
}  // namespace keyrail

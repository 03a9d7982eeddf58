// Custom functions, hooks and checkpoints.
#include <keyrail/autograd/derivative.hpp>
#include <keyrail/keyrail.hpp>
#include <keyrail/ops/operators.hpp>
#include <thread>

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"
#include "support/opaque_device.hpp"

namespace keyrail::autograd {
namespace {

Function::Definition exponential() {
  return {.name = "my_exp",
          .forward = [](Context& context,
                        TensorList inputs) { return context.saved = {inputs[0].exp()}; },
          .backward = [](const Context& context, TensorList grads) -> Tensors {
            return {grads[0] * context.saved[0]};
          }};
}

TEST(CustomFunction, WorksUnderEveryTransform) {
  const Function function(exponential());
  const auto f = [&](const Tensor& x) { return function({x * 2})[0]; };
  const Tensor x = zeros({});
  EXPECT_TENSOR(func::grad(func::grad(f))(x), 4);
  EXPECT_TENSOR(func::jacfwd(func::jacfwd(f))(x), 4);
  EXPECT_TENSOR(func::vmap(func::hessian(f))(tensor({0.0, 0.5})), {4.0, 4 * M_E});
  EXPECT_TENSOR(capture(func::grad(f))(x), 2);
  gradgradcheck([&](TensorList in) { return function(in); },
                {randn({3}, float64).requires_grad_()});
}

TEST(CustomFunction, HasItsOwnDerivativesAndState) {
  const auto scaled = [](const Context& context, TensorList vectors) -> Tensors {
    return {vectors[0] * std::any_cast<double>(context.state)};
  };
  const Function function(
      {"reverse", [](Context& /*context*/, TensorList in) -> Tensors { return in; }, scaled,
       [](const Context& /*context*/, TensorList in) -> Tensors { return {in[0] * 7}; }});
  const auto f = [&](const Tensor& x) { return function({x}, -3.0)[0]; };
  EXPECT_TENSOR(func::grad(f)(ones({})), -3);
  EXPECT_TENSOR(func::jvp(f, ones({}), ones({})).second, 7);
  const Tensor input = ones({});
  const Tensor result = f(input);
  input.add_(1);
  EXPECT_TENSOR(result, 1);
}

TEST(CustomFunction, IsNamedInItsErrors) {
  const Tensor x = ones({2}).requires_grad_();
  Function::Definition wrong = exponential();
  const Tensor y = Function{wrong}({x})[0];
  y.add_(1);
  EXPECT_REFUSED(y.sum().backward(), "backward of my_exp");
  wrong.backward = [](const Context& /*context*/, TensorList /*grads*/) { return Tensors(); };
  EXPECT_REFUSED(Function{wrong}({x})[0].sum().backward(), "0 tensors were returned, not 1");
  wrong.backward = [](const Context& /*context*/, TensorList /*grads*/) -> Tensors {
    return {ones({3})};
  };
  EXPECT_REFUSED(Function{wrong}({x})[0].sum().backward(), "backward of my_exp");
  wrong.forward = [](Context& /*context*/, TensorList in) -> Tensors { return {in[0].add_(1)}; };
  EXPECT_REFUSED(Function{wrong}({x * 1}), "my_exp: forward has written to input 0");
}

TEST(CustomFunction, MayStartAnotherPassInItsBackward) {
  Function::Definition definition = exponential();
  definition.backward = [](const Context& /*context*/, TensorList grads) -> Tensors {
    const GradModeGuard recorded(true);
    const Tensor inner = tensor(5.0).requires_grad_();
    (inner * inner).backward();
    return {grads[0] * inner.grad()};
  };
  const Tensor x = ones({}).requires_grad_();
  Function{definition}({x})[0].backward();
  EXPECT_TENSOR(x.grad(), 10);
}

TEST(BackendDerivative, HoldsOnThatBackendAlone) {
  static const Derivative::Input kInputs[] = {{0, 0, 0, 0}};
  static Derivative through{.inputs = {kInputs, 1},
                            .backward = [](Backward& b) { b.give(0, b.grads()[0]); }};
  const Device device = test::opaque_device();
  add_backend_derivative(op::trunc, backend_key(device), through);
  const auto f = func::grad([](const Tensor& x) { return x.trunc(); });
  EXPECT_TENSOR(f(tensor(1.5).to(device)), 1);
  EXPECT_TENSOR(f(tensor(1.5)), 0);
}

TEST(Hooks, RunInOrderUntilRemoved) {
  const Tensor x = ones({}).requires_grad_();
  const Tensor y = x * 3;
  std::string order;
  retain_grad(y);
  const HookHandle handles[] = {
      register_post_accumulate_hook(
          x, [&](const Tensor& total) { order += std::to_string(total.item<int>()); }),
      register_node_hook(y,
                         [&](Tensors& in, TensorList /*out*/) { order += 'c', in[0] = in[0] + 1; }),
      register_node_prehook(y, [&](Tensors& out) { order += 'b', out[0] = out[0] * 5; }),
      register_hook(y, [&](const Tensor& grad) { return order += 'a', grad * 2; })};
  backward({y}, {.retain_graph = true});
  EXPECT_EQ(order, "abc31");
  EXPECT_TENSOR(y.grad(), 2);
  for (const HookHandle& handle : handles) handle.remove();
  y.backward();
  EXPECT_EQ(order, "abc31");
  EXPECT_TENSOR(x.grad(), 34);
  EXPECT_TENSOR(y.grad(), 3);
}

TEST(Hooks, ARetainedGradientIsThatOfTheLatestValue) {
  const Tensor y = ones({2}).requires_grad_() * 1;
  retain_grad(y);
  y.mul_(2);
  (y * 3).sum().backward();
  EXPECT_TENSOR(y.grad(), {3, 3});
}

TEST(SavedTensorHooks, KeepTensorsElsewhere) {
  const Tensor x = tensor({1.0, 2.0}).requires_grad_();
  int unpacked = 0;
  Tensor y;
  {
    const SavedTensorHooks hooks([&](const Tensor& saved) -> SavedTensorHooks::Unpack {
      return [&unpacked, small = saved.to(bfloat16)] { return ++unpacked, small.to(float32); };
    });
    y = (x * x).sum();
  }
  const Tensor slope = grad({y}, {x}, {.create_graph = true})[0];
  EXPECT_EQ(unpacked, 2);
  EXPECT_TENSOR(slope, {2, 4});
  EXPECT_TENSOR(grad({slope.sum()}, {x})[0], {2, 2});
}

Tensor noisy_block(const Tensor& x) { return dropout(x.sin(), 0.5, true).tanh(); }

TEST(Checkpoint, GivesTheSameGradientsAndLaterRandomNumbers) {
  const auto run = [](auto block) {
    manual_seed(3);
    const Tensor x = randn({64}).requires_grad_();
    block(block(x)).sum().backward();
    return cat({x.grad(), randn({4})});
  };
  const auto checkpointed = [](const Tensor& x) { return checkpoint(noisy_block, x); };
  EXPECT_TRUE(equal(run(checkpointed), run(noisy_block)));
  EXPECT_TRUE(
      equal(run([&](const Tensor& x) { return checkpoint(checkpointed, x); }), run(noisy_block)));
}

TEST(Checkpoint, HalvesThePeakOfADeepNetwork) {
  nn::Sequential network;
  for (int i = 0; i < 8; ++i) {
    nn::Sequential& block = network.append(nn::Sequential());
    for (int j = 0; j < 8; ++j) block.append(nn::Linear(32, 32)), block.append(nn::Tanh());
  }
  const auto peak_of = [&](bool checkpoints) {
    reset_peak_memory("cpu");
    const int64_t before = memory_stats("cpu").allocated_bytes;
    Tensor x = ones({1024, 32});
    for (std::size_t i = 0; i < network.size(); ++i)
      x = checkpoints ? checkpoint(std::ref(network[i]), x) : network[i](x);
    x.sum().backward();
    return memory_stats("cpu").peak_allocated_bytes - before;
  };
  EXPECT_LT(peak_of(true), peak_of(false) / 2);
}

TEST(Checkpoint, TakesThousandsOfBranches) {
  const Tensor x = zeros({}).requires_grad_();
  std::vector<Tensor> branches;
  for (int i = 0; i < 5000; ++i)
    branches.push_back(checkpoint([](const Tensor& a) { return a.exp() * 2; }, x));
  stack(branches).mean().backward();
  EXPECT_NEAR(x.grad().item<double>(), 2, 1e-3);
}

TEST(Checkpoint, RefusesAnInputThatHasChanged) {
  const Tensor x = ones({2}).requires_grad_() * 1;
  const Tensor y = checkpoint([](const Tensor& a) { return (a + 1).exp(); }, x);
  x.add_(1);
  EXPECT_REFUSED(y.sum().backward(), "an input of a checkpointed function");
}

TEST(Executor, GivesEachThreadTheSameBitsFromOneGraph) {
  const Tensor x = randn({257}).requires_grad_();
  Tensor y = x;
  for (int i = 0; i < 50; ++i)
    y = checkpoint([](const Tensor& a) { return a.sin(); }, y) + x * y.cos();
  y = y.sum();
  std::vector<Tensor> results(4);
  {
    std::vector<std::jthread> threads;
    for (Tensor& result : results)
      threads.emplace_back([&] { result = grad({y}, {x}, {.retain_graph = true})[0]; });
  }
  const Tensor expected = grad({y}, {x})[0];
  for (const Tensor& result : results) EXPECT_TRUE(equal(result, expected));
}

TEST(Executor, StartsTheDevicesBranchBeforeTheHostsAndWaitsForItLast) {
  const Tensor x = ones({2}).requires_grad_();
  const Device device = test::opaque_device();
  for (const bool is_host_first : {false, true}) {
    std::string order;
    const auto noted = [&](const Tensor& tensor, char mark) {
      register_node_prehook(tensor, [&order, mark](Tensors& /*grads*/) { order += mark; });
      return tensor;
    };
    const Tensor here = noted(x.exp(), 'h').sum();
    const Tensor there = noted(noted(x.to(device), 'w').exp(), 'd').sum();
    backward(is_host_first ? Tensors{here, there} : Tensors{there, here});
    EXPECT_EQ(order, "dhw");
  }
}

TEST(Checkpoint, IsUnmovedByAnotherThreadsRandomNumbers) {
  const Tensor x = ones({64}).requires_grad_();
  int calls = 0;
  const Tensor y = autograd::checkpoint(
      [&](const Tensor& input) {
        if (++calls == 1) std::thread([] { randn({1}); }).join();
        return dropout(input, 0.5, true) * input;
      },
      x);
  y.sum().backward();
  EXPECT_EQ(calls, 2);
  EXPECT_TRUE(equal(x.grad(), 2 * y.detach()));
}

}  // namespace
}  // namespace keyrail::autograd

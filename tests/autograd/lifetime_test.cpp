#include <keyrail/autograd/autograd.hpp>

#include "support/expect_tensor.hpp"
#include "support/process.hpp"

namespace keyrail {
namespace {

int64_t allocated() { return memory_stats("cpu").allocated_bytes; }

Tensor chain(const Tensor& start) {
  Tensor x = start;
  for (int i = 0; i < 1000000; ++i) x = x + 1;
  return x;
}

TEST(Lifetime, AMillionOperatorsRunBackward) {
  const Tensor x = zeros({}).requires_grad_();
  chain(x).backward();
  EXPECT_TENSOR(x.grad(), 1);
}

TEST(Lifetime, AMillionOperatorsAreDropped) {
  EXPECT_TENSOR(chain(zeros({}).requires_grad_()), 1000000);
}

TEST(Lifetime, NoGraphKeepsItselfAlive) {
  const int64_t before = allocated();
  {
    const Tensor x = ones({4}).requires_grad_();
    (x * 2).slice(0, 1).relu_();
    const Tensor saved = x.exp();
    saved.add_(saved.sin());
    const Tensor plain = ones({4});
    plain.add_(plain * x);
    x.square().sum().backward({}, {}, true);
  }
  EXPECT_EQ(allocated(), before);
}

TEST(Lifetime, OnlyWhatGradientsNeedIsKeptAndOnlyUntilBackward) {
  constexpr int64_t kBytes = 1 << 20;
  const Tensor x = ones({kBytes / 4}).requires_grad_();
  const int64_t before = allocated();
  const Tensor y = ((x + 1) * 2).exp().view({2, -1}).sum();
  EXPECT_EQ((allocated() - before) / kBytes, 1);
  autograd::grad({y}, {x});
  EXPECT_EQ((allocated() - before) / kBytes, 0);
}

// It is destroyed after the main thread's caches are.
struct UsedAtExit {
  ~UsedAtExit() {
    if (tensor.defined() && tensor.mm(tensor).sum().item<int>() != 8) std::_Exit(3);
  }
  Tensor tensor;
} used_at_exit;

TEST(Lifetime, AGlobalTensorWorksDuringExit) {
  test::in_fresh_process([](const test::ScratchFolder& /*folder*/) {
    used_at_exit.tensor = ones({2, 2}).requires_grad_();
    used_at_exit.tensor.mm(used_at_exit.tensor).sum().backward();
    EXPECT_TENSOR(used_at_exit.tensor.grad(), {{4, 4}, {4, 4}});
  });
}

}  // namespace
}  // namespace keyrail

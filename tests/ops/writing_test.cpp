// In-place, out= and foreach forms, and what happens when tensors share memory.
#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"

namespace keyrail {
namespace {

TEST(Overlap, APartialOneIsAnError) {
  const Tensor x = arange(4.0).view({2, 2});
  EXPECT_REFUSED(x.add_(x.t()), "add_.Tensor: an input partly overlaps");
  EXPECT_REFUSED(x.add_(x[0]), "partly overlaps");
  EXPECT_REFUSED(x.flatten().slice(0, 1).copy_(x.flatten().slice(0, 0, 3)), "partly overlaps");
  EXPECT_REFUSED(ones({1}).expand({3}).add_(1), "elements share memory");
  EXPECT_TENSOR(x, {{0, 1}, {2, 3}});
}

TEST(Overlap, IsFoundBetweenTwoImportsOfOneBuffer) {
  float memory[4] = {1, 2, 3, 4};
  EXPECT_REFUSED(from_blob(memory + 1, {3}, float32).add_(from_blob(memory, {3}, float32)),
                 "partly overlaps");
}

TEST(Overlap, OtherwiseInputsAreReadBeforeAnyWrite) {
  const Tensor x = arange(8.0);
  EXPECT_TENSOR(x.mul_(x), {0, 1, 4, 9, 16, 25, 36, 49});
  x.slice(0, 2, {}, 2).copy_(x.slice(0, 0, -2, 2));
  EXPECT_TENSOR(x, {0, 1, 0, 9, 4, 25, 16, 49});
  const Tensor m = tensor({{1.0, 2.0}, {3.0, 4.0}});
  EXPECT_TENSOR(mm_out(m, m, m), {{7, 10}, {15, 22}});
  EXPECT_TENSOR(m.addmm_(m, eye(2)), {{14, 20}, {30, 44}});
  const Tensor order = tensor({2, 0, 1});
  EXPECT_TENSOR(order.scatter_(0, order, order), {0, 1, 2});
}

TEST(Out, TakesTheResultInItsOwnDTypeAndLayout) {
  const Tensor x = tensor({{1, 2}, {3, 4}});
  const Tensor out = zeros({2, 2}, float64).t();
  EXPECT_TRUE(add_out(out, x, x).is_same(out));
  EXPECT_TENSOR(out, {{2, 4}, {6, 8}});
  EXPECT_TENSOR(add_out(zeros({1}, int64), tensor({100}, int8), tensor({100}, int8)), {-56});
  EXPECT_TENSOR(sum_out(empty({0}, int64), x, 0), {4, 6});
  EXPECT_REFUSED(add_out(zeros({3}), x, x),
                 "cannot write the shape [2, 2] to a tensor of shape [3]");
  EXPECT_REFUSED(exp_out(x, x), "cannot write float32 to a tensor of int64");
  EXPECT_REFUSED(x[0].clone().add_(x), "cannot write the shape [2, 2]");
}

TEST(Foreach, MapsOverLists) {
  const Tensors xs = {tensor({1.0}), tensor({2.0, 3.0})};
  foreach_add_(xs, foreach_mul(xs, 10), 2);
  EXPECT_TENSOR(xs[0], {21});
  EXPECT_TENSOR(xs[1], {42, 63});
  EXPECT_REFUSED(foreach_add(xs, {xs[0]}), "_foreach_add.List: the lists have 2 and 1 tensors");
}

}  // namespace
}  // namespace keyrail

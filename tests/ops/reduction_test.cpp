#include <cmath>
#include <keyrail/dispatcher/registry.hpp>

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"

namespace keyrail {
namespace {

TEST(Reductions, AnEmptyListIsNotOneThatIsLeftOut) {
  const Tensor x = tensor({{0, 2}, {0, 0}});
  EXPECT_TENSOR(Tensor(call("any.dims", {x})[0]), 1);
  EXPECT_TENSOR(x.any(IntList()), {{0, 1}, {0, 0}});
  EXPECT_TENSOR(x.all({0, 1}, true), {{0}});
}

TEST(Reductions, Norms) {
  const Tensor x = tensor({3.0, 0.0, -4.0});
  EXPECT_TENSOR(x.linalg_vector_norm(), 5);
  EXPECT_TENSOR(x.linalg_vector_norm(0), 2);
  EXPECT_TENSOR(x.linalg_vector_norm(3), std::cbrt(91));
  EXPECT_TENSOR(x.linalg_vector_norm(INFINITY), 4);
  EXPECT_TENSOR(x.linalg_vector_norm(-1), 0);
  EXPECT_TENSOR((x * 100).to(float16).linalg_vector_norm(), 500);
  EXPECT_REFUSED(empty({0}).linalg_vector_norm(-1), "no norm of the order -1");
  EXPECT_REFUSED(x.linalg_vector_norm(2, {}, false, float16), "float16 cannot hold float32");
}

TEST(Reductions, Moments) {
  const Tensor x = tensor({{10000.0, 10001.0, 10002.0}});
  const auto [variance, mean] = x.var_mean(1);
  EXPECT_TENSOR(variance, {1});
  EXPECT_TENSOR(mean, {10001});
  EXPECT_TENSOR(x.var(1, 2), {2});
  EXPECT_TENSOR(Tensor(call("var.dim", {x, IntList(1), false})[0]), {2.0 / 3});
}

}  // namespace
}  // namespace keyrail

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"

namespace keyrail {
namespace {

Tensor vector(DType dtype) { return ones({2}, dtype); }
Tensor number(DType dtype) { return ones({}, dtype); }

TEST(Promotion, BetweenTensors) {
  EXPECT_EQ((vector(bool_) + vector(bool_)).dtype(), bool_);
  EXPECT_EQ((vector(uint8) + vector(int8)).dtype(), int16);
  EXPECT_EQ((vector(uint8) + vector(int32)).dtype(), int32);
  EXPECT_EQ((vector(int64) + vector(float16)).dtype(), float16);
  EXPECT_EQ((vector(float16) + vector(bfloat16)).dtype(), float32);
  EXPECT_EQ(cat({vector(int8), vector(float64)}).dtype(), float64);
}

TEST(Promotion, NumbersAndZeroDimTensorsCountOnlyByKind) {
  EXPECT_EQ((vector(float16) * number(float64)).dtype(), float16);
  EXPECT_EQ((vector(int8) * number(int64)).dtype(), int8);
  EXPECT_EQ((vector(int8) * number(float64)).dtype(), float64);
  EXPECT_EQ((number(float32) * number(float64)).dtype(), float64);
  EXPECT_EQ((vector(int8) * 1000).dtype(), int8);
  EXPECT_EQ((vector(int8) * 0.5).dtype(), float32);
  EXPECT_EQ((number(float16) * 0.5).dtype(), float16);
  EXPECT_EQ((vector(bool_) + 1).dtype(), int64);
}

TEST(Promotion, ByOperator) {
  EXPECT_EQ((vector(int32) / vector(int32)).dtype(), float32);
  EXPECT_EQ(vector(bool_).exp().dtype(), float32);
  EXPECT_EQ(vector(bool_).square().dtype(), int64);
  EXPECT_EQ(vector(int8).square().dtype(), int8);
  EXPECT_EQ(vector(uint8).any().dtype(), uint8);
  EXPECT_EQ(vector(uint8).all(0).dtype(), uint8);
  EXPECT_EQ(vector(int8).all().dtype(), bool_);
  EXPECT_EQ(vector(int8).sum().dtype(), int64);
  EXPECT_EQ(vector(float16).sum().dtype(), float16);
  EXPECT_EQ(vector(int8).mean(float64).dtype(), float64);
  EXPECT_EQ(where(vector(bool_), vector(int8), 2.5).dtype(), float32);
  EXPECT_EQ(vector(int8).masked_fill(vector(bool_), 2.5).dtype(), int8);
}

TEST(Promotion, ComputesInThePromotedType) {
  EXPECT_TENSOR(tensor({200}, uint8) + tensor({100}, int8), {300});
  EXPECT_TENSOR(tensor({200}, uint8) + 100, {44});
  EXPECT_TENSOR(tensor({true, false}) + tensor({true, false}), {1, 0});
  EXPECT_TENSOR(tensor({0.1}, float16) == 0.1, {1});
  EXPECT_TENSOR(tensor({1, 2}) < 1.5, {1, 0});
  EXPECT_EQ((tensor({int64_t{1} << 60}) + 1).item<int64_t>(), (int64_t{1} << 60) + 1);
}

TEST(Promotion, ANumberMeetsSmallIntegersAsOneOfThem) {
  const Tensor x = tensor({0, 44, 255}, uint8);
  EXPECT_TENSOR(x.floor_divide(-2), {0, 0, 1});
  EXPECT_TENSOR(x % 300, {0, 0, 35});
  EXPECT_TENSOR(x == 300, {0, 1, 0});
  EXPECT_TENSOR(x / -2, {0, -22, -127.5});
  EXPECT_TENSOR(x.maximum(tensor(300)), {44, 44, 255});
  EXPECT_TENSOR(tensor({-100, 100}, int8).minimum(tensor(200, uint8)), {-100, -56});
  EXPECT_REFUSED(x.floor_divide(256), "division by zero");
  EXPECT_REFUSED(x.clamp_min(300), "clamp_min: 300 does not fit in uint8");
  EXPECT_REFUSED(x.clamp(-1, 5), "-1 does not fit in uint8");
  EXPECT_REFUSED(x.to(int8).clamp_max(-129), "-129 does not fit in int8");
}

TEST(Promotion, RefusesToLoseAKind) {
  EXPECT_REFUSED(vector(int32).add_(0.5), "add_.Scalar: cannot write float32 to a tensor of int32");
  EXPECT_REFUSED(vector(int32).div_(vector(int32)), "cannot write float32");
  EXPECT_REFUSED(vector(int32).add(vector(int32), 0.5), "'alpha' must be an integer");
  EXPECT_REFUSED(vector(int32).mean(), "mean: takes floating and complex dtypes, not int32");
  EXPECT_REFUSED(-vector(bool_), "does not take bool");
  EXPECT_REFUSED(vector(float32) & vector(int8), "takes integers and bool");
  EXPECT_REFUSED(vector(int8).fill_(128), "128 does not fit in int8");
  EXPECT_REFUSED(vector(int64).fill_(NAN), "does not fit in int64");
  EXPECT_REFUSED(vector(float16).fill_(1e6), "does not fit in float16");
  EXPECT_TENSOR(vector(float32).add_(vector(float64)), {2, 2});
}

}  // namespace
}  // namespace keyrail

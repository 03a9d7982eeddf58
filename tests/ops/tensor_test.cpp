#include <cmath>
#include <sstream>

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"

namespace keyrail {
namespace {

TEST(Literal, GivesShapeAndDType) {
  EXPECT_EQ(tensor(3).dim(), 0);
  EXPECT_EQ(tensor({3}).sizes(), IntList({1}));
  EXPECT_EQ(tensor({{1}, {2}}).sizes(), IntList({2, 1}));
  EXPECT_EQ(tensor({1, 2}).dtype(), int64);
  EXPECT_EQ(tensor({1, 2.5}).dtype(), float32);
  EXPECT_EQ(tensor({true, false}).dtype(), bool_);
  EXPECT_EQ(tensor(std::vector<double>{1}).dtype(), float64);
  EXPECT_EQ(tensor({INT64_MAX}).item<int64_t>(), INT64_MAX);
  EXPECT_REFUSED(tensor({{1, 2}, {3}}), "differ in length");
  EXPECT_REFUSED(tensor({300}, int8), "300 does not fit in int8");
}

TEST(Access, IsTypedAndChecked) {
  const Tensor x = arange(6, int32).view({2, 3}).t();
  const auto elements = x.accessor<int32_t, 2>();
  elements[2][0] = 9;
  EXPECT_EQ(elements[1][1], 4);
  EXPECT_THAT(x.to_vector<double>(), testing::ElementsAre(0, 3, 1, 4, 9, 5));
  EXPECT_THAT(x[0].to_vector<bool>(), testing::ElementsAre(false, true));
  EXPECT_EQ(x.to("reference")[2][1].item<float>(), 5);
  EXPECT_REFUSED(elements[3], "index 3 is out of range for size 3");
  EXPECT_REFUSED(x.data_ptr<float>(), "cannot access a tensor of int32 as float32");
  EXPECT_REFUSED((x.accessor<int32_t, 1>()), "with 1 indices");
  EXPECT_REFUSED(x.to("reference").data_ptr<int32_t>(), "cannot access memory on reference");
  EXPECT_REFUSED(x.item(), "has 6 elements, not one");
  EXPECT_REFUSED(Tensor().sizes(), "undefined");
}

TEST(BorrowedMemory, IsSharedAndReleasedWithTheLastView) {
  float memory[4] = {1, 2, 3, 4};
  int released = 0;
  const auto deleter = [&](void* data) { released += data == memory ? 1 : 100; };
  Tensor row = from_blob(memory, {2, 2}, float32, deleter)[1];
  row.mul_(10);
  EXPECT_THAT(memory, testing::ElementsAre(1, 2, 30, 40));
  EXPECT_EQ(released, 0);
  row = {};
  EXPECT_EQ(released, 1);
  EXPECT_REFUSED(from_blob(memory, {-2}, float32, deleter), "from_blob: the shape [-2]");
  EXPECT_EQ(released, 2);
  EXPECT_REFUSED(from_blob(nullptr, {2}, float32), "null");
  EXPECT_REFUSED(from_blob(reinterpret_cast<char*>(memory) + 1, {2}, float32), "not aligned");
}

TEST(Printing, AlignsAndNamesWhatIsNotTheDefault) {
  EXPECT_EQ(to_string(tensor(2.0)), "tensor(2.)");
  EXPECT_EQ(to_string(tensor({{1.5, -2.0}, {NAN, 40.0}})),
            "tensor([[ 1.5000, -2.0000],\n        [    nan, 40.0000]])");
  EXPECT_EQ(to_string(tensor({1e-6, 1.0}, float64)),
            "tensor([1.0000e-06, 1.0000e+00], dtype=float64)");
  EXPECT_EQ(to_string(tensor({true, false}, {}, "reference")),
            "tensor([ true, false], device=reference)");
  EXPECT_EQ(to_string(ones({2, 1, 1}).requires_grad_()),
            "tensor([[[1.]],\n\n        [[1.]]], requires_grad=true)");
  EXPECT_EQ(to_string(empty({0, 3}, int64)), "tensor([], size=[0, 3], dtype=int64)");
  EXPECT_EQ(to_string(arange(2000)), "tensor([   0,    1,    2, ..., 1997, 1998, 1999])");
}

TEST(Assignment, ToATemporaryWritesItsElements) {
  const Tensor x = zeros({3, 2});
  const Tensor row = tensor({1, 2});
  x[0] = row;
  x[1] = row * 2;
  x[2][1] = 7;
  Tensor named = x[0];
  named = ones({2});
  EXPECT_TENSOR(x, {{1, 2}, {2, 4}, {0, 7}});
}

TEST(Item, RefusesWhatAnIntegerCannotHold) {
  EXPECT_EQ(tensor(-128.9).item<std::int8_t>(), -128);
  EXPECT_EQ(tensor(-0x1p63).item<int64_t>(), INT64_MIN);
  EXPECT_EQ(tensor(INT64_MAX).item<std::size_t>(), std::size_t{INT64_MAX});
  EXPECT_REFUSED(tensor(1LL << 31).item<int>(), "2147483648 does not fit");
  EXPECT_REFUSED(tensor(0x1p63).item<int64_t>(), "does not fit");
  EXPECT_REFUSED(tensor(NAN).item<int>(), "nan does not fit");
  EXPECT_REFUSED(tensor(-1).item<std::size_t>(), "-1 does not fit");
}

template <class T>
concept IsDimension = requires(Tensor x, T value) { x.var(value); };

TEST(EverydayCalls, MeanWhatTheyDoInPyTorch) {
  static_assert(IsDimension<int> && IsDimension<std::size_t>);
  static_assert(!IsDimension<bool> && !IsDimension<double>);
  static_assert(!std::is_constructible_v<Device, std::nullptr_t>);
  const Tensor x = tensor({{1.0, 2.0}, {4.0, 8.0}});
  EXPECT_TENSOR(x.sum({0}), {5, 10});
  EXPECT_TENSOR(x.var(0), {4.5, 18});
  EXPECT_TENSOR(x.var(0, false), {2.25, 9});
  EXPECT_TENSOR(2 / x[0], {2, 1});
  EXPECT_TENSOR(zeros(1).view({}), 0);
  EXPECT_TENSOR(where(x[0] > 1, 0.5, 3), {3, 0.5});
  EXPECT_EQ(where(x > 1, 1, 0).dtype(), int64);
  EXPECT_TENSOR((tensor({7, 9}) %= 4) |= 4, {7, 5});
  std::ostringstream text;
  text << x.sizes() << ' ' << x.dtype() << ' ' << x.device() << ' ' << x.max().item();
  EXPECT_EQ(text.str(), "[2, 2] float32 cpu 8");
}

}  // namespace
}  // namespace keyrail

// An error names the operator that the user called, and the cause.
#include <keyrail/autograd/autograd.hpp>
#include <keyrail/ops/ops.hpp>

#include "support/error_message.hpp"

namespace keyrail {
namespace {

TEST(Refusal, Shapes) {
  const Tensor x = ones({2, 3});
  const Tensor image = ones({1, 3, 4, 4});
  EXPECT_REFUSED(x + ones({2}), "add.Tensor: the shapes [2, 3] and [2] do not broadcast");
  EXPECT_REFUSED(matmul(x, x), "matmul: cannot multiply the shapes [2, 3] and [2, 3]");
  EXPECT_REFUSED(x.bmm(x), "bmm: takes two matching batches");
  EXPECT_REFUSED(linear(x, ones({4, 2})),
                 "linear: an input of shape [2, 3] does not fit a weight of shape [4, 2]");
  EXPECT_REFUSED(cat({x, x.t()}), "cat: the shapes [2, 3] and [3, 2] differ outside dimension 0");
  EXPECT_REFUSED(x.fill_(ones({3})), "'value' has the shape [3], not []");
  EXPECT_REFUSED(x.masked_fill(x > 0, ones({1})), "'value' has the shape [1], not []");
  EXPECT_REFUSED(conv2d(image, ones({2, 3, 1, 1})).view({1, -1}), "or a convolution); use reshape");
  EXPECT_REFUSED(x.sum(2), "dimension 2 is out of range [-2, 1]");
  EXPECT_REFUSED(empty({0}).max(), "max: the shape [0] has nothing to choose from");
  EXPECT_REFUSED(conv2d(image, ones({2, 2, 3, 3})),
                 "conv2d: an input of shape [1, 3, 4, 4] does not fit");
  EXPECT_REFUSED(conv2d(image, ones({2, 3, 5, 5})), "is larger than the input");
  EXPECT_REFUSED(conv2d(image, ones({2, 3, 1, 1}), {}, 0), "must be positive");
  EXPECT_REFUSED(image.max_pool2d(2, 2, 2), "more than half the kernel");
  EXPECT_REFUSED(layer_norm(x, 2), "layer_norm: an input of shape [2, 3] does not end in [2]");
  EXPECT_REFUSED(batch_norm(ones({1, 3}), {}, {}, {}, {}, true, 0.1, 1e-5),
                 "more than one value per channel");
  EXPECT_REFUSED(cross_entropy_loss(x, tensor({0, 1, 2})), "'target' has the shape [3], not [2]");
}

TEST(Refusal, DTypes) {
  const Tensor x = ones({2, 2});
  EXPECT_THROW(x.mm(x.to(float64)), TypeError);
  EXPECT_REFUSED(x.mm(x.to(float64)), "mm: the dtypes float32 and float64 differ");
  EXPECT_REFUSED(x.gather(0, x), "gather: the index must be int64 or int32, not float32");
  EXPECT_REFUSED(where(x, x, x), "where.self: the mask or condition must be bool");
  EXPECT_REFUSED(x.to(int64).softmax(0), "softmax.int: takes floating dtypes, not int64");
}

TEST(Refusal, Values) {
  const Tensor x = ones({5, 2});
  EXPECT_THROW(x.index_select(0, tensor({5})), IndexError);
  EXPECT_REFUSED(x.index_select(0, tensor({5})),
                 "index_select: index 5 is out of range for size 5");
  EXPECT_REFUSED(embedding(x, tensor({-1})), "embedding: index -1 is out of range for size 5");
  EXPECT_REFUSED(cross_entropy_loss(x, full({5}, 2)),
                 "cross_entropy_loss: index 2 is out of range for size 2");
  EXPECT_REFUSED(tensor({1}).floor_divide(0), "floor_divide.Scalar: integer division by zero");
  EXPECT_REFUSED(tensor({2}).pow(-1), "no negative power");
  EXPECT_REFUSED(x.gelu("fast"), "'approximate' must be 'none' or 'tanh'");
  EXPECT_REFUSED(arange(0, 5, -1), "cannot go from 0 to 5 in steps of -1");
  EXPECT_REFUSED(x + Tensor(), "add.Tensor: the tensor 'other' is undefined");
  EXPECT_REFUSED(Tensor().view({1}), "view: the tensor is undefined");
}

TEST(Refusal, ABoundOrFactorThatWouldWrapAround) {
  const Tensor x = tensor({1, 5}, int32);
  EXPECT_REFUSED(x.clamp(0, INT64_MAX), "does not fit in int32");
  EXPECT_REFUSED(x.pow(1LL << 40), "does not fit in int32");
  EXPECT_REFUSED(x.add(x, 1LL << 40), "does not fit in int32");
  EXPECT_TRUE(equal(x & 0xffffffffLL, x));  // an operand does wrap, as in PyTorch
}

TEST(Refusal, MoreThanAnyMemoryOrProgramHolds) {
  EXPECT_REFUSED(zeros({1}).expand({(1LL << 61) + 1}).split(1), "parts are more than 2^24");
  EXPECT_REFUSED(empty({1LL << 40, 0}).unbind(0), "parts are more than 2^24");
  const Tensor deep = ones(Dims(34, 1), float64);
  EXPECT_REFUSED(convolution(deep, deep, {}, 1, 0, 1, false, 0, 1), "too many dimensions");
}

TEST(Refusal, AnInternalOperatorWhoseArgumentRequiresGrad) {
  const Tensor image = ones({1, 1, 2, 2}).requires_grad_();
  EXPECT_REFUSED(
      _grid_sample_backward_input(image, empty({1, 1, 1, 0}), 2, 0, false, ones({1, 1, 1, 1})),
      "does not fit");
  EXPECT_REFUSED(_orgqr(image, ones({1, 1, 2})), "has no derivative");
}

}  // namespace
}  // namespace keyrail

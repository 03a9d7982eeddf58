#include <cmath>

#include "nn/values.hpp"

namespace keyrail::test {
namespace {

using namespace nn;

TEST(Linear, MatchesPyTorch) {
  EXPECT_THAT(values(with_waves(Linear(3, 2))(wave({2, 3}))),
              near({2.213780, -0.930097, 1.730918, 0.601209}));
  EXPECT_EQ(Linear(3, 2, {.bias = false}).parameters().size(), 1);
  EXPECT_REFUSED(Linear(-3, 2), "Linear: the size -3 is negative");
  EXPECT_THROW(Linear(3, 2)(wave({2, 4})), ValueError);
}

TEST(Conv2d, MatchesPyTorch) {
  const ConvOptions<2> options{
      .stride = {2, 1}, .padding = {1, 0}, .dilation = {2, 1}, .groups = 2};
  EXPECT_THAT(
      values(with_waves(Conv2d(2, 2, {2, 3}, options))(wave({1, 2, 3, 4}))),
      near({1.989848, 2.388369, 0.254604, -0.913798, -0.994617, 0.378863, 1.534021, 1.169504}));
  EXPECT_REFUSED(Conv2d(3, 4, 1, {.groups = 2}), "cannot form 2 groups");
  EXPECT_REFUSED(Conv2d(3, 4, 1, {.groups = 0}), "cannot form 0 groups");
}

TEST(BatchNorm2d, TracksStatisticsOnlyWhileTraining) {
  BatchNorm2d norm = with_waves(BatchNorm2d(2, {.momentum = 0.25}));
  EXPECT_THAT(values(norm(wave({2, 2, 1, 2}))), near({0.553296, 2.013092, 1.482422, 1.351727,
                                                      1.312379, -0.241578, -0.503042, -0.621588}));
  norm.eval();
  EXPECT_THAT(values(norm(wave({1, 2, 1, 2}))), near({0.872253, 1.479860, 1.387458, 1.268405}));
  EXPECT_THAT(values(norm.running_mean), near({0.039276, -0.000336}));
  EXPECT_THAT(values(norm.running_var), near({0.795963, 1.036758}));
  EXPECT_EQ(norm.num_batches_tracked.item<int64_t>(), 1);
  EXPECT_REFUSED(norm(wave({4, 2})),
                 "expected a batch, channels and 2 more dimension(s), got [4, 2]");
}

TEST(BatchNorm2d, WithoutStateAlwaysUsesTheBatch) {
  BatchNorm2d norm(1, {.eps = 1e-12, .affine = false, .track_running_stats = false});
  norm.eval();
  EXPECT_TRUE(norm.state_dict().empty());
  EXPECT_THAT(values(norm(wave({2, 1, 1, 1}))), near({-1, 1}));
}

TEST(LayerNorm, MatchesPyTorch) {
  EXPECT_THAT(values(with_waves(LayerNorm(3))(wave({2, 3}))),
              near({-0.209389, 0.672488, 0.475494, 1.892526, 0.532165, -1.116169}));
  EXPECT_EQ(shape(LayerNorm({2, 3}).bias), "[2, 3]");
}

TEST(Embedding, PaddingRowIsZeroAndGetsNoGradient) {
  const Embedding table(3, 2, {.padding_idx = -1});
  const Tensor rows = table(arange(3));
  rows.sum().backward();
  EXPECT_THAT(values(rows.select(0, 2)), near({0, 0}));
  EXPECT_THAT(values(table.weight.grad()), near({1, 1, 1, 1, 0, 0}));
  EXPECT_THROW(table(arange(4)), IndexError);
  EXPECT_REFUSED(Embedding(3, 2, {.padding_idx = 3}), "padding_idx 3 is out of range for 3 rows");
}

void expect_uniform(const Tensor& tensor, double bound) {
  EXPECT_LE(tensor.abs().max().item<double>(), bound * (1 + 1e-6));
  EXPECT_NEAR(tensor.mean().item<double>(), 0, 0.1 * bound);
  EXPECT_NEAR(tensor.abs().mean().item<double>(), bound / 2, 0.05 * bound);
}

TEST(Initialization, FollowsPyTorchsDistributions) {
  manual_seed(0);
  const Linear dense(25, 1000);
  expect_uniform(dense.weight, 0.2);
  expect_uniform(dense.bias, 0.2);
  expect_uniform(Conv2d(8, 100, 3, {.groups = 2}).weight, 1.0 / 6);
  const MultiheadAttention attention(24, 2);
  expect_uniform(attention.in_proj_weight, std::sqrt(6.0 / (24 + 72)));
  EXPECT_EQ(attention.out_proj.bias.abs().sum().item<double>(), 0);
  EXPECT_NEAR(Embedding(100, 100).weight.square().mean().item<double>(), 1, 0.06);
}

TEST(MultiheadAttention, MatchesPyTorch) {
  const auto attention = with_waves(MultiheadAttention(4, 2));
  const Tensor x = wave({1, 2, 4}), keys = wave({1, 3, 4}, 1), items = wave({1, 3, 4}, 2);
  EXPECT_THAT(values(attention(x)), near({-2.210271, -0.011432, -1.182052, -0.399373, -0.601073,
                                          -1.929874, 0.823947, -2.261126}));
  EXPECT_THAT(values(attention(x, keys, items)), near({-2.995829, 0.360145, -1.096711, -0.931771,
                                                       -0.619445, -1.704268, 0.417176, -1.720195}));
  const AttentionMasks masks{wave({2, 2, 3}), arange(3).eq(1).view({1, 3})};
  EXPECT_THAT(values(attention(x, keys, items, masks)),
              near({-2.137683, 0.088591, -1.443128, -0.007413, -1.530664, -0.637453, -0.681960,
                    -0.715750}));
}

TEST(MultiheadAttention, IsCausalWithOrWithoutMasks) {
  const auto attention = with_waves(MultiheadAttention(4, 2, {.is_causal = true}));
  const Tensor x = wave({1, 2, 4});
  const auto expected =
      near({-2.215948, 0.000488, -1.198839, -0.379660, -0.601073, -1.929874, 0.823947, -2.261126});
  EXPECT_THAT(values(attention(x)), expected);
  EXPECT_THAT(values(attention(x, x, x, {.key_padding_mask = zeros({1, 2}, bool_)})), expected);
}

TEST(MultiheadAttention, RefusesWrongShapes) {
  const MultiheadAttention attention(4, 2);
  const Tensor x = wave({1, 2, 4});
  EXPECT_REFUSED(MultiheadAttention(4, 3), "cannot be split into 3 heads");
  EXPECT_REFUSED(attention(wave({2, 4})), "expected [batch, length, 4] inputs");
  EXPECT_REFUSED(attention(x, x, x, {.attn_mask = wave({2, 3})}), "attn_mask is [2, 3]");
  EXPECT_REFUSED(attention(x, x, x, {.key_padding_mask = wave({2})}), "key_padding_mask is [2]");
  EXPECT_REFUSED(attention(x, x, x, {.attn_mask = zeros({2, 2}, int64)}), "bool or floating");
}

TEST(Activations, FollowTheirFormulas) {
  const Tensor x = arange(2, float32) * 3 - 1;  // -1 and 2
  EXPECT_THAT(values(ReLU()(x)), near({0, 2}));
  EXPECT_THAT(values(LeakyReLU(0.5)(x)), near({-0.5, 2}));
  EXPECT_THAT(values(Tanh()(x)), near({-0.761594, 0.964028}));
  EXPECT_THAT(values(Sigmoid()(x)), near({0.268941, 0.880797}));
  EXPECT_THAT(values(SiLU()(x)), near({-0.268941, 1.761594}));
  EXPECT_THAT(values(GELU()(x)), near({-0.158655, 1.954500}));
  EXPECT_THAT(values(GELU("tanh")(x)), near({-0.158808, 1.954598}));
  EXPECT_THAT(values(Softmax(0)(x)), near({0.047426, 0.952574}));
  EXPECT_THAT(values(LogSoftmax(0)(x)), near({-3.048587, -0.048587}));
}

TEST(Bilinear, MatchesPyTorch) {
  EXPECT_THAT(values(with_waves(Bilinear(2, 3, 2))(wave({2, 2}), wave({2, 3}, 1))),
              near({0.115586, 1.808931, 0.844674, -0.734938}));
  manual_seed(0);
  expect_uniform(Bilinear(4, 100, 3).weight, 0.5);
}

TEST(Activations, BindTheirOptions) {
  const Tensor x = tensor({{-2.0, 0.25, 1.0}});
  EXPECT_THAT(values(PReLU(3, 0.5)(x)), near({-1, 0.25, 1}));
  EXPECT_THAT(values(ELU(2)(x)), near({2 * std::expm1(-2), 0.25, 1}));
  EXPECT_THAT(values(CELU(2)(x)), near({2 * std::expm1(-1), 0.25, 1}));
  EXPECT_THAT(values(Hardshrink()(x)), near({-2, 0, 1}));
  EXPECT_THAT(values(Softshrink()(x)), near({-1.5, 0, 0.5}));
  EXPECT_THAT(values(Threshold(0.5, 7)(x)), near({7, 7, 1}));
  RReLU leaky(0.1, 0.3);
  EXPECT_NE(values(leaky(x)), values(leaky(x)));
  leaky.eval();
  EXPECT_THAT(values(leaky(x)), near({-0.4, 0.25, 1}));
}

TEST(MoreLosses, MatchPyTorch) {
  const Tensor x = 2 * wave({2, 3});
  const Tensor target = wave({2, 3}, 2);
  const Tensor log_probabilities = wave({3, 1, 3}).log_softmax(2);
  const Tensor losses = stack(
      {L1Loss()(x, target), HuberLoss{.delta = 0.5}(x, target), SmoothL1Loss{.beta = 2}(x, target),
       BCELoss()(x.sigmoid(), target.sigmoid()), SoftMarginLoss()(x, target.sign()),
       MultiMarginLoss{.p = 2, .margin = 0.5}(x, tensor({0, 2})),
       MultiLabelMarginLoss()(x, tensor({{0, 2, -1}, {1, -1, 0}})),
       CTCLoss{.blank = 2}(log_probabilities, tensor({0}), tensor({3}), tensor({1}))});
  EXPECT_THAT(values(losses), near({1.368601, 0.579804, 0.642868, 0.930861, 1.069008, 3.563269,
                                    0.777069, 1.252787}));
}

TEST(Pooling, StridesByTheKernelUnlessTold) {
  const Tensor x = arange(8, float32).view({1, 1, 2, 4});
  EXPECT_THAT(values(MaxPool2d(2)(x)), near({5, 7}));
  EXPECT_THAT(values(MaxPool2d(2, {.stride = 1})(x)), near({5, 6, 7}));
  EXPECT_THAT(values(MaxPool2d({2, 3}, {.ceil_mode = true})(x)), near({6, 7}));
  EXPECT_THAT(values(AvgPool2d(2)(x)), near({2.5, 4.5}));
  EXPECT_THAT(values(AvgPool2d(2, {.padding = {0, 1}, .count_include_pad = false})(x)),
              near({2, 3.5, 5}));
  EXPECT_THAT(values(AdaptiveAvgPool2d(1)(x)), near({3.5}));
  EXPECT_EQ(shape(Flatten()(x)), "[1, 8]");
}

TEST(Dropout, DropsAndRescalesOnlyWhileTraining) {
  Dropout dropout(0.75);
  const Tensor dropped = dropout(ones({10'000}));
  EXPECT_NEAR(dropped.eq(0).sum().item<double>(), 7500, 200);
  EXPECT_EQ(dropped.max().item<double>(), 4);
  dropout.eval();
  EXPECT_THAT(values(dropout(ones({3}))), near({1, 1, 1}));
  EXPECT_REFUSED(Dropout(1.5), "1.5 is not between 0 and 1");
}

TEST(Losses, MatchPyTorch) {
  const Tensor x = wave({2, 3});
  const Tensor labels = 2 - 2 * arange(2);
  const Tensor weight = arange(3, float32) + 1;
  const CrossEntropyLoss smoothed{.weight = weight, .label_smoothing = 0.1};
  const BCEWithLogitsLoss binary{.pos_weight = weight, .reduction = Reduction::kSum};
  EXPECT_THAT(values(smoothed(x, labels)), near({0.760042}));
  EXPECT_THAT(values(binary(x, wave({2, 3}, 1).abs())), near({7.387576}));
  EXPECT_THAT(values(NLLLoss{.ignore_index = 0}(x, labels)), near({-std::sin(1.4)}));
  EXPECT_THAT(values(MSELoss{Reduction::kNone}(weight, ones({3}))), near({0, 1, 4}));
}

}  // namespace
}  // namespace keyrail::test

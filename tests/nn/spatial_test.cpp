// The modules that exist in 1 to 3 dimensions.
#include "nn/values.hpp"

namespace keyrail::test {
namespace {

using namespace nn;

TEST(Conv, PadsInEveryModeAndRank) {
  const Conv1d line =
      with_waves(Conv1d(2, 1, 3, {.stride = 2, .padding = 2, .padding_mode = "reflect"}));
  EXPECT_THAT(values(line(wave({2, 5}))), near({3.212703, 3.692852, 3.14977, 4.060151}));
  const Conv3d box =
      with_waves(Conv3d(1, 1, {2, 1, 3}, {.padding = {0, 0, 1}, .padding_mode = "circular"}));
  EXPECT_THAT(values(box(wave({1, 1, 2, 2, 3}))),
              near({3.641079, 3.395743, 3.62601, 1.084987, 0.36367, 0.83265}));
  EXPECT_REFUSED(Conv1d(1, 1, 1, {.padding_mode = "same"}), "Conv1d: the padding mode is 'same'");
}

TEST(ConvTranspose, MatchesPyTorch) {
  const ConvTranspose1d line = with_waves(
      ConvTranspose1d(2, 2, 2, {.stride = 2, .padding = 1, .output_padding = 1, .groups = 2}));
  EXPECT_THAT(values(line(wave({1, 2, 2}))),
              near({0.909297, 1.451388, 1.548145, 0.468356, 1.010446, 0.463273}));
  EXPECT_THAT(values(with_waves(ConvTranspose2d(2, 1, {1, 2}, {.dilation = 2}))(wave({2, 1, 2}))),
              near({1.574932, 2.034454, 0.950273, 1.584038}));
  const ConvTranspose3d box(4, 50, 2, {.groups = 2});
  EXPECT_EQ(shape(box.weight), "[4, 25, 2, 2, 2]");
  EXPECT_NEAR(box.weight.abs().max().item<double>(), 1 / std::sqrt(25.0 * 8), 0.003);
  EXPECT_EQ(shape(box(wave({4, 1, 2, 3}))), "[50, 2, 3, 4]");
  EXPECT_REFUSED(ConvTranspose2d(3, 4, 1, {.groups = 2}), "ConvTranspose2d: 3 input");
}

TEST(Pooling, WorksInEveryRank) {
  const Tensor line = tensor({{1.0, 5.0, 2.0, 0.0, 4.0}});
  EXPECT_THAT(values(MaxPool1d(2)(line)), near({5, 2}));
  EXPECT_THAT(values(AvgPool1d(2)(line)), near({3, 1}));
  EXPECT_THAT(values(AdaptiveAvgPool1d(2)(line)), near({8.0 / 3, 2}));
  EXPECT_THAT(values(std::get<1>(AdaptiveMaxPool1d(2).with_indices(line))), near({1, 4}));
  const Tensor box = arange(12, float32).view({1, 2, 2, 3});
  EXPECT_THAT(values(MaxPool3d({2, 1, 3})(box)), near({8, 11}));
  EXPECT_THAT(values(AvgPool3d(2)(box)), near({5}));
  EXPECT_THAT(values(AdaptiveMaxPool3d({1, 1, 2})(box)), near({10, 11}));
}

TEST(MaxUnpool, PutsMaximaBack) {
  const Tensor line = tensor({{1.0, 5.0, 2.0, 0.0, 4.0}});
  const auto [maxima, indices] = MaxPool1d(2).with_indices(line);
  EXPECT_THAT(values(MaxUnpool1d(2)(maxima, indices)), near({0, 5, 2, 0}));
  EXPECT_THAT(values(MaxUnpool1d(2)(maxima, indices, line.sizes())), near({0, 5, 2, 0, 0}));
  EXPECT_REFUSED(MaxUnpool1d(2)(maxima, indices, {9}),
                 "the size [9] does not pool to the shape [1, 2]");
  const Tensor box = wave({2, 3, 4, 2, 4}) + 2;
  const auto [pooled, places] = MaxPool3d(2).with_indices(box);
  const Tensor sparse = MaxUnpool3d(2)(pooled, places);
  EXPECT_TRUE(equal(MaxPool3d(2)(sparse), pooled));
  EXPECT_EQ((sparse == box).sum().item<int64_t>(), pooled.numel());
}

TEST(FractionalMaxPool, DrawsNewWindowsThatReachBothEnds) {
  manual_seed(0);
  const Tensor rising = arange(81, float32).view({1, 9, 9}).expand({20, 9, 9});
  const FractionalMaxPool2d pool(2, {.output_ratio = 0.6});
  const Tensor pooled = pool(rising);
  EXPECT_EQ(shape(pooled), "[20, 5, 5]");
  EXPECT_TRUE((pooled.flatten(1).select(1, 0) == 10).all().item<bool>());
  EXPECT_TRUE((pooled.flatten(1).select(1, -1) == 80).all().item<bool>());
  EXPECT_FALSE(equal(pooled, pool(rising)));
  EXPECT_EQ(shape(FractionalMaxPool3d(2, {.output_size = 3})(wave({2, 1, 5, 4, 6}))),
            "[2, 1, 3, 3, 3]");
  EXPECT_REFUSED(FractionalMaxPool2d(2, {}), "needs either an output size or a ratio");
}

TEST(Upsample, ChoosesByModeAndRank) {
  EXPECT_THAT(
      values(Upsample({.size = {1, 3}, .mode = "bicubic", .antialias = true})(wave({1, 1, 2, 7}))),
      near({-0.100586, 0.674277, 0.130094}));
  EXPECT_THAT(values(Upsample({.scale_factor = {1.7}, .mode = "linear"})(wave({1, 1, 3}))),
              near({0, 0.246319, 0.62527, 0.834906, 0.98545}));
  EXPECT_THAT(
      values(Upsample({.size = {2}, .mode = "nearest-exact"})(arange(4, float32).view({1, 1, 4}))),
      near({1, 3}));
  EXPECT_EQ(shape(Upsample({.scale_factor = {2}})(wave({1, 1, 1, 2, 3}))), "[1, 1, 2, 4, 6]");
  EXPECT_REFUSED(Upsample({.size = {2}, .mode = "linear"})(wave({1, 1, 2, 2})),
                 "the mode 'linear' does not take the shape [1, 1, 2, 2]");
  EXPECT_REFUSED(Upsample({.size = {2}, .antialias = true}), "no mode 'nearest' with antialiasing");
  EXPECT_REFUSED(Upsample({}), "needs either a size or a scale factor");
}

TEST(Shuffles, TradeChannelsForPixels) {
  const Tensor channels = arange(8, float32).view({1, 4, 1, 2});
  EXPECT_THAT(values(PixelShuffle(2)(channels)), near({0, 2, 1, 3, 4, 6, 5, 7}));
  EXPECT_TRUE(equal(PixelUnshuffle(2)(PixelShuffle(2)(channels)), channels));
  EXPECT_THAT(values(ChannelShuffle(2)(channels)), near({0, 1, 4, 5, 2, 3, 6, 7}));
}

TEST(InstanceNorm, TracksStatisticsOnlyIfTold) {
  EXPECT_TRUE(InstanceNorm2d(3).state_dict().empty());
  InstanceNorm1d norm =
      with_waves(InstanceNorm1d(2, {.affine = true, .track_running_stats = true}));
  EXPECT_THAT(values(norm(wave({2, 2, 3}))[1]),
              near({0.66168, 0.025322, 2.040891, -0.893801, 0.6807, 1.49524}));
  EXPECT_THAT(values(norm.running_mean), near({-0.01426, 0.041823}));
  EXPECT_THAT(values(norm.running_var), near({0.914133, 0.930718}));
  norm.eval();
  EXPECT_THAT(values(norm(wave({2, 2}))), near({0.921848, 1.488824, 1.39734, 1.271688}));
  EXPECT_REFUSED(InstanceNorm3d(2)(wave({2, 2})), "InstanceNorm3d: expected channels and 3 more");
}

TEST(Norms, MatchPyTorch) {
  EXPECT_THAT(values(with_waves(BatchNorm1d(2))(wave({3, 2}))),
              near({0.004045, 0.912931, 2.030829, 1.324002, 0.693018, -0.954793}));
  EXPECT_THAT(
      values(with_waves(GroupNorm(2, 4))(wave({1, 4, 2}))),
      near({-0.470651, 0.955793, 1.3726, 1.05362, 0.784644, -0.104302, -0.850525, -0.859372}));
  EXPECT_THAT(values(with_waves(RMSNorm(3))(wave({1, 3}))), near({0, 0.939846, 0.979253}));
  EXPECT_REFUSED(GroupNorm(3, 4), "4 channels cannot form 3 groups");
}

}  // namespace
}  // namespace keyrail::test

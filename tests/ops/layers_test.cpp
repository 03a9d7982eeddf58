// The layer operators: known values, refusals, and the CPU's kernels against the decompositions.
#include <cmath>
#include <keyrail/autograd/autograd.hpp>
#include <random>

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"

namespace keyrail {
namespace {

Tensor waves(IntList sizes) { return arange(element_count(sizes), float32).sin().view(sizes); }

TEST(Layers, Einsum) {
  const Tensor a = tensor({{1.0, 2.0}, {3.0, 4.0}});
  EXPECT_TENSOR(einsum("ii", {a}), 5);
  EXPECT_TENSOR(einsum("ji", {a}), {{1, 3}, {2, 4}});
  EXPECT_TENSOR(einsum("...j, kj -> k...", {a, a}), {{5, 11}, {11, 25}});
  EXPECT_TENSOR(einsum("ij,jk,kl->il", {a, a, a}, {1, 2, 0, 1}), {{37, 54}, {81, 118}});
  EXPECT_TENSOR(einsum("ij,j->i", {a, ones({1})}), {3, 7});
  EXPECT_REFUSED(einsum("ij,jk", {a}), "einsum: 'ij,jk' does not have a term for each of 1");
  EXPECT_REFUSED(einsum("ijk", {a}), "'ijk' does not fit the shape [2, 2]");
  EXPECT_REFUSED(einsum("ij->k", {a}), "repeated or in no operand");
  EXPECT_REFUSED(einsum("i.", {a}), "must be letters");
  EXPECT_REFUSED(einsum("ij,j", {a, ones({3})}), "einsum");
}

TEST(Layers, LinearTakesAVectorOfWeights) {
  EXPECT_TENSOR(linear(tensor({{1.0, 2.0}, {3.0, 4.0}}), tensor({1.0, 10.0}), ones({})), {22, 44});
}

TEST(Layers, LargeIntegerProductsAreExact) {
  const Tensor a = randint(int64_t{1} << 40, {37, 300});
  const Tensor b = randint(-9, 9, {70, 300}).t();
  EXPECT_TRUE(equal(a.mm(b), (a.unsqueeze(2) * b).sum(1)));
}

TEST(Layers, Padding) {
  const Tensor x = tensor({{0.0, 1.0, 2.0, 3.0}});
  EXPECT_TENSOR(pad(x, {2, 1}, "reflect"), {{2, 1, 0, 1, 2, 3, 2}});
  EXPECT_TENSOR(pad(x, {-2, 3}, "reflect"), {{2, 3, 2, 1, 0}});
  EXPECT_TENSOR(pad(x, {-5, 3}, "replicate"), {{3, 3}});
  EXPECT_TENSOR(pad(x, {2, -1}, "circular"), {{1, 2, 0, 1, 2}});
  EXPECT_TENSOR(pad(x, {-3, 1, 1, 0}, "constant", 7), {{7, 7}, {3, 7}});
  EXPECT_REFUSED(pad(x, {4, 0}, "reflect"), "the padding [4, 0] does not fit the shape [1, 4]");
  EXPECT_REFUSED(pad(x, {1, 1}, "mirror"), "pad: the mode is 'mirror'");
  EXPECT_REFUSED(pad(x, {-5, 3}), "takes away more than there is");
}

TEST(Layers, Upsampling) {
  const Tensor x = tensor({{{0.0, 4.0}}});
  EXPECT_TENSOR(upsample_nearest1d(x, 5), {{{0, 0, 0, 4, 4}}});
  EXPECT_TENSOR(upsample_linear1d(x, 4, false), {{{0, 1, 3, 4}}});
  EXPECT_TENSOR(upsample_linear1d(x, 5, true), {{{0, 1, 2, 3, 4}}});
  EXPECT_TENSOR(upsample_bicubic2d(x.unsqueeze(0), {1, 4}, false)[0],
                {{{-0.421875, 0.90625, 3.09375, 4.421875}}});
  EXPECT_TENSOR(upsample_trilinear3d(x.view({1, 1, 2, 1, 1}), {4, 1, 1}, false).flatten(),
                {0, 1, 3, 4});
}

TEST(Layers, GridSamplingFarOutsideAndAtNan) {
  const Tensor image = tensor({2.0, 4.0}).view({1, 1, 1, 2});
  const Tensor grid = tensor({{0.0, 0.0}, {1.0, 0.0}, {2.5, 0.0}, {-1e30, 0.0}, {double{NAN}, 0.0}})
                          .view({1, 1, 5, 2});
  EXPECT_TENSOR(grid_sampler_2d(image, grid, 0, 0, false).flatten(), {3, 2, 0, 0, double{NAN}});
  EXPECT_TENSOR(grid_sampler_2d(image, grid, 0, 1, false).flatten(), {3, 4, 4, 2, double{NAN}});
  EXPECT_TENSOR(grid_sampler_2d(image, grid.narrow(2, 0, 3), 0, 2, false).flatten(), {3, 4, 2});
}

TEST(Layers, AnInfinityStaysInItsOwnWindows) {
  const Tensor x = tensor({{double{INFINITY}, 1.0, 2.0, 3.0, 4.0}});
  EXPECT_TENSOR(x.avg_pool1d(3, 2, 1).narrow(1, 1, 2), {{2, 7.0 / 3}});
  EXPECT_TENSOR(x.flip(1).adaptive_avg_pool1d(3).narrow(1, 0, 2), {{3.5, 2}});
}

TEST(Layers, LongWindowsTakeLittleMemory) {
  for (const DType dtype : {float32, float64}) {
    const Tensor x = arange(20000, dtype).view({1, -1});
    reset_peak_memory("cpu");
    const int64_t before = memory_stats("cpu").allocated_bytes;
    EXPECT_TENSOR(x.avg_pool1d(1024, 1)[0][-1], 19487.5);
    EXPECT_LT(memory_stats("cpu").peak_allocated_bytes - before,
              8 * 20000 * 1024);  // one table of positions
  }
  EXPECT_TENSOR(ones({1, 3}).avg_pool1d(1 << 30, 2, 1 << 29, false, false), {{1, 1}});
}

TEST(Layers, IntegerAveragesTruncate) {
  EXPECT_TENSOR(tensor({{{-1, -2}, {0, -4}}}).avg_pool2d(2), {{{-1}}});
}

TEST(Layers, EmbeddingBags) {
  const Tensor weight = tensor({{1.0}, {10.0}, {100.0}}).requires_grad_();
  const Tensor indices = tensor({0, 2, 1, 1, 2});
  const auto bags = [&](const Tensor& offsets, int64_t mode, int64_t padding = -1) {
    return std::get<0>(
               _embedding_bag(weight, indices, offsets, true, mode, false, {}, false, padding))
        .flatten();
  };
  const Tensor offsets = tensor({0, 2, 2});
  EXPECT_TENSOR(bags(offsets, 0), {101, 0, 120});
  EXPECT_TENSOR(bags(offsets, 1, 2), {1, 0, 10});
  EXPECT_TENSOR(bags(offsets, 2), {100, 0, 100});
  EXPECT_TENSOR(autograd::grad({bags(offsets, 0).sum()}, {weight})[0], {{1}, {1}, {1}});
  EXPECT_REFUSED(bags(tensor({1, 2}), 0), "the first offset is 1, not 0");
  EXPECT_REFUSED(bags(tensor({0, 6}), 0), "the offset 6 is past the next one or the end");
  EXPECT_REFUSED(_embedding_bag(weight, tensor({3}), tensor({0})), "the index 3 is outside");
}

TEST(Layers, BatchNormWithRunningStatistics) {
  const auto [output, mean, rstd] = _native_batch_norm_legit_no_training(
      tensor({{3.0, 3.0}}), tensor({1.0, 2.0}), {}, tensor({1.0, 2.0}), tensor({3.0, 0.0}), 0.1, 1);
  EXPECT_TENSOR(output, {{1, 2}});
  EXPECT_EQ(mean.numel() + rstd.numel(), 0);
}

TEST(Layers, GroupNormKeepsItsPrecisionFarFromZero) {
  const Tensor x = tensor({{{9999.0, 9999.0}, {10001.0, 10001.0}}});
  for (const Tensor& laid_out : {x, x.transpose(1, 2).contiguous().transpose(1, 2)})
    EXPECT_TENSOR(group_norm(laid_out, 1, {}, {}, 0), {{{-1, -1}, {1, 1}}});
}

TEST(Layers, GruOfTwoLayersInBothDirections) {
  Tensors parameters;
  for (int i = 0; i < 4; ++i) parameters.append({waves({3, 2}), waves({3, 1}), waves(3), waves(3)});
  const Tensor input = waves({2, 1, 2});
  const auto [output, state] =
      gru(input, waves({4, 1, 1}), parameters, true, 2, 0, false, true, false);
  EXPECT_TENSOR(output, {{{0.9043249, 0.2473573}}, {{0.8992478, 0.1958146}}});
  EXPECT_TENSOR(state.flatten(), {0.1181541, 0.8381826, 0.8992478, 0.2473573});
  EXPECT_REFUSED(gru(input, waves({4, 1, 1}), parameters, false, 2, 0, false, true, false),
                 "gru.input: needs 8 parameters, not 16");
}

TEST(Layers, DistancesHaveNoSlopeBetweenEqualPoints) {
  const Tensor x = tensor({{0.0, 0.0}, {0.0, 0.0}, {3.0, 4.0}}).requires_grad_();
  EXPECT_TENSOR(pdist(x), {0, 5, 5});
  EXPECT_TENSOR(autograd::grad({pdist(x).sum()}, {x})[0], {{-0.6, -0.8}, {-0.6, -0.8}, {1.2, 1.6}});
  for (const int mode : {1, 2})
    EXPECT_TENSOR(autograd::grad({cdist(x, x, 2, mode).sum()}, {x})[0][2], {2.4, 3.2});
}

TEST(Layers, ProbabilitiesMustBeSuch) {
  EXPECT_TENSOR(binary_cross_entropy(zeros({1}), ones({1})), 100);
  EXPECT_REFUSED(binary_cross_entropy(full({1}, 1.5), ones({1})), "an input is outside [0, 1]");
}

/// float64 takes the decompositions. Some shapes are large enough for several threads.
TEST(Layers, KernelsAgreeWithDecompositionsOnRandomShapes) {
  for (int seed = 0; seed < 240; ++seed) {
    manual_seed(seed);
    std::mt19937 random(seed);
    const auto between = [&](int64_t low, int64_t high) {
      return std::uniform_int_distribution(low, high)(random);
    };
    const int64_t channels = Dims{1, 3, 7, 16, 41}[between(0, 4)];
    Tensor image = randn({between(1, 3), channels, between(4, 40), between(4, 70)}, float64);
    if (between(0, 1) == 0) image = image.permute({0, 2, 3, 1}).contiguous().permute({0, 3, 1, 2});
    const Tensor grid = randint(-40, 40, {image.size(0), 30, 21, 2}).to(float64) / 32 + 1.0 / 1024;
    const Dims n = {between(1, 3), between(1, 3), between(0, 3), between(0, 2)};
    const auto apply = [&](const Tensor& x, const Tensor& points) {
      switch (seed % 9) {
        case 8: return upsample_nearest2d(x, {13 * n[0], 17 * n[1]});
        case 0: return x.avg_pool2d({n[0] + 1, n[1]}, n[1], {1, 0}, n[2] > 1, n[3] > 0);
        case 1: return x.adaptive_avg_pool2d({5 * n[0], n[1]});
        case 2: return upsample_bilinear2d(x, {13 * n[0], 17 * n[1]}, false);
        case 3: return grid_sampler_2d(x, points, n[0] - 1, n[3], false);
        case 4: return pad(x, n, std::array{"reflect", "replicate", "circular"}[seed % 3]);
        case 5: return pad(x, join(n, {n[2], 0, 0, n[3]}), "constant", 2);
        case 6:
          return group_norm(x.flatten(0, 1).unsqueeze(0), channels,
                            x.select(3, 0).select(2, 0).flatten());
        default: return pdist(x[0][0].t(), static_cast<double>(n[0]));
      }
    };
    const auto results = [&](DType dtype) {
      const Tensor x = image.to(float32).to(dtype).requires_grad_();
      const Tensor points = grid.to(dtype).detach().requires_grad_();
      const Tensor y = apply(x, points);
      const Tensors slopes =
          autograd::grad({(y * waves(y.sizes())).sum() + points.sum()}, {x, points});
      return cat({y.detach().flatten(), slopes[0].flatten(), slopes[1].flatten() / 100})
          .to(float64);
    };
    ASSERT_TRUE(allclose(results(float32), results(float64), 2e-4, 2e-4)) << "seed " << seed;
  }
}

TEST(MaxPool, AWindowOfPaddingAloneSeesNoNeighbour) {
  const Tensor x = tensor({1.0, 2.0}).view({2, 1, 1}).detach().requires_grad_();
  const Tensor pooled = max_pool1d(x, 2, 1, 1, 2);
  EXPECT_TENSOR(pooled.flatten(), {-HUGE_VAL, -HUGE_VAL});
  pooled.sum().backward();
  EXPECT_TENSOR(x.grad().flatten(), {0, 0});
}

TEST(Convolution, TakesFourSpatialDimensions) {
  EXPECT_TENSOR(
      convolution(ones({1, 1, 2, 2, 2, 2}), ones({1, 1, 2, 2, 2, 2}), {}, 1, 0, 1, false, 0, 1)
          .sum(),
      16);
}

TEST(Convolution, TransposedRoundsOnlyAfterTheBias) {
  const Tensor x = tensor({2048, 1}, float16).view({1, 2, 1});  // the sum has no float16
  EXPECT_TENSOR(conv_transpose1d(x, ones({2, 1, 1}, float16), tensor({-2048}, float16)).sum(), 1);
}

TEST(Padding, OneNumberStandsForAllSides) {
  const Tensor x = randn({1, 3, 3});
  EXPECT_TRUE(equal(reflection_pad2d(x, 1), reflection_pad2d(x, {1, 1, 1, 1})));
}

TEST(GroupNorm, ChannelsLastAgreesWithDoublePrecision) {
  manual_seed(3);
  for (const int64_t groups : {1, 3, 21}) {
    for (const double far : {0.0, 1000.0}) {
      const Tensor x = (randn({3, 9, 5, 21}) + far).permute({0, 3, 1, 2});
      const Tensor weight = randn({21});
      const Tensor bias = randn({21});
      const auto normalized = [&](DType dtype) {
        const auto [output, mean, rstd] = native_group_norm(
            x.to(dtype), weight.to(dtype), bias.to(dtype), 3, 21, 45, groups, 1e-5);
        return cat({output.flatten(), mean.flatten(), rstd.flatten()}).to(float64);
      };
      EXPECT_TRUE(allclose(normalized(float32), normalized(float64), 1e-5, 1e-5));
      EXPECT_TRUE(allclose(group_norm(x, groups), group_norm(x.to(float64), groups).to(float32),
                           1e-5, 1e-5));
    }
  }
}

}  // namespace
}  // namespace keyrail

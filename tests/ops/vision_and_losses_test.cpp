// Vision layers and losses: what PyTorch's samples and the conformance suite leave out.
#include <cmath>
#include <keyrail/autograd/autograd.hpp>
#include <keyrail/core/generator.hpp>

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"

namespace keyrail {
namespace {

Tensor waves(IntList sizes) {
  return (arange(element_count(sizes), float32) * 0.7).sin().view(sizes);
}

/// float64 goes through the decompositions, and float32 through the CPU's kernels.
void expect_kernels_agree(TensorList inputs, const auto& function, double tolerance = 1e-4) {
  const auto results_in = [&](DType dtype) {
    Tensors leaves;
    for (const Tensor& input : inputs) leaves.push_back(input.detach().to(dtype).requires_grad_());
    const Tensor output = function(leaves);
    Tensors results = autograd::grad({(output * waves(output.sizes())).sum()}, leaves);
    results.push_back(output.detach());
    return results;
  };
  const Tensors exact = results_in(float64);
  const Tensors fast = results_in(float32);
  for (std::size_t i = 0; i < exact.size(); ++i)
    EXPECT_TRUE(allclose(fast[i].to(float64), exact[i], tolerance, tolerance)) << "result " << i;
}

TEST(AffineGrid, HasKnownValues) {
  EXPECT_TENSOR(
      affine_grid_generator(waves({1, 2, 3}), {1, 1, 2, 2}, false).flatten(),
      {0.663341, -0.949882, 0.663341, -0.086673, 1.307559, -0.614894, 1.307559, 0.248316});
  EXPECT_REFUSED(affine_grid_generator(waves({1, 2, 3}), {2, 1, 2, 2}, false), "not [2, 2, 3]");
}

TEST(AffineGrid, OfTheIdentitySamplesTheInput) {
  const Tensor volume = waves({1, 2, 3, 1, 4});
  for (const bool aligns : {false, true}) {
    const Tensor grid =
        affine_grid_generator(eye(4).narrow(0, 0, 3).unsqueeze(0), volume.sizes(), aligns);
    EXPECT_TRUE(allclose(grid_sampler_3d(volume, grid, 0, 0, aligns), volume, 1e-5, 1e-5));
  }
}

TEST(GridSampling, KernelsAgreeWithTheTables) {
  manual_seed(0);
  for (int64_t mode = 0; mode < 18; ++mode) {
    const Tensor images =
        mode % 2 == 0 ? randn({3, 3, 9, 7}) : randn({3, 9, 7, 3}).permute({0, 3, 1, 2});
    expect_kernels_agree({images, randn({3, 21, 5, 2})}, [&](TensorList x) {
      return grid_sampler_2d(x[0], x[1], mode / 6, mode / 2 % 3, mode % 2 == 0);
    });
    expect_kernels_agree({randn({2, 2, 4, 1, 5}), randn({2, 3, 3, 5, 3})}, [&](TensorList x) {
      return grid_sampler_3d(x[0], x[1], mode / 6, mode / 2 % 3, mode % 2 == 0);
    });
  }
}

TEST(GridSampling, TakesWildCoordinates) {
  const Tensor grid = tensor({NAN, 0.0F, INFINITY, 0.0F, 0.0F, -1e30F}).view({1, 1, 3, 2});
  for (const int64_t channels : {1, 9}) {
    const Tensor image = ones({1, channels, 2, 2});
    EXPECT_TENSOR(grid_sampler_2d(image, grid, 0, 0, false)[0][0][0], {NAN, 0, 0});
    EXPECT_TENSOR(grid_sampler_2d(image, grid, 0, 1, false)[0][0][0], {NAN, 1, 1});
  }
}

TEST(Antialiasing, AveragesWhatItDrops) {
  const Tensor stripes = (arange(64, float32) % 2).view({1, 1, 1, 64});
  const Tensor shrunk = _upsample_bilinear2d_aa(stripes, {1, 8}, false);
  EXPECT_TRUE(allclose(shrunk.narrow(3, 1, 6), full({1, 1, 1, 6}, 0.5)));
  EXPECT_TENSOR(_upsample_bicubic2d_aa(waves({1, 1, 2, 7}), {1, 3}, false).flatten(),
                {-0.100586, 0.674277, 0.130094});
}

TEST(BoxPooling, FindsTheFirstMaximumOrNaN) {
  for (const int64_t channels : {1, 19}) {
    const Tensor line = tensor({2.0F, 2.0F, 1.0F, NAN, -INFINITY, -INFINITY}).repeat({channels, 1});
    const auto [values, indices] = adaptive_max_pool1d(line, 3);
    EXPECT_TENSOR(values[-1], {2, NAN, -INFINITY});
    EXPECT_TENSOR(indices[-1], {0, 3, 4});
  }
}

TEST(BoxPooling, KernelsAgreeWithTheDecomposition) {
  manual_seed(0);
  const Tensor samples = randint(8, {6, 19, 3}) / 8.0;
  expect_kernels_agree({randn({6, 19, 11, 10, 11})}, [](TensorList x) {
    return std::get<0>(adaptive_max_pool3d(x[0], {3, 4, 13}));
  });
  expect_kernels_agree({randn({6, 19, 11, 9, 12})}, [&](TensorList x) {
    return std::get<0>(fractional_max_pool3d(x[0], {2, 3, 2}, {5, 5, 9}, samples.to(x[0].dtype())));
  });
}

TEST(BoxPooling, RefusesWhatDoesNotFit) {
  EXPECT_REFUSED(max_unpool2d(ones({1, 1, 1}), full({1, 1, 1}, 4), {2, 2}),
                 "max_unpool2d: index 4");
  EXPECT_REFUSED(fractional_max_pool2d(ones({1, 4, 4}), 2, 4, rand({1, 1, 2})), "do not fit");
}

TEST(Ctc, HasKnownValuesAndGradients) {
  const Tensor log_probs = waves({3, 1, 3}).log_softmax(2).requires_grad_();
  const Tensor loss = ctc_loss(log_probs, tensor({0}), IntList{3}, IntList{1}, 2);
  EXPECT_TENSOR(loss, 1.252787);
  loss.backward();
  EXPECT_TENSOR(log_probs.grad()[0][0], {-0.098877, 0.341093, -0.242216});
}

TEST(Ctc, KernelsAgreeWithTheDecomposition) {
  manual_seed(0);
  const Tensor labels = randint(1, 4, {5, 21});
  expect_kernels_agree({randn({60, 5, 4})}, [&](TensorList x) {
    return ctc_loss(x[0].log_softmax(2), labels, tensor({60, 41, 0, 9, 5}),
                    tensor({21, 8, 0, 0, 7}), 0, Reduction::kNone, true);
  });
}

TEST(Ctc, HasSecondDerivativesThroughLogSoftmax) {
  const Tensor scores = waves({4, 2, 3}).to(float64).requires_grad_();
  const auto slope = [](const Tensor& x) {
    const Tensor loss = ctc_loss(x.log_softmax(2), tensor({1, 1, 2}), IntList{4, 3}, IntList{2, 1});
    return autograd::grad({loss}, {x}, {.create_graph = true})[0];
  };
  const Tensor direction = waves(scores.sizes()).cos().to(float64);
  const Tensor curvature = autograd::grad({(slope(scores) * direction).sum()}, {scores})[0];
  const Tensor estimate =
      (slope(scores + 1e-5 * direction) - slope(scores - 1e-5 * direction)) / 2e-5;
  EXPECT_TRUE(allclose(curvature, estimate.detach(), 1e-5, 1e-8));
}

TEST(Ctc, IsInfiniteWithoutAnAlignment) {
  for (const DType dtype : {float32, float64}) {
    const Tensor log_probs = tensor({{0.0F, -INFINITY}, {-INFINITY, 0.0F}}).to(dtype);
    EXPECT_TENSOR(ctc_loss(log_probs, tensor({1}), IntList{2}, IntList{1}), 0);
    EXPECT_TENSOR(ctc_loss(log_probs, tensor({1}), IntList{1}, IntList{1}), INFINITY);
    EXPECT_TENSOR(ctc_loss(log_probs, tensor({1, 1}), IntList{2}, IntList{2}), INFINITY);
  }
}

TEST(Losses, NameTheBatchElementThatIsWrong) {
  const Tensor log_probs = zeros({4, 2, 3});
  const Tensor labels = tensor({{1, 2}, {1, 3}});
  EXPECT_REFUSED(ctc_loss(log_probs, labels, tensor({4, 5}), tensor({1, 1})),
                 "the input length of batch element 1");
  EXPECT_REFUSED(ctc_loss(log_probs, labels, tensor({4, 4}), tensor({-1, 1})),
                 "the target length of batch element 0");
  EXPECT_REFUSED(ctc_loss(log_probs, labels, tensor({4, 4}), tensor({2, 2})),
                 "a target of batch element 1 is no class");
  EXPECT_REFUSED(multi_margin_loss(zeros({2, 3}), tensor({0, 3})),
                 "multi_margin_loss: a target of batch element 1");
  EXPECT_REFUSED(multilabel_margin_loss(zeros({2, 2}), tensor({{0, -2}, {0, 1}})),
                 "a target of batch element 0");
}

TEST(Losses, MultilabelKernelAgreesWithTheDecomposition) {
  manual_seed(0);
  const Tensor labels = randint(-8, 37, {9, 37}).clamp_min(-1);
  expect_kernels_agree({randn({9, 37})}, [&](TensorList x) {
    return multilabel_margin_loss(x[0], labels, Reduction::kNone);
  });
}

TEST(Losses, SoftMarginDoesNotOverflow) {
  EXPECT_TENSOR(soft_margin_loss(tensor({-500.0, 500.0}), ones({2}), Reduction::kNone), {500, 0});
}

TEST(WeightNorm, GivesEachSliceItsMagnitude) {
  const Tensor v = tensor({{3.0, 4.0}, {0.0, -3.0}});
  EXPECT_TENSOR(_weight_norm(v, tensor({10.0, 2.0}).unsqueeze(1)), {{6, 8}, {0, -2}});
  EXPECT_TENSOR(_weight_norm(v, tensor({2.0, 10.0}).unsqueeze(0), 1), {{2, 8}, {0, -6}});
  EXPECT_TENSOR(_weight_norm(v[0], tensor(10.0), -1), {6, 8});
  EXPECT_REFUSED(_weight_norm(v, ones({3, 1})), "magnitudes of shape [3, 1] do not fit");
}

TEST(TakeAndPut, CountRowMajorInAnyLayout) {
  const Tensor x = arange(600, float32).view({20, 30}).t();
  const Tensor index = tensor({21, -1});
  EXPECT_TENSOR(x.take(index), {31, 599});
  x.put_(index, tensor({1.0, 2.0}), true);
  EXPECT_TENSOR(x.contiguous().take(index), {32, 601});
  EXPECT_REFUSED(x.take(tensor({600})), "take: index 600");
}

TEST(AsStridedScatter, SendsEachGradientToItsOwnSource) {
  const Tensor self = zeros({5}).requires_grad_();
  const Tensor src = ones({2}).requires_grad_();
  const Tensor result = as_strided_scatter(self, src, {2}, {2}, 1);
  EXPECT_TENSOR(result, {0, 1, 0, 1, 0});
  result.backward(arange(1, 6, 1, float32));
  EXPECT_TENSOR(self.grad(), {1, 0, 3, 0, 5});
  EXPECT_TENSOR(src.grad(), {2, 4});
}

}  // namespace
}  // namespace keyrail

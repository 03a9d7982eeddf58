#include <cmath>
#include <keyrail/core/check.hpp>
#include <keyrail/nn/layers.hpp>

namespace keyrail::nn {
namespace {

Tensor uniform_by_fan_in(IntList sizes, int64_t fan_in) {
  const double bound = fan_in > 0 ? 1 / std::sqrt(static_cast<double>(fan_in)) : 0;
  return empty(sizes).uniform_(-bound, bound);
}

Tensor initial_weight(std::string_view layer, IntList sizes) {
  for (const int64_t size : sizes) check(size >= 0, "{}: the size {} is negative", layer, size);
  return uniform_by_fan_in(sizes, element_count(sizes.drop_first(1)));
}

Tensor initial_bias(const Tensor& weight) {
  return uniform_by_fan_in(weight.size(0), element_count(weight.sizes().drop_first(1)));
}

Dims filter_sizes(int64_t in_channels, int64_t out_channels, Size2d kernel, int64_t groups) {
  check(groups > 0 && in_channels % groups == 0 && out_channels % groups == 0,
        "Conv2d: {} input and {} output channels cannot form {} groups", in_channels, out_channels,
        groups);
  return {out_channels, in_channels / groups, kernel.height(), kernel.width()};
}

Tensor filled_if(bool wanted, IntList sizes, double value) {
  return wanted ? full(sizes, value) : Tensor();
}

}  // namespace

Linear::Linear(int64_t in_features, int64_t out_features, LinearOptions options)
    : weight(add_parameter("weight", initial_weight("Linear", {out_features, in_features}))),
      bias(add_parameter("bias", options.bias ? initial_bias(weight) : Tensor())) {}

Tensor Linear::forward(const Tensor& x) const { return linear(x, weight, bias); }

Conv2d::Conv2d(int64_t in_channels, int64_t out_channels, Size2d kernel, Conv2dOptions options)
    : options(options),
      weight(
          add_parameter("weight", initial_weight("Conv2d", filter_sizes(in_channels, out_channels,
                                                                        kernel, options.groups)))),
      bias(add_parameter("bias", options.bias ? initial_bias(weight) : Tensor())) {}

Tensor Conv2d::forward(const Tensor& x) const {
  return conv2d(x, weight, bias, options.stride, options.padding, options.dilation, options.groups);
}

BatchNorm2d::BatchNorm2d(int64_t channels, BatchNormOptions options)
    : options(options),
      weight(add_parameter("weight", filled_if(options.affine, channels, 1))),
      bias(add_parameter("bias", filled_if(options.affine, channels, 0))),
      running_mean(add_buffer("running_mean", filled_if(options.track_running_stats, channels, 0))),
      running_var(add_buffer("running_var", filled_if(options.track_running_stats, channels, 1))),
      num_batches_tracked(add_buffer("num_batches_tracked",
                                     options.track_running_stats ? zeros({}, int64) : Tensor())) {}

Tensor BatchNorm2d::forward(const Tensor& x) const {
  check(x.dim() == 4, "BatchNorm2d: expected [batch, channels, height, width], got {}", x.sizes());
  const bool use_batch_statistics = is_training() || !options.track_running_stats;
  Tensor result = batch_norm(x, weight, bias, running_mean, running_var, use_batch_statistics,
                             options.momentum, options.eps);
  if (is_training() && options.track_running_stats) num_batches_tracked.add_(1);
  return result;
}

LayerNorm::LayerNorm(IntList normalized_shape, LayerNormOptions options)
    : normalized_shape(normalized_shape),
      eps(options.eps),
      weight(add_parameter("weight", filled_if(options.elementwise_affine, normalized_shape, 1))),
      bias(add_parameter("bias",
                         filled_if(weight.defined() && options.bias, normalized_shape, 0))) {}

Tensor LayerNorm::forward(const Tensor& x) const {
  return layer_norm(x, normalized_shape, weight, bias, eps);
}

Embedding::Embedding(int64_t num_embeddings, int64_t embedding_dim, EmbeddingOptions options)
    : weight(add_parameter("weight", randn({num_embeddings, embedding_dim}))) {
  if (!options.padding_idx) return;
  const int64_t row = *options.padding_idx;
  check<IndexError>(row >= -num_embeddings && row < num_embeddings,
                    "Embedding: padding_idx {} is out of range for {} rows", row, num_embeddings);
  padding_row_ = row < 0 ? row + num_embeddings : row;
  weight.detach().select(0, padding_row_).zero_();
}

Tensor Embedding::forward(const Tensor& indices) const {
  return embedding(weight, indices, padding_row_);
}

}  // namespace keyrail::nn

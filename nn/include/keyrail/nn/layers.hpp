// Layers with parameters. Their names, shapes and initial distributions are PyTorch's.
#pragma once

#include <keyrail/nn/module.hpp>
#include <keyrail/nn/size2d.hpp>

namespace keyrail::nn {

struct LinearOptions {
  bool bias = true;
};

class Linear : public Layer {
 public:
  Linear(int64_t in_features, int64_t out_features, LinearOptions options = {});
  Tensor forward(const Tensor& x) const override;

  const Tensor weight;  ///< [out_features, in_features]
  const Tensor bias;
};

struct Conv2dOptions {
  Size2d stride = 1;
  Size2d padding = 0;
  Size2d dilation = 1;
  int64_t groups = 1;
  bool bias = true;
};

class Conv2d : public Layer {
 public:
  Conv2d(int64_t in_channels, int64_t out_channels, Size2d kernel, Conv2dOptions options = {});
  Tensor forward(const Tensor& x) const override;

  const Conv2dOptions options;
  const Tensor weight;  ///< [out_channels, in_channels / groups, height, width]
  const Tensor bias;
};

struct BatchNormOptions {
  double eps = 1e-5;
  double momentum = 0.1;
  bool affine = true;
  bool track_running_stats = true;
};

class BatchNorm2d : public Layer {
 public:
  explicit BatchNorm2d(int64_t channels, BatchNormOptions options = {});
  Tensor forward(const Tensor& x) const override;

  const BatchNormOptions options;
  const Tensor weight;
  const Tensor bias;
  const Tensor running_mean;
  const Tensor running_var;
  const Tensor num_batches_tracked;
};

struct LayerNormOptions {
  double eps = 1e-5;
  bool elementwise_affine = true;
  bool bias = true;
};

class LayerNorm : public Layer {
 public:
  explicit LayerNorm(IntList normalized_shape, LayerNormOptions options = {});
  Tensor forward(const Tensor& x) const override;

  const Dims normalized_shape;
  const double eps;
  const Tensor weight;
  const Tensor bias;
};

struct EmbeddingOptions {
  std::optional<int64_t> padding_idx{};  ///< a row that starts as zeros and gets no gradient
};

class Embedding : public Layer {
 public:
  Embedding(int64_t num_embeddings, int64_t embedding_dim, EmbeddingOptions options = {});
  Tensor forward(const Tensor& indices) const override;

  const Tensor weight;

 private:
  int64_t padding_row_ = -1;
};

}  // namespace keyrail::nn

// Layers with parameters. Their names, shapes and initial distributions are PyTorch's.
#pragma once

#include <keyrail/nn/module.hpp>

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

class Bilinear : public Module {
 public:
  Bilinear(int64_t in1_features, int64_t in2_features, int64_t out_features,
           LinearOptions options = {});
  Tensor operator()(const Tensor& x1, const Tensor& x2) const;

  const Tensor weight;  ///< [out_features, in1_features, in2_features]
  const Tensor bias;
};

/// A leaky ReLU that learns its slope: one for all channels, or one for each.
class PReLU : public Layer {
 public:
  explicit PReLU(int64_t num_parameters = 1, double init = 0.25);
  Tensor forward(const Tensor& x) const override;

  const Tensor weight;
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

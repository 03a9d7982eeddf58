#include <keyrail/nn/layers.hpp>

#include "support.hpp"

namespace keyrail::nn {

Linear::Linear(int64_t in_features, int64_t out_features, LinearOptions options)
    : weight(add_parameter("weight", initial_weight("Linear", {out_features, in_features}))),
      bias(add_parameter("bias", options.bias ? initial_bias(out_features, weight) : Tensor())) {}

Tensor Linear::forward(const Tensor& x) const { return linear(x, weight, bias); }

Bilinear::Bilinear(int64_t in1_features, int64_t in2_features, int64_t out_features,
                   LinearOptions options)
    : weight(add_parameter(
          "weight", uniform_by_fan_in({out_features, in1_features, in2_features}, in1_features))),
      bias(add_parameter(
          "bias", options.bias ? uniform_by_fan_in(out_features, in1_features) : Tensor())) {}

Tensor Bilinear::operator()(const Tensor& x1, const Tensor& x2) const {
  return bilinear(x1, x2, weight, bias);
}

PReLU::PReLU(int64_t num_parameters, double init)
    : weight(add_parameter("weight", full(num_parameters, init))) {}

Tensor PReLU::forward(const Tensor& x) const { return prelu(x, weight); }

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

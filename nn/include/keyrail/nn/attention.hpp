#pragma once

#include <keyrail/nn/layers.hpp>

namespace keyrail::nn {

struct AttentionOptions {
  double dropout = 0;
  bool bias = true;
  bool is_causal = false;  ///< position i attends to keys 0 to i only
};

/// As in PyTorch's module: a bool mask is true where attention is forbidden, and a floating one is
/// added to the scores.
struct AttentionMasks {
  Tensor attn_mask{};         ///< [queries, keys] or [batch * heads, queries, keys]
  Tensor key_padding_mask{};  ///< [batch, keys]
};

/// Inputs are [batch, length, embed_dim], which PyTorch calls `batch_first`.
class MultiheadAttention : public Layer {
 public:
  MultiheadAttention(int64_t embed_dim, int64_t num_heads, AttentionOptions options = {});

  /// Self-attention.
  Tensor forward(const Tensor& x) const override { return (*this)(x, x, x); }

  using Layer::operator();
  Tensor operator()(const Tensor& query, const Tensor& key, const Tensor& value,
                    const AttentionMasks& masks = {}) const;

  const int64_t num_heads;
  const AttentionOptions options;
  const Tensor in_proj_weight;  ///< the projections of query, key and value, stacked
  const Tensor in_proj_bias;
  Linear& out_proj;

 private:
  Tensors project(const Tensor& query, const Tensor& key, const Tensor& value) const;
  Tensor score_offsets(const AttentionMasks& masks, const Tensor& query, int64_t keys) const;
};

}  // namespace keyrail::nn

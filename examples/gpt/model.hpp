// A decoder that predicts the next byte.
#pragma once

#include <keyrail/keyrail.hpp>

namespace kr = keyrail;
namespace nn = kr::nn;

inline constexpr int64_t kBytes = 256;
inline constexpr int64_t kContext = 64;
inline constexpr int64_t kWidth = 128;
inline constexpr int64_t kHeads = 4;

struct Block : nn::Layer {
  nn::Sequential& qkv =
      add("qkv", nn::Sequential(nn::LayerNorm(kWidth), nn::Linear(kWidth, 3 * kWidth)));
  nn::Linear& out = add("out", nn::Linear(kWidth, kWidth));
  nn::Sequential& mlp =
      add("mlp", nn::Sequential(nn::LayerNorm(kWidth), nn::Linear(kWidth, 4 * kWidth), nn::GELU(),
                                nn::Linear(4 * kWidth, kWidth)));

  kr::Tensor forward(const kr::Tensor& input) const override {
    const kr::Tensors parts =
        qkv(input).view({input.size(0), input.size(1), 3, kHeads, -1}).transpose(1, 3).unbind(2);
    const kr::Tensor mixed =
        kr::scaled_dot_product_attention(parts[0], parts[1], parts[2], {}, 0, /*is_causal=*/true);
    const kr::Tensor x = input + out(mixed.transpose(1, 2).reshape(input.sizes()));
    return x + mlp(x);
  }
};

struct Gpt : nn::Layer {
  nn::Embedding& bytes = add("bytes", nn::Embedding(kBytes, kWidth));
  const kr::Tensor positions = add_parameter("positions", kr::randn({kContext, kWidth}));
  nn::Sequential& net = add("net", nn::Sequential(Block(), Block(), Block(), nn::LayerNorm(kWidth),
                                                  nn::Linear(kWidth, kBytes)));

  /// From [batch, length] bytes to [batch, length, kBytes] logits.
  kr::Tensor forward(const kr::Tensor& text) const override {
    return net(bytes(text) + positions.slice(0, 0, text.size(1)));
  }
};

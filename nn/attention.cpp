#include <cmath>
#include <keyrail/core/check.hpp>
#include <keyrail/nn/attention.hpp>

namespace keyrail::nn {
namespace {

/// Glorot's uniform distribution, for the three stacked projections as one matrix.
Tensor initial_projections(int64_t embed_dim, int64_t num_heads) {
  check(embed_dim > 0 && num_heads > 0 && embed_dim % num_heads == 0,
        "MultiheadAttention: a width of {} cannot be split into {} heads", embed_dim, num_heads);
  const double bound = std::sqrt(1.5 / static_cast<double>(embed_dim));
  return empty({element_count({3, embed_dim}), embed_dim}).uniform_(-bound, bound);
}

Tensor as_offsets(const Tensor& mask, DType dtype) {
  check<TypeError>(mask.dtype() == bool_ || mask.is_floating_point(),
                   "MultiheadAttention: a mask must be bool or floating, not {}", mask.dtype());
  if (mask.is_floating_point()) return mask.to(dtype);
  return zeros(mask.sizes(), dtype, mask.device()).masked_fill_(mask, -INFINITY);
}

void check_inputs(const Tensor& query, const Tensor& key, const Tensor& value, int64_t width) {
  const auto fits = [&](const Tensor& input) {
    return input.dim() == 3 && input.size(0) == query.size(0) && input.size(2) == width;
  };
  check(
      fits(query) && fits(key) && key.sizes() == value.sizes(),
      "MultiheadAttention: expected [batch, length, {}] inputs, got query {}, key {} and value {}",
      width, query.sizes(), key.sizes(), value.sizes());
}

}  // namespace

MultiheadAttention::MultiheadAttention(int64_t embed_dim, int64_t num_heads,
                                       AttentionOptions options)
    : num_heads(num_heads),
      options(options),
      in_proj_weight(add_parameter("in_proj_weight", initial_projections(embed_dim, num_heads))),
      in_proj_bias(add_parameter("in_proj_bias", options.bias ? zeros({3 * embed_dim}) : Tensor())),
      out_proj(add("out_proj", Linear(embed_dim, embed_dim, {.bias = options.bias}))) {
  if (options.bias) out_proj.bias.detach().zero_();
}

Tensors MultiheadAttention::project(const Tensor& query, const Tensor& key,
                                    const Tensor& value) const {
  if (query.is_same(key) && key.is_same(value)) {
    return linear(query, in_proj_weight, in_proj_bias).chunk(3, -1);
  }
  const Tensors weights = in_proj_weight.chunk(3);
  const Tensors biases = options.bias ? in_proj_bias.chunk(3) : Tensors(3);
  return {linear(query, weights[0], biases[0]), linear(key, weights[1], biases[1]),
          linear(value, weights[2], biases[2])};
}

/// The masks as one term to add to the [batch, heads, queries, keys] scores; undefined if none.
Tensor MultiheadAttention::score_offsets(const AttentionMasks& masks, const Tensor& query,
                                         int64_t keys) const {
  const int64_t batch = query.size(0);
  const int64_t queries = query.size(1);
  Tensor total;
  const auto add_mask = [&](const Tensor& mask) {
    const Tensor offsets = as_offsets(mask, query.dtype());
    total = total.defined() ? total + offsets : offsets;
  };
  if (const Tensor& mask = masks.attn_mask; mask.defined()) {
    const Dims per_head{batch * num_heads, queries, keys};
    check(mask.sizes() == IntList(per_head) || mask.sizes() == IntList{queries, keys},
          "MultiheadAttention: attn_mask is {}, not [{}, {}] or {}", mask.sizes(), queries, keys,
          per_head);
    add_mask(mask.dim() == 2 ? mask : mask.reshape({batch, num_heads, queries, keys}));
  }
  if (const Tensor& mask = masks.key_padding_mask; mask.defined()) {
    check(mask.sizes() == IntList{batch, keys},
          "MultiheadAttention: key_padding_mask is {}, not [{}, {}]", mask.sizes(), batch, keys);
    add_mask(mask.reshape({batch, 1, 1, keys}));
  }
  if (total.defined() && options.is_causal) {
    add_mask(ones({queries, keys}, bool_, query.device()).triu(1));
  }
  return total;
}

Tensor MultiheadAttention::operator()(const Tensor& query, const Tensor& key, const Tensor& value,
                                      const AttentionMasks& masks) const {
  const int64_t width = in_proj_weight.size(1);
  check_inputs(query, key, value, width);
  Tensors heads = project(query, key, value);
  for (Tensor& part : heads) {
    part = part.reshape({part.size(0), part.size(1), num_heads, width / num_heads}).transpose(1, 2);
  }
  const Tensor offsets = score_offsets(masks, query, key.size(1));
  const Tensor mixed = scaled_dot_product_attention(heads[0], heads[1], heads[2], offsets,
                                                    is_training() ? options.dropout : 0,
                                                    options.is_causal && !offsets.defined());
  return out_proj(mixed.transpose(1, 2).reshape(query.sizes()));
}

}  // namespace keyrail::nn

#include <cmath>
#include <keyrail/ops/formula_terms.hpp>

#include "generated/definitions.hpp"

namespace keyrail {
namespace {

/// Returns the output's shape.
Dims check_attention(const Place& query, const Place& key, const Place& value, const Place& mask) {
  check_floating(query);
  check(query.dim() == 4 && key.dim() == 4 && value.dim() == 4, "takes tensors of 4 dimensions");
  const IntList heads = query.sizes().first(2);
  check_tensor(key, "key", join(heads, {key.size(2), query.size(3)}), query.dtype());
  check_tensor(value, "value", join(heads, {key.size(2), value.size(3)}), query.dtype());
  check_tensor(mask, "mask", join(heads, {query.size(2), key.size(2)}), query.dtype());
  return join(heads, {query.size(2), value.size(3)});
}

Tensor transposed(const Tensor& x) { return x.transpose(-1, -2); }

/// Each query's weights for the keys, and the logarithm of what they were divided by. A query that
/// may see no key gets weights of 0, and a logarithm of 0.
Pair attention_weights(const Tensor& query, const Tensor& key, const Tensor& mask, bool is_causal,
                       double scale) {
  Tensor scores = matmul(widen(query) * scale, transposed(widen(key)));
  if (mask.defined()) scores = scores + mask;
  if (is_causal) {
    scores = scores.masked_fill(ones(scores.sizes().last(2), bool_, query.device()).triu_(1),
                                -kInfinity);
  }
  const Tensor blind = (scores == -kInfinity).all(-1, true);
  scores = scores.masked_fill(blind, 0);
  return {scores.softmax(-1).masked_fill(blind, 0),
          scores.detach().logsumexp(-1, true).masked_fill(blind, 0).squeeze(-1)};
}

/// Repeats each head of `shared` for the group of query heads that it serves.
Tensor for_each_query_head(const Tensor& shared, const Tensor& query) {
  check(query.dim() >= 3 && shared.dim() >= 3 && shared.size(-3) > 0 &&
            query.size(-3) % shared.size(-3) == 0,
        "the heads of the shape {} do not divide those of the query {}", shared.sizes(),
        query.sizes());
  const int64_t group = query.size(-3) / shared.size(-3);
  return group == 1 || shared.size(-3) == 1 ? shared : shared.repeat_interleave(group, -3);
}

}  // namespace

void shape_of_attention(Lowering& lowering, const Place& query, const Place& key,
                        const Place& value, const Place& mask) {
  lowering.add_output(check_attention(query, key, value, mask), query.dtype());
  lowering.add_output(query.sizes().first(3), widened(query.dtype()));
}

void shape_of_attention_backward(Lowering& lowering, const Place& grad_output, const Place& query,
                                 const Place& key, const Place& value, const Place& mask,
                                 const Place& output, const Place& logsumexp) {
  const Dims sizes = check_attention(query, key, value, mask);
  check_tensor(grad_output, "grad_output", sizes, query.dtype());
  check_tensor(output, "output", sizes, query.dtype());
  check_tensor(logsumexp, "logsumexp", query.sizes().first(3), widened(query.dtype()));
  for (const Place* input : {&query, &key, &value}) {
    lowering.add_output(input->sizes(), strides_like(*input), input->dtype());
  }
}

Pair compose_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                       const Tensor& mask, bool is_causal, double scale) {
  const auto [weights, logarithm] = attention_weights(query, key, mask, is_causal, scale);
  return {matmul(weights, widen(value)).to(query.dtype()), logarithm};
}

// From the inputs alone, so that it differentiates again.
Triple attention_gradients(const Tensor& grad_output, const Tensor& query, const Tensor& key,
                           const Tensor& value, const Tensor& mask, bool is_causal, double scale) {
  const Tensor weights = std::get<0>(attention_weights(query, key, mask, is_causal, scale));
  const Tensor grad = widen(grad_output);
  const Tensor grad_scores =
      _softmax_backward_data(matmul(grad, transposed(widen(value))), weights, -1, weights.dtype()) *
      scale;
  const DType dtype = query.dtype();
  return {matmul(grad_scores, widen(key)).to(dtype),
          matmul(transposed(grad_scores), widen(query)).to(dtype),
          matmul(transposed(weights), grad).to(dtype)};
}

Tensor compose_scaled_dot_product_attention(const Tensor& query, const Tensor& key,
                                            const Tensor& value, const Tensor& attn_mask,
                                            double dropout_p, bool is_causal,
                                            std::optional<double> scale, bool enable_gqa) {
  if (enable_gqa) {
    return compose_scaled_dot_product_attention(query, for_each_query_head(key, query),
                                                for_each_query_head(value, query), attn_mask,
                                                dropout_p, is_causal, scale, false);
  }
  check(query.dim() >= 2 && key.dim() >= 2 && value.dim() >= 2 && query.size(-1) == key.size(-1) &&
            key.size(-2) == value.size(-2),
        "the shapes of query {}, key {} and value {} do not fit", query.sizes(), key.sizes(),
        value.sizes());
  check_floating(query);
  check_same_dtype(query, key);
  check_same_dtype(query, value);
  const double factor = scale.value_or(1 / std::sqrt(static_cast<double>(query.size(-1))));
  Tensor mask = attn_mask;
  if (mask.defined() && mask.dtype() == bool_) {
    mask = zeros_like(mask, query.dtype()).masked_fill_(~mask, -kInfinity);
  } else if (mask.defined()) {
    check<TypeError>(mask.is_floating_point(), "the mask must be bool or floating, not {}",
                     mask.dtype());
    mask = mask.to(query.dtype());
  }
  if (dropout_p != 0 || (mask.defined() && may_be_differentiated(mask))) {
    const Tensor weights = std::get<0>(attention_weights(query, key, mask, is_causal, factor));
    return matmul(dropout(weights, dropout_p, true), widen(value)).to(query.dtype());
  }

  const auto leading = [](const Tensor& x) { return x.sizes().drop_last(2); };
  const Dims batch = broadcast_sizes(broadcast_sizes(leading(query), leading(key)), leading(value));
  Dims heads = {1, 1};
  if (!batch.empty()) heads = {element_count(IntList(batch).drop_last(1)), batch.back()};
  const auto as_heads = [&](const Tensor& x, IntList matrix) {
    const Dims sizes = join(heads, matrix);
    return x.sizes() == sizes ? x : x.expand(join(batch, matrix)).reshape(sizes);
  };
  if (mask.defined()) mask = as_heads(mask, {query.size(-2), key.size(-2)});
  const Tensor output = std::get<0>(
      _attention_forward(as_heads(query, query.sizes().last(2)), as_heads(key, key.sizes().last(2)),
                         as_heads(value, value.sizes().last(2)), mask, is_causal, factor));
  return batch.size() == 2 ? output : output.reshape(join(batch, output.sizes().last(2)));
}

}  // namespace keyrail

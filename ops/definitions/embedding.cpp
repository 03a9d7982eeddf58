#include "generated/definitions.hpp"

namespace keyrail {

Tensor look_up(const Tensor& weight, const Tensor& indices) {
  check(weight.dim() == 2, "the weight must be a matrix, not of shape {}", weight.sizes());
  return weight.index_select(0, indices.flatten()).view(join(indices.sizes(), weight.size(1)));
}

Tensor compose_embedding_backward(const Tensor& grad_output, const Tensor& indices,
                                  int64_t num_weights, int64_t padding_idx,
                                  bool scale_grad_by_freq) {
  check_floating(grad_output);
  const Tensor rows = indices.flatten();
  const Tensor grads = widen(grad_output).reshape({rows.numel(), grad_output.size(-1)});
  const auto totals = [&](const Tensor& values) {
    return values.new_zeros({num_weights, values.size(1)}).index_add_(0, rows, values);
  };
  Tensor result = totals(grads);
  if (scale_grad_by_freq) result = result / totals(ones_like(rows).unsqueeze(1)).clamp_min(1);
  if (padding_idx >= 0) result[padding_idx].zero_();
  return result.to(grad_output.dtype());
}

}  // namespace keyrail

#include <keyrail/nn/losses.hpp>

namespace keyrail::nn {

Tensor MSELoss::operator()(const Tensor& input, const Tensor& target) const {
  return mse_loss(input, target, reduction);
}

Tensor NLLLoss::operator()(const Tensor& log_probabilities, const Tensor& labels) const {
  return nll_loss(log_probabilities, labels, weight, reduction, ignore_index);
}

Tensor CrossEntropyLoss::operator()(const Tensor& logits, const Tensor& labels) const {
  return cross_entropy_loss(logits, labels, weight, reduction, ignore_index, label_smoothing);
}

Tensor BCEWithLogitsLoss::operator()(const Tensor& logits, const Tensor& target) const {
  return binary_cross_entropy_with_logits(logits, target, weight, pos_weight, reduction);
}

}  // namespace keyrail::nn

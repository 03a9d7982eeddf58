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

Tensor L1Loss::operator()(const Tensor& input, const Tensor& target) const {
  return l1_loss(input, target, reduction);
}

Tensor HuberLoss::operator()(const Tensor& input, const Tensor& target) const {
  return huber_loss(input, target, reduction, delta);
}

Tensor SmoothL1Loss::operator()(const Tensor& input, const Tensor& target) const {
  return smooth_l1_loss(input, target, reduction, beta);
}

Tensor BCELoss::operator()(const Tensor& probabilities, const Tensor& target) const {
  return binary_cross_entropy(probabilities, target, weight, reduction);
}

Tensor SoftMarginLoss::operator()(const Tensor& scores, const Tensor& signs) const {
  return soft_margin_loss(scores, signs, reduction);
}

Tensor MultiMarginLoss::operator()(const Tensor& scores, const Tensor& labels) const {
  return multi_margin_loss(scores, labels, p, margin, weight, reduction);
}

Tensor MultiLabelMarginLoss::operator()(const Tensor& scores, const Tensor& labels) const {
  return multilabel_margin_loss(scores, labels, reduction);
}

Tensor CTCLoss::operator()(const Tensor& log_probabilities, const Tensor& targets,
                           const Tensor& input_lengths, const Tensor& target_lengths) const {
  return ctc_loss(log_probabilities, targets, input_lengths, target_lengths, blank, reduction,
                  zero_infinity);
}

}  // namespace keyrail::nn

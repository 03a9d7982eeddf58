// Losses with their options bound: `CrossEntropyLoss{.label_smoothing = 0.1}(logits, labels)`.
#pragma once

#include <keyrail/ops/ops.hpp>

namespace keyrail::nn {

struct MSELoss {
  int64_t reduction = Reduction::kMean;

  Tensor operator()(const Tensor& input, const Tensor& target) const;
};

struct NLLLoss {
  Tensor weight{};  ///< one per class
  int64_t reduction = Reduction::kMean;
  int64_t ignore_index = -100;

  Tensor operator()(const Tensor& log_probabilities, const Tensor& labels) const;
};

struct CrossEntropyLoss {
  Tensor weight{};  ///< one per class
  int64_t reduction = Reduction::kMean;
  int64_t ignore_index = -100;
  double label_smoothing = 0;

  Tensor operator()(const Tensor& logits, const Tensor& labels) const;
};

struct BCEWithLogitsLoss {
  Tensor weight{};
  Tensor pos_weight{};
  int64_t reduction = Reduction::kMean;

  Tensor operator()(const Tensor& logits, const Tensor& target) const;
};

}  // namespace keyrail::nn

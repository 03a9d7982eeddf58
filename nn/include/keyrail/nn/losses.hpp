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

struct L1Loss {
  int64_t reduction = Reduction::kMean;

  Tensor operator()(const Tensor& input, const Tensor& target) const;
};

struct HuberLoss {
  int64_t reduction = Reduction::kMean;
  double delta = 1;

  Tensor operator()(const Tensor& input, const Tensor& target) const;
};

struct SmoothL1Loss {
  int64_t reduction = Reduction::kMean;
  double beta = 1;

  Tensor operator()(const Tensor& input, const Tensor& target) const;
};

struct BCELoss {
  Tensor weight{};
  int64_t reduction = Reduction::kMean;

  Tensor operator()(const Tensor& probabilities, const Tensor& target) const;
};

struct SoftMarginLoss {
  int64_t reduction = Reduction::kMean;

  Tensor operator()(const Tensor& scores, const Tensor& signs) const;
};

struct MultiMarginLoss {
  int64_t p = 1;
  double margin = 1;
  Tensor weight{};  ///< one per class
  int64_t reduction = Reduction::kMean;

  Tensor operator()(const Tensor& scores, const Tensor& labels) const;
};

struct MultiLabelMarginLoss {
  int64_t reduction = Reduction::kMean;

  Tensor operator()(const Tensor& scores, const Tensor& labels) const;
};

struct CTCLoss {
  int64_t blank = 0;
  int64_t reduction = Reduction::kMean;
  bool zero_infinity = false;

  Tensor operator()(const Tensor& log_probabilities, const Tensor& targets,
                    const Tensor& input_lengths, const Tensor& target_lengths) const;
};

}  // namespace keyrail::nn

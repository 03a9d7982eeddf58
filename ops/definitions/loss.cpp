#include "generated/definitions.hpp"

namespace keyrail {
namespace {

int64_t class_dim(const Tensor& scores) {
  check(scores.dim() >= 1, "the input must have a dimension of classes");
  check_floating(scores);
  return scores.dim() > 1 ? 1 : 0;
}

Tensor weigh_classes(const Tensor& scores, const Tensor& weight) {
  if (!weight.defined()) return scores;
  const int64_t dim = class_dim(scores);
  check_tensor(weight, "weight", scores.size(dim), scores.dtype());
  return scores * lying_along(weight, dim, scores.dim());
}

void check_broadcasts_to(const Tensor& tensor, std::string_view name, IntList sizes) {
  check(broadcast_sizes(tensor.sizes(), sizes) == sizes, "'{}' of shape {} is larger than {}", name,
        tensor.sizes(), sizes);
}

Tensor reduce_weighted(const Tensor& losses, const Tensor& weight, int64_t reduction) {
  if (!weight.defined()) return reduce_loss(losses, reduction);
  check_broadcasts_to(weight, "weight", losses.sizes());
  return reduce_loss(losses * weight, reduction);
}

Tensor loss_for_classes(const Tensor& log_probabilities, const Tensor& target, const Tensor& weight,
                        int64_t reduction, int64_t ignore_index, double smoothing) {
  const int64_t dim = class_dim(log_probabilities);
  Dims sizes = log_probabilities.sizes();
  sizes.erase(dim);
  check_tensor(target, "target", sizes, int64);
  const Tensor targets = target.unsqueeze(dim);
  const Tensor classes = _class_unless_ignored(targets, ignore_index);
  const DType dtype = log_probabilities.dtype();
  const Tensor picked = widen(log_probabilities.gather(dim, classes));
  if (reduction == Reduction::kMean && !weight.defined() && smoothing == 0)
    return std::get<0>(_mean_surprise(picked, targets, ignore_index)).to(dtype);
  const Tensor counts = target != ignore_index;
  Tensor terms = picked.squeeze(dim);
  Tensor shares = counts;
  if (weight.defined()) {
    check_tensor(weight, "weight", log_probabilities.size(dim), dtype);
    shares = where(counts, weight.index_select(0, classes.flatten()).view(sizes), 0);
    terms = terms * shares;
  }
  if (smoothing > 0) {
    terms = (terms * (1 - smoothing))
                .add(widen(weigh_classes(log_probabilities, weight)).mean(dim), smoothing);
  }
  const Tensor losses = where(counts, -terms, 0);
  if (reduction != Reduction::kMean) return reduce_loss(losses, reduction).to(dtype);
  return (losses.sum() / shares.sum(losses.dtype())).to(dtype);
}

}  // namespace

Tensor reduce_loss(const Tensor& losses, int64_t reduction) {
  check(reduction >= Reduction::kNone && reduction <= Reduction::kSum, "{} is no Reduction",
        reduction);
  check_floating(losses);
  if (reduction == Reduction::kNone) return losses;
  return reduction == Reduction::kMean ? losses.mean() : losses.sum();
}

Tensor compose_binary_cross_entropy(const Tensor& self, const Tensor& target, const Tensor& weight,
                                    int64_t reduction) {
  check_tensor(target, "target", self.sizes(), self.dtype());
  return reduce_weighted(_probability_error(widen(self), target), weight, reduction)
      .to(self.dtype());
}

Tensor compose_binary_cross_entropy_with_logits(const Tensor& self, const Tensor& target,
                                                const Tensor& weight, const Tensor& pos_weight,
                                                int64_t reduction) {
  check_floating(self);
  check_shape(target, "target", self.sizes());
  const Tensor positive = pos_weight.defined() ? pos_weight : ones({}, self.dtype(), self.device());
  check_broadcasts_to(positive, "pos_weight", self.sizes());
  return reduce_weighted(_logit_error(widen(self), target, positive), weight, reduction)
      .to(self.dtype());
}

Tensor compose_nll_loss(const Tensor& self, const Tensor& target, const Tensor& weight,
                        int64_t reduction, int64_t ignore_index) {
  const bool is_single = self.dim() == 1 && target.sizes() == IntList{1};
  const Tensor classes = target.dtype() == uint8 ? target.to(int64) : target;
  return loss_for_classes(self, is_single ? classes.squeeze(0) : classes, weight, reduction,
                          ignore_index, 0);
}

Tensor compose_cross_entropy_loss(const Tensor& self, const Tensor& target, const Tensor& weight,
                                  int64_t reduction, int64_t ignore_index, double label_smoothing) {
  check(label_smoothing >= 0 && label_smoothing <= 1, "the label smoothing {} is outside [0, 1]",
        label_smoothing);
  const int64_t dim = class_dim(self);
  const Tensor log_probabilities = self.log_softmax(dim);
  if (!target.is_floating_point()) {
    return loss_for_classes(log_probabilities, target, weight, reduction, ignore_index,
                            label_smoothing);
  }
  check_shape(target, "target", self.sizes());
  const Tensor smoothed =
      widen(target) * (1 - label_smoothing) + label_smoothing / static_cast<double>(self.size(dim));
  return reduce_loss(-(weigh_classes(log_probabilities, weight) * smoothed).sum(dim), reduction)
      .to(self.dtype());
}

}  // namespace keyrail

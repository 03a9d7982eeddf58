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
  return scores * weight.view(join(weight.sizes(), Dims(scores.dim() - 1 - dim, 1)));
}

Tensor loss_for_classes(const Tensor& log_probabilities, const Tensor& target, const Tensor& weight,
                        int64_t reduction, int64_t ignore_index, double smoothing) {
  const int64_t dim = class_dim(log_probabilities);
  Dims sizes = log_probabilities.sizes();
  sizes.erase(dim);
  check_tensor(target, "target", sizes, int64);
  const Tensor counts = target != ignore_index;
  const Tensor classes = where(counts, target, 0);
  const Tensor weighted = weigh_classes(log_probabilities, weight);
  Tensor terms = widen(weighted.gather(dim, classes.unsqueeze(dim)).squeeze(dim));
  if (smoothing > 0) terms = (terms * (1 - smoothing)).add(widen(weighted).mean(dim), smoothing);
  const Tensor losses = where(counts, -terms, 0);
  if (reduction != Reduction::kMean) return reduce_loss(losses, reduction).to(weighted.dtype());
  const Tensor shares =
      weight.defined() ? where(counts, weight.index_select(0, classes.flatten()).view(sizes), 0)
                       : counts;
  return (losses.sum() / shares.sum(losses.dtype())).to(weighted.dtype());
}

}  // namespace

Tensor reduce_loss(const Tensor& losses, int64_t reduction) {
  check(reduction >= Reduction::kNone && reduction <= Reduction::kSum, "{} is no Reduction",
        reduction);
  check_floating(losses);
  if (reduction == Reduction::kNone) return losses;
  return reduction == Reduction::kMean ? losses.mean() : losses.sum();
}

Tensor compose_binary_cross_entropy_with_logits(const Tensor& self, const Tensor& target,
                                                const Tensor& weight, const Tensor& pos_weight,
                                                int64_t reduction) {
  check_shape(target, "target", self.sizes());
  const Tensor x = widen(self);
  Tensor positive = widen(target) * x.log_sigmoid();
  if (pos_weight.defined()) positive = positive * pos_weight;
  const Tensor losses = (widen(target) - 1) * (-x).log_sigmoid() - positive;
  return reduce_loss(weight.defined() ? losses * weight : losses, reduction).to(self.dtype());
}

Tensor compose_nll_loss(const Tensor& self, const Tensor& target, const Tensor& weight,
                        int64_t reduction, int64_t ignore_index) {
  return loss_for_classes(self, target, weight, reduction, ignore_index, 0);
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

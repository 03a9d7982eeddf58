// Losses that want the scores of the right classes to exceed the others by a margin.
#include <keyrail/ops/formula_terms.hpp>

#include "generated/definitions.hpp"

namespace keyrail {
namespace {

/// [batch, classes], of scores that may lack either dimension.
Tensor as_score_rows(const Tensor& self) {
  check_floating(self);
  check(self.dim() <= 2 && (self.dim() == 0 || self.size(-1) > 0),
        "takes a vector or a matrix with at least one class, not the shape {}", self.sizes());
  return widen(self.dim() == 2 ? self : self.view({1, self.numel()}));
}

Tensor reduce_rows(const Tensor& totals, const Tensor& rows, int64_t reduction,
                   const Tensor& self) {
  return reduce_loss(totals / rows.size(1), reduction).to(self.dtype());
}

}  // namespace

Tensor compose_multi_margin_loss(const Tensor& self, const Tensor& target, Scalar p, Scalar margin,
                                 const Tensor& weight, int64_t reduction) {
  const auto power = p.to<double>();
  check(power == 1 || power == 2, "'p' must be 1 or 2, not {}", power);
  const Tensor rows = as_score_rows(self);
  const int64_t classes = rows.size(1);
  check_tensor(target, "target", self.dim() < 2 && target.dim() == 0 ? Dims() : Dims{rows.size(0)},
               int64);
  check_tensor(weight, "weight", classes, self.dtype());
  const Tensor labels = _checked_labels(target.view({rows.size(0), 1}), 0, classes);
  Tensor totals = _excess(rows, rows.gather(1, labels) - margin,
                          arange(classes, int32, self.device()), labels.to(int32), power == 2)
                      .sum(1);
  if (weight.defined()) totals = totals * weight.gather(0, labels.squeeze(1));
  return reduce_rows(totals.view(target.sizes()), rows, reduction, self);
}

void shape_of_label_hinges(Lowering& lowering, const Place& self, const Place& labels) {
  check_floating(self);
  check(self.dim() == 2, "takes a matrix, not the shape {}", self.sizes());
  check_tensor(labels, "labels", self.sizes(), int64);
  lowering.add_output({self.size(0)}, self.dtype());
  lowering.add_output(self.sizes(), self.dtype());
}

Pair compose_label_hinges(const Tensor& self, const Tensor& labels) {
  const Tensor is_listed = (labels < 0).cumsum(1) == 0;  // a row's labels end at the first -1
  const Tensor places = where(is_listed, labels, 0);
  const Tensor is_label = zeros_like(labels).scatter_add_(1, places, is_listed.to(int64)) > 0;
  const Tensor others = where(is_label, -kInfinity, self).unsqueeze(1);
  const Tensor bars = where(is_listed, self.gather(1, places) - 1, kInfinity).unsqueeze(2);
  const auto [by_label, passed_by] = _hinge_sums(others, bars, 2);
  const Tensor passes = std::get<1>(_hinge_sums(others, bars, 1));
  return {by_label.sum(1), passes.scatter_add(1, places, -passed_by)};
}

Tensor compose_multilabel_margin_loss(const Tensor& self, const Tensor& target, int64_t reduction) {
  const Tensor rows = as_score_rows(self);
  const bool is_lone = self.dim() < 2 && target.dim() < 2 && target.numel() == self.numel();
  check_tensor(target, "target", is_lone ? target.sizes() : self.sizes(), int64);
  const Tensor labels = _checked_labels(target.view(rows.sizes()), -1, rows.size(1));
  const Tensor totals = std::get<0>(_label_hinges(rows, labels));
  return reduce_rows(self.dim() == 2 ? totals : totals.squeeze(0), rows, reduction, self);
}

}  // namespace keyrail

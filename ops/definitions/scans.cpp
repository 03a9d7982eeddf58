#include <numbers>

#include "generated/definitions.hpp"

namespace keyrail {

void shape_of_running_extreme(Lowering& lowering, const Place& self, int64_t dim) {
  wrap_dim(dim, self.dim());
  lowering.add_output(self.sizes(), self.dtype());
  lowering.add_output(self.sizes(), int64);
}

// Each position is the latest at which an element was the extreme so far.
Pair running_extreme(const Tensor& self, int64_t dim, bool largest) {
  const Tensor values = _running_extreme(self, dim, largest);
  if (self.dim() == 0) return {values, self.new_zeros({}, int64)};
  const Tensor positions =
      lying_along(arange(self.size(dim), int64, self.device()), self.existing_dim(dim), self.dim());
  return {values, _running_extreme(where(_is_same(self, values), positions, 0), dim, true)};
}

void shape_of_recurrence(Lowering& lowering, const Place& terms, const Place& links, int64_t dim,
                         bool /*reverse*/) {
  check_inexact(terms);
  Dims sizes = terms.sizes();
  check(dim >= 0 && dim < terms.dim() && sizes[dim] > 1,
        "the shape {} has no neighbours along dimension {}", sizes, dim);
  --sizes[dim];
  check_tensor(links, "links", sizes, terms.dtype());
  lowering.add_output(terms.sizes(), terms.dtype());
}

// Each step doubles how far the totals and the links reach.
Tensor compose_recurrence(const Tensor& terms, const Tensor& links, int64_t dim, bool reverse) {
  const int64_t size = terms.size(dim);
  Tensor totals = _contiguous_copy(widen(terms));
  Tensor factors = widen(links);
  for (int64_t reach = 1;; reach *= 2) {
    const int64_t count = size - reach;
    const Tensor carried = factors * totals.narrow(dim, reverse ? reach : 0, count);
    totals.narrow(dim, reverse ? 0 : reach, count).add_(carried);
    if (count <= reach) return totals.to(terms.dtype());
    factors = factors.narrow(dim, 0, count - reach) * factors.narrow(dim, reach, count - reach);
  }
}

// The sums are kept relative to the largest element so far, so that they neither overflow nor
// underflow.
Tensor compose_logcumsumexp(const Tensor& self, int64_t dim) {
  check_inexact(self);
  dim = wrap_dim(dim, self.dim());
  if (self.dim() == 0 || self.size(dim) <= 1) return self.clone();
  const Tensor x = widen(self);
  const Tensor peak = _running_extreme(x.real(), dim, true).to(x.dtype());
  const int64_t count = x.size(dim) - 1;
  const Tensor links = _relative_exp(peak.narrow(dim, 0, count), peak.narrow(dim, 1, count));
  return _recurrence(_relative_exp(x, peak), links, dim, false).log().add_(peak).to(self.dtype());
}

// The branch is that of adding one term at a time with `logaddexp`: near a term that outweighs all
// before it, and otherwise near the last total.
Tensor complex_logcumsumexp(const Tensor& self, int64_t dim) {
  constexpr double kTurn = 2 * std::numbers::pi;
  Tensor totals = compose_logcumsumexp(self, dim);
  if (self.dim() == 0 || self.size(dim) <= 1) return totals;
  const Tensor terms = self.detach();
  const Tensor angles = totals.detach().imag();
  const Tensor before = totals.detach().roll(1, dim);
  const Tensor leads = terms.real() >= before.real();
  leads.select(dim, 0).fill_(true);
  const Tensor leader = std::get<1>(leads.to(int32).cummax(dim));
  const Tensor wraps = ((before.imag() - angles) / kTurn).round().cumsum(dim);
  const Tensor start = ((terms.imag() - angles) / kTurn).round() - wraps;
  return totals + _times_i((start.gather(dim, leader) + wraps) * kTurn);
}

}  // namespace keyrail

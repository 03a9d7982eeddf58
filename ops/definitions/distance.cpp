#include "generated/definitions.hpp"

namespace keyrail {
namespace {

enum ComputeMode : int64_t { kProductIfLarge, kProduct, kDifferences };

/// With more rows than this, a matrix product is worth its larger error near 0.
constexpr int64_t kFewRows = 25;

void check_power(double p) { check(p >= 0, "'p' is {}, but must not be negative", p); }

/// |a - b|^2 is the inner product of (-2a, |a|^2, 1) and (b, 1, |b|^2).
Tensor distances_by_product(const Tensor& a, const Tensor& b) {
  const Tensor squares_a = a.square().sum(-1, true);
  const Tensor squares_b = b.square().sum(-1, true);
  return _root_of_square(matmul(cat({a * -2, squares_a, ones_like(squares_a)}, -1),
                                cat({b, ones_like(squares_b), squares_b}, -1).transpose(-1, -2)));
}

int64_t pair_count(const TensorHandle& points) {
  check(points.dim() == 2, "takes a matrix, not the shape {}", points.sizes());
  check_floating(points);
  return element_count({points.size(0), std::max<int64_t>(points.size(0) - 1, 0)}) / 2;
}

Tensor pair_numbers(const Tensor& points) {
  const Tensor rows = arange(points.size(0), int64, points.device());
  return _pair_number(rows.unsqueeze(1), rows, points.size(0)).flatten();
}

}  // namespace

Tensor compose_cdist(const Tensor& x1, const Tensor& x2, double p,
                     std::optional<int64_t> compute_mode) {
  check(x1.dim() >= 2 && x2.dim() >= 2 && x1.size(-1) == x2.size(-1),
        "takes rows of one length, not the shapes {} and {}", x1.sizes(), x2.sizes());
  check_floating(x1);
  check_same_dtype(x1, x2);
  check_power(p);
  const int64_t mode = compute_mode.value_or(kProductIfLarge);
  check(mode >= kProductIfLarge && mode <= kDifferences, "the compute mode {} is not 0, 1 or 2",
        mode);
  const bool is_large = x1.size(-2) > kFewRows || x2.size(-2) > kFewRows;
  if (p == 2 && (mode == kProduct || (mode == kProductIfLarge && is_large)))
    return distances_by_product(widen(x1), widen(x2)).to(x1.dtype());
  return _distance(widen(x1).contiguous().unsqueeze(-2), widen(x2).contiguous().unsqueeze(-3), p)
      .squeeze(-1)
      .to(x1.dtype());
}

void shape_of_pairwise_distance(Lowering& lowering, const Place& self, double p) {
  check_power(p);
  lowering.add_output(pair_count(self), self.dtype());
}

void shape_of_pairwise_distance_backward(Lowering& lowering, const Place& grad_output,
                                         const Place& self, const Place& distances, double p) {
  check_power(p);
  check_tensor(grad_output, "grad_output", pair_count(self), self.dtype());
  check_tensor(distances, "distances", pair_count(self), self.dtype());
  lowering.add_output(self.sizes(), self.dtype());
}

Tensor compose_pairwise_distance(const Tensor& self, double p) {
  const int64_t pairs = pair_count(self);
  return empty(pairs + 1, self.dtype(), self.device())
      .scatter_(0, pair_numbers(self), _distance(self.unsqueeze(1), self, p).flatten())
      .narrow(0, 0, pairs);
}

Tensor compose_pairwise_distance_backward(const Tensor& grad_output, const Tensor& self,
                                          const Tensor& distances, double p) {
  const Tensor numbers = pair_numbers(self);
  const auto as_square = [&](const Tensor& values) {
    return constant_pad_nd(values, {0, 1}).gather(0, numbers).view({self.size(0), self.size(0), 1});
  };
  return _distance_pull(self.unsqueeze(1), self, as_square(distances), as_square(grad_output), p,
                        -2)
      .squeeze(1);
}

}  // namespace keyrail

#include <keyrail/ops/formula_terms.hpp>

#include "generated/definitions.hpp"

namespace keyrail {
namespace {

/// The shape of one choice from each line along `dim`.
Dims one_per_line(const TensorHandle& self, int64_t dim) {
  dim = wrap_dim(dim, self.dim());
  Dims sizes = self.sizes();
  if (sizes.empty()) return sizes;
  check<IndexError>(sizes[dim] > 0, "the shape {} has nothing to choose from", self.sizes());
  sizes[dim] = 1;
  return sizes;
}

Pair pick_rank(const Tensor& self, int64_t dim, const Tensor& ranks, bool keepdim) {
  return pick(self, dim, _position_of_rank(self, ranks, wrap_dim(dim, self.dim())), keepdim);
}

}  // namespace

void shape_of_position_of_rank(Lowering& lowering, const Place& self, const Place& ranks,
                               int64_t dim) {
  check(dim >= 0, "'dim' must count from the front");
  check_tensor(ranks, "ranks", one_per_line(self, dim), int64);
  lowering.add_output(ranks.sizes(), int64);
}

Pair compose_kthvalue(const Tensor& self, int64_t k, int64_t dim, bool keepdim) {
  const Dims sizes = one_per_line(self, dim);
  const int64_t count = self.dim() > 0 ? self.size(dim) : 1;
  check(k >= 1 && k <= count, "'k' must be from 1 to {}, not {}", count, k);
  return pick_rank(self, dim, full(sizes, k - 1, int64, self.device()), keepdim);
}

Pair median_along(const Tensor& self, int64_t dim, bool keepdim, bool skips_nan) {
  return pick_rank(self, dim, _median_rank(self, dim, true, skips_nan), keepdim);
}

Tensor median_of_all(const Tensor& self, bool skips_nan) {
  if (self.numel() > 0) return std::get<0>(median_along(self.flatten(), 0, false, skips_nan));
  check<IndexError>(self.is_floating_point(), "the shape {} has nothing to choose from",
                    self.sizes());
  return full({}, kNotANumber, self.dtype(), self.device());
}

// In a sorted line, the first element that lies farthest from the start of its run.
Pair compose_mode(const Tensor& self, int64_t dim, bool keepdim) {
  const Dims sizes = one_per_line(self, dim);
  if (self.dim() == 0) return pick(self, dim, self.new_zeros(sizes, int64), keepdim);
  const auto [sorted, order] = self.detach().transpose(dim, -1).sort();
  const int64_t count = sorted.size(-1);
  const Tensor ranks = arange(count, count <= INT32_MAX ? int32 : int64, self.device());
  const Tensor starts = _running_extreme(where(_run_starts(sorted), ranks, 0), -1, true);
  return pick(self, dim, order.gather(-1, (ranks - starts).argmax(-1, true)).transpose(dim, -1),
              keepdim);
}

}  // namespace keyrail

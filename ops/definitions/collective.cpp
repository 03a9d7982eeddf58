#include <keyrail/ops/world.hpp>
#include <keyrail/plugins/settings.hpp>

#include "generated/definitions.hpp"

namespace keyrail {
namespace {

using distributed::world_size;

/// Sends `self` as real numbers of the dtype `carried`, and receives a tensor of shape `sizes`.
Tensor exchange(const Tensor& self, std::string_view kind, IntList sizes, DType carried,
                int64_t root = 0) {
  if (world_size() == 1) return self.clone().reshape(sizes);
  const std::string description = fmt::format("{} of {}{}{}", kind, self.dtype(), self.sizes(),
                                              root > 0 ? fmt::format(" from rank {}", root) : "");
  const Device cpu = cpu_device();
  if (self.numel() == 0) {  // the others must still hear of it
    _exchange(zeros({1}, int64, cpu), "sum", description, 1, 0);
    return self.new_zeros(sizes);
  }
  const Tensor parts = self.is_complex() ? self.view_as_real() : self;
  const int64_t count = element_count(sizes) * (self.is_complex() ? 2 : 1);
  const Tensor received =
      _exchange(parts.to(cpu, carried).contiguous().view(-1), kind, description, count, root);
  return (self.is_complex() ? received.view(join(sizes, 2)).view_as_complex()
                            : received.view(sizes))
      .to(self.device(), self.dtype());
}

Dims share_of(IntList sizes) {
  check(!sizes.empty() && sizes[0] % world_size() == 0,
        "{} ranks cannot share the rows of the shape {}", world_size(), sizes);
  return join({sizes[0] / world_size()}, sizes.drop_first(1));
}

Tensor reduced(const Tensor& self, std::string_view reduce, Tensor (*sum)(const Tensor&)) {
  if (reduce == "sum") return sum(self);
  check(reduce == "mean", "'reduce' must be 'sum', 'mean', 'min' or 'max', not '{}'", reduce);
  check_inexact(self);
  return (sum(widen(self)) / world_size()).to(self.dtype());
}

bool is_extreme(std::string_view reduce) { return reduce == "min" || reduce == "max"; }

}  // namespace

Tensor sum_over_ranks(const Tensor& self, bool scatters) {
  const DType carried = std::max(widened(real_dtype(self.dtype())), int32);
  if (!scatters) return exchange(self, "sum", self.sizes(), carried);
  return exchange(self, "scattered sum", share_of(self.sizes()), carried);
}

Tensor compose_all_reduce(const Tensor& self, std::string_view reduce) {
  if (!is_extreme(reduce)) return reduced(self, reduce, _all_sum);
  // MPI's own minimum and maximum may drop a NaN.
  const Tensor all = self.unsqueeze(0).all_gather();
  return reduce == "min" ? all.amin(0) : all.amax(0);
}

Tensor compose_reduce_scatter(const Tensor& self, std::string_view reduce) {
  if (!is_extreme(reduce)) return reduced(self, reduce, _scatter_sum);
  const int64_t rows = share_of(self.sizes())[0];
  return self.all_reduce(reduce).narrow(0, distributed::rank() * rows, rows).clone();
}

Tensor compose_all_gather(const Tensor& self) {
  Dims sizes = self.dim() > 0 ? Dims(self.sizes()) : Dims{1};
  sizes[0] *= world_size();
  return exchange(self, "gather", sizes, real_dtype(self.dtype()));
}

Tensor compose_broadcast(const Tensor& self, int64_t root) {
  check<IndexError>(root >= 0 && root < world_size(), "there is no rank {} among {}", root,
                    world_size());
  return exchange(self, "broadcast", self.sizes(), real_dtype(self.dtype()), root);
}

}  // namespace keyrail

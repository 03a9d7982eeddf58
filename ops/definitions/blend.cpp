#include "definitions/blend.hpp"

#include <algorithm>

namespace keyrail {
namespace {

// The decomposition holds all its terms in memory, so beyond both of these it takes them in halves.
constexpr int64_t kTapsAtOnce = 4;
constexpr int64_t kTermsAtOnce = 1 << 22;

/// Returns the shape of the tables.
IntList check_tables(const TensorHandle& self, int64_t dim, const TensorHandle& sources,
                     const TensorHandle& targets, int64_t size) {
  check(dim >= 0 && dim < self.dim(), "the shape {} has no dimension {}", self.sizes(), dim);
  check<TypeError>(self.dtype() != bool_, "does not take bool");
  check(sources.defined() || targets.defined(), "needs sources or targets");
  const IntList sizes = (sources.defined() ? sources : targets).sizes();
  check(sizes.size() == 3 && (sizes[0] == 1 || (dim > 0 && sizes[0] == self.size(0))) &&
            (sources.defined() || sizes[2] == self.size(dim)) &&
            (targets.defined() || sizes[2] == size),
        "tables of shape {} do not lead from the shape {} to the size {}", sizes, self.sizes(),
        size);
  check_tensor(sources, "sources", sizes, int64);
  check_tensor(targets, "targets", sizes, int64);
  return sizes;
}

Dims resized(IntList sizes, int64_t dim, int64_t size) {
  Dims result = sizes;
  result[dim] = size;
  return result;
}

/// The entries of the tables, with their taps and places as two dimensions in the place of `dim`.
class Entries {
 public:
  Entries(const Tensor& self, int64_t dim, const Tensor& sources, const Tensor& targets,
          int64_t size)
      : dim_(dim), table_((sources.defined() ? sources : targets).sizes()), sizes_(self.dim(), 1) {
    sizes_[0] = table_[0];
    sizes_ = split(sizes_);
    for (const auto& [table, end] :
         {std::pair(sources, self.size(dim)), std::pair(targets, size)}) {
      if (!table.defined()) continue;
      const Tensor is_inside = spread((table >= 0) & (table < end));
      counts_ = counts_.defined() ? counts_ & is_inside : is_inside;
    }
  }

  Tensor spread(const Tensor& table) const { return table.reshape(sizes_); }
  Tensor without_skipped(const Tensor& terms) const { return where(counts_, terms, 0); }

  /// A table as an index for gathering from `x` or scattering to it.
  Tensor index_into(const Tensor& x, const Tensor& table) const {
    return spread(table.clamp(0, x.size(dim_) - 1))
        .flatten(dim_, dim_ + 1)
        .expand(resized(x.sizes(), dim_, table_[1] * table_[2]));
  }

  Tensor slices_of(const Tensor& x, const Tensor& table) const {
    return widen(table.defined() ? x.gather(dim_, index_into(x, table)).view(split(x.sizes()))
                                 : x.unsqueeze(dim_));
  }

  Tensor sum_to_table(const Tensor& terms) const {
    return terms.sum_to_size(sizes_).reshape(table_);
  }

 private:
  Dims split(IntList sizes) const {
    Dims result = resized(sizes, dim_, table_[2]);
    result.insert(dim_, table_[1]);
    return result;
  }

  int64_t dim_;
  IntList table_;
  Dims sizes_;
  Tensor counts_;
};

/// The last dimension costs the most, so its turn comes while the tensor is smallest.
Dims cheapest_order(IntList from, IntList to) {
  Dims order;
  for (int64_t d = 0; d < std::ssize(from); ++d) order.push_back(d);
  if (element_count(to) > element_count(from)) std::reverse(order.begin(), order.end());
  return order;
}

Dims output_sizes(Span<Taps> axes) {
  Dims sizes;
  for (const Taps& taps : axes) sizes.push_back(taps.output_size());
  return sizes;
}

}  // namespace

void shape_of_blend(Lowering& lowering, const Place& self, int64_t dim, const Place& sources,
                    const Place& targets, const Place& weights, int64_t size) {
  check_tensor(weights, "weights", check_tables(self, dim, sources, targets, size), self.dtype());
  const Dims sizes = resized(self.sizes(), dim, size);
  element_count(sizes);
  lowering.add_output(sizes, strides_like(self.impl(), sizes), self.dtype());
}

void shape_of_blend_products(Lowering& lowering, const Place& self, const Place& other, int64_t dim,
                             const Place& sources, const Place& targets) {
  const IntList table = check_tables(self, dim, sources, targets, other.size(dim));
  check_tensor(other, "other", resized(self.sizes(), dim, other.size(dim)), self.dtype());
  lowering.add_output(table, self.dtype());
}

Tensor compose_blend(const Tensor& self, int64_t dim, const Tensor& sources, const Tensor& targets,
                     const Tensor& weights, int64_t size) {
  const Dims sizes = resized(self.sizes(), dim, size);
  if (self.numel() == 0) return self.new_zeros(sizes);
  const IntList table = (sources.defined() ? sources : targets).sizes();
  if (table[1] > kTapsAtOnce &&
      self.numel() / self.size(dim) * table[1] * table[2] > kTermsAtOnce) {
    const auto half = [&](int64_t begin, int64_t end) {
      const auto part = [&](const Tensor& x) { return x.defined() ? x.slice(1, begin, end) : x; };
      return compose_blend(self, dim, part(sources), part(targets), part(weights), size);
    };
    return half(0, table[1] / 2).add_(half(table[1] / 2, table[1]));
  }
  const Entries entries(self, dim, sources, targets, size);
  Tensor terms = entries.slices_of(self, sources);
  terms = entries.without_skipped(weights.defined() ? terms * entries.spread(weights) : terms);
  if (!targets.defined()) return terms.sum(dim, false, terms.dtype()).to(self.dtype());
  const Tensor totals = terms.new_zeros(sizes);
  totals.scatter_add_(dim, entries.index_into(totals, targets), terms.flatten(dim, dim + 1));
  return totals.to(self.dtype());
}

Tensor compose_blend_products(const Tensor& self, const Tensor& other, int64_t dim,
                              const Tensor& sources, const Tensor& targets) {
  if (self.numel() == 0 || other.numel() == 0)
    return self.new_zeros((sources.defined() ? sources : targets).sizes());
  const Entries entries(self, dim, sources, targets, other.size(dim));
  const Tensor terms = entries.slices_of(self, sources) * entries.slices_of(other, targets);
  return entries.sum_to_table(entries.without_skipped(terms)).to(self.dtype());
}

Tensor resample(Tensor x, Span<Taps> axes) {
  const int64_t first = x.dim() - std::ssize(axes);
  for (const int64_t d : cheapest_order(x.sizes().last(axes.size()), output_sizes(axes)))
    x = _blend(x, first + d, axes[d].positions, {}, axes[d].weights, axes[d].output_size());
  return x;
}

Tensor resample_gradient(Tensor grad, Span<Taps> axes, IntList sizes) {
  check_shape(grad, "grad_output", join(sizes.drop_last(axes.size()), output_sizes(axes)));
  const int64_t first = grad.dim() - std::ssize(axes);
  for (const int64_t d : cheapest_order(output_sizes(axes), sizes.last(axes.size())))
    grad = _blend(grad, first + d, {}, axes[d].positions, axes[d].weights, sizes[first + d]);
  return grad;
}

}  // namespace keyrail

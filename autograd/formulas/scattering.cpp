#include "formulas/formulas.hpp"

namespace keyrail::autograd {
namespace {

using Pair = std::tuple<Tensor, Tensor>;

/// The elements that tie for a place's extreme share its gradient.
Pair extreme_gradients(const Tensor& grad, const Tensor& self, int64_t dim, const Tensor& index,
                       const Tensor& used, const Tensor& result) {
  const Tensor self_wins = self == result;
  const Tensor src_wins = used == result.detach().gather(dim, index);
  const Tensor winners = self_wins.to(int32).scatter_add_(dim, index, src_wins.to(int32));
  const Tensor share = grad / winners.clamp_min_(1);
  return {where(self_wins, share, 0), where(src_wins, share.gather(dim, index), 0)};
}

/// Zeros are kept out of the product that is divided. They are counted and summed instead: the sum
/// of a lone zero is that zero, which second derivatives need.
Pair product_gradients(const Tensor& grad, const Tensor& self, int64_t dim, const Tensor& index,
                       const Tensor& used) {
  struct Factors {
    Tensor nonzero, zero_count, zero_sum;
  };
  const auto factors_of = [](const Tensor& x) {
    const Tensor is_zero = x == 0;
    return Factors{where(is_zero, 1, x), is_zero.to(int32), where(is_zero, x, 0)};
  };
  const auto others = [](const Factors& all, const Factors& own) {
    const Tensor count = all.zero_count - own.zero_count;
    return all.nonzero / own.nonzero *
           where(count == 0, 1, where(count == 1, all.zero_sum - own.zero_sum, 0));
  };
  const Factors first = factors_of(self);
  const Factors rest = factors_of(used);
  const Factors all{grad * first.nonzero.scatter_reduce(dim, index, rest.nonzero, "prod"),
                    first.zero_count.scatter_add(dim, index, rest.zero_count),
                    first.zero_sum.scatter_add(dim, index, rest.zero_sum)};
  return {others(all, first),
          others({all.nonzero.gather(dim, index), all.zero_count.gather(dim, index),
                  all.zero_sum.gather(dim, index)},
                 rest)};
}

/// The corner of a scatter's source that the index covers.
Tensor covered_part(const Tensor& src, const Tensor& index) {
  if (src.numel() == index.numel()) return src.view(index.sizes());
  Tensor part = src;
  for (int64_t d = 0; d < src.dim(); ++d)
    part = part.narrow(d, 0, index.dim() > 0 ? index.size(d) : 1);
  return part.view(index.sizes());
}

Tensor with_uncovered_zeros(const Tensor& covered, IntList sizes) {
  if (covered.numel() == element_count(sizes)) return covered.view(sizes);
  return embed(covered, sizes, [&](const Tensor& whole) { return covered_part(whole, covered); });
}

}  // namespace

Tensor scatter_source_gradient(const Tensor& grad, int64_t dim, const Tensor& index,
                               IntList sizes) {
  if (index.numel() == 0) return grad.new_zeros(sizes);
  return with_uncovered_zeros(grad.gather(dim, index), sizes);
}

Pair scatter_combine_gradients(const Tensor& grad, const Tensor& self, int64_t dim,
                               const Tensor& index, const Tensor& src, std::string_view reduce,
                               const Tensor& result) {
  if (index.numel() == 0) return {grad, zeros_like(src)};
  const Tensor used = covered_part(src, index);
  const auto [for_self, for_used] = reduce == "prod"
                                        ? product_gradients(grad, self, dim, index, used)
                                        : extreme_gradients(grad, self, dim, index, used, result);
  return {for_self, with_uncovered_zeros(for_used, src.sizes())};
}

}  // namespace keyrail::autograd

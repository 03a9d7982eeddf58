#include <keyrail/nn/pooling.hpp>

#include "support.hpp"

namespace keyrail::nn {
namespace {

void check_rank(std::string_view layer, int rank, const Tensor& x) {
  check(x.dim() == rank + 1 || x.dim() == rank + 2,
        "{}{}d: expected {} or {} dimensions, got the shape {}", layer, rank, rank + 1, rank + 2,
        x.sizes());
}

}  // namespace

template <int Rank>
std::tuple<Tensor, Tensor> MaxPool<Rank>::with_indices(const Tensor& x) const {
  return of_rank<Rank>(max_pool1d_with_indices, max_pool2d_with_indices, max_pool3d_with_indices)(
      x, kernel, options.stride.value_or(kernel), options.padding, options.dilation,
      options.ceil_mode);
}

template <int Rank>
std::tuple<Tensor, Tensor> AdaptiveMaxPool<Rank>::with_indices(const Tensor& x) const {
  return of_rank<Rank>(adaptive_max_pool1d, adaptive_max_pool2d, adaptive_max_pool3d)(x,
                                                                                      output_size);
}

template <int Rank>
FractionalMaxPool<Rank>::FractionalMaxPool(Extent<Rank> kernel,
                                           FractionalMaxPoolOptions<Rank> options)
    : kernel(kernel), options(options) {
  check(options.output_size ? !options.output_ratio
                            : options.output_ratio > 0 && options.output_ratio < 1,
        "FractionalMaxPool{}d: needs either an output size or a ratio between 0 and 1", Rank);
}

template <int Rank>
std::tuple<Tensor, Tensor> FractionalMaxPool<Rank>::with_indices(const Tensor& x) const {
  check_rank("FractionalMaxPool", Rank, x);
  Dims sizes;
  for (int d = 0; d < Rank; ++d) {
    const double scaled = static_cast<double>(x.size(d - Rank)) * options.output_ratio.value_or(0);
    sizes.push_back(options.output_size ? (*options.output_size)[d] : static_cast<int64_t>(scaled));
  }
  const int64_t batch = x.dim() == Rank + 2 ? x.size(0) : 1;
  return of_rank<Rank>(nullptr, fractional_max_pool2d, fractional_max_pool3d)(
      x, kernel, sizes, rand({batch, x.size(-Rank - 1), Rank}, x.dtype(), x.device()));
}

template <int Rank>
Tensor MaxUnpool<Rank>::operator()(const Tensor& x, const Tensor& indices,
                                   IntList output_size) const {
  check_rank("MaxUnpool", Rank, x);
  check(output_size.empty() || output_size.size() >= Rank,
        "MaxUnpool{}d: the output size {} has too few numbers", Rank, output_size);
  const Extent<Rank> stride = options.stride.value_or(kernel);
  Dims sizes;
  for (int d = 0; d < Rank; ++d) {
    const int64_t snug = (x.size(d - Rank) - 1) * stride[d] + kernel[d] - 2 * options.padding[d];
    sizes.push_back(output_size.empty() ? snug : output_size.last(Rank)[d]);
    check(std::abs(sizes[d] - snug) < stride[d],
          "MaxUnpool{}d: the size {} does not pool to the shape {}", Rank, output_size, x.sizes());
  }
  if constexpr (Rank == 1)
    return max_unpool2d(x.unsqueeze(-2), indices.unsqueeze(-2), {1, sizes[0]}).squeeze(-2);
  return Rank == 2 ? max_unpool2d(x, indices, sizes)
                   : max_unpool3d(x, indices, sizes, stride, options.padding);
}

template <int Rank>
Tensor AvgPool<Rank>::forward(const Tensor& x) const {
  const auto pool = [&](auto... no_divisor) {
    return of_rank<Rank>(avg_pool1d, avg_pool2d, avg_pool3d)(
        x, kernel, options.stride.value_or(kernel), options.padding, options.ceil_mode,
        options.count_include_pad, no_divisor...);
  };
  if constexpr (Rank == 1) {
    return pool();
  } else {
    return pool(std::nullopt);
  }
}

template <int Rank>
Tensor AdaptiveAvgPool<Rank>::forward(const Tensor& x) const {
  return of_rank<Rank>(adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d)(x,
                                                                                      output_size);
}

template struct MaxPool<1>;
template struct MaxPool<2>;
template struct MaxPool<3>;
template struct AdaptiveMaxPool<1>;
template struct AdaptiveMaxPool<2>;
template struct AdaptiveMaxPool<3>;
template struct FractionalMaxPool<2>;
template struct FractionalMaxPool<3>;
template struct MaxUnpool<1>;
template struct MaxUnpool<2>;
template struct MaxUnpool<3>;
template struct AvgPool<1>;
template struct AvgPool<2>;
template struct AvgPool<3>;
template struct AdaptiveAvgPool<1>;
template struct AdaptiveAvgPool<2>;
template struct AdaptiveAvgPool<3>;

}  // namespace keyrail::nn

#include <keyrail/nn/convolution.hpp>

#include "support.hpp"

namespace keyrail::nn {
namespace {

Tensor initial_filters(int64_t in_channels, int64_t out_channels, IntList kernel, int64_t groups,
                       bool transposed) {
  const std::string layer = fmt::format("Conv{}{}d", transposed ? "Transpose" : "", kernel.size());
  check(groups > 0 && in_channels % groups == 0 && out_channels % groups == 0,
        "{}: {} input and {} output channels cannot form {} groups", layer, in_channels,
        out_channels, groups);
  if (transposed) std::swap(in_channels, out_channels);
  return initial_weight(layer, join({out_channels, in_channels / groups}, kernel));
}

}  // namespace

template <int Rank>
Conv<Rank>::Conv(int64_t in_channels, int64_t out_channels, Extent<Rank> kernel,
                 const ConvOptions<Rank>& options)
    : options(options),
      weight(add_parameter(
          "weight", initial_filters(in_channels, out_channels, kernel, options.groups, false))),
      bias(add_parameter("bias", options.bias ? initial_bias(out_channels, weight) : Tensor())) {
  const std::string& mode = options.padding_mode;
  check(mode == "zeros" || mode == "reflect" || mode == "replicate" || mode == "circular",
        "Conv{}d: the padding mode is '{}', not 'zeros', 'reflect', 'replicate' or 'circular'",
        Rank, mode);
}

template <int Rank>
Tensor Conv<Rank>::forward(const Tensor& x) const {
  const auto convolve = [&](const Tensor& input, IntList padding) {
    return of_rank<Rank>(conv1d, conv2d, conv3d)(input, weight, bias, options.stride, padding,
                                                 options.dilation, options.groups);
  };
  if (options.padding_mode == "zeros") return convolve(x, options.padding);
  Dims sides;
  for (int d = Rank; d-- > 0;) sides.append(Dims(2, options.padding[d]));
  return convolve(pad(x, sides, options.padding_mode), 0);
}

template <int Rank>
ConvTranspose<Rank>::ConvTranspose(int64_t in_channels, int64_t out_channels, Extent<Rank> kernel,
                                   const ConvTransposeOptions<Rank>& options)
    : options(options),
      weight(add_parameter(
          "weight", initial_filters(in_channels, out_channels, kernel, options.groups, true))),
      bias(add_parameter("bias", options.bias ? initial_bias(out_channels, weight) : Tensor())) {}

template <int Rank>
Tensor ConvTranspose<Rank>::forward(const Tensor& x) const {
  return of_rank<Rank>(conv_transpose1d, conv_transpose2d, conv_transpose3d)(
      x, weight, bias, options.stride, options.padding, options.output_padding, options.groups,
      options.dilation);
}

template class Conv<1>;
template class Conv<2>;
template class Conv<3>;
template class ConvTranspose<1>;
template class ConvTranspose<2>;
template class ConvTranspose<3>;

}  // namespace keyrail::nn

// Convolutions in 1 to 3 dimensions. An input is [batch, channels, ...], or lacks the batch.
#pragma once

#include <keyrail/nn/extent.hpp>
#include <keyrail/nn/module.hpp>

namespace keyrail::nn {

template <int Rank>
struct ConvOptions {
  Extent<Rank> stride = 1;
  Extent<Rank> padding = 0;
  Extent<Rank> dilation = 1;
  int64_t groups = 1;
  bool bias = true;
  std::string padding_mode = "zeros";  ///< or "reflect", "replicate" or "circular"
};

template <int Rank>
class Conv : public Layer {
 public:
  Conv(int64_t in_channels, int64_t out_channels, Extent<Rank> kernel,
       const ConvOptions<Rank>& options = {});
  Tensor forward(const Tensor& x) const override;

  const ConvOptions<Rank> options;
  const Tensor weight;  ///< [out_channels, in_channels / groups, kernel...]
  const Tensor bias;
};

template <int Rank>
struct ConvTransposeOptions {
  Extent<Rank> stride = 1;
  Extent<Rank> padding = 0;
  Extent<Rank> output_padding = 0;
  int64_t groups = 1;
  bool bias = true;
  Extent<Rank> dilation = 1;
};

template <int Rank>
class ConvTranspose : public Layer {
 public:
  ConvTranspose(int64_t in_channels, int64_t out_channels, Extent<Rank> kernel,
                const ConvTransposeOptions<Rank>& options = {});
  Tensor forward(const Tensor& x) const override;

  const ConvTransposeOptions<Rank> options;
  const Tensor weight;  ///< [in_channels, out_channels / groups, kernel...]
  const Tensor bias;
};

using Conv1d = Conv<1>;
using Conv2d = Conv<2>;
using Conv3d = Conv<3>;
using ConvTranspose1d = ConvTranspose<1>;
using ConvTranspose2d = ConvTranspose<2>;
using ConvTranspose3d = ConvTranspose<3>;

}  // namespace keyrail::nn

// Pooling and unpooling in 1 to 3 dimensions. An input is [batch, channels, ...], or lacks the
// batch.
#pragma once

#include <keyrail/nn/extent.hpp>
#include <keyrail/nn/module.hpp>

namespace keyrail::nn {

/// A pooling that can also tell where in each plane its maxima were.
struct IndexedPool : Layer {
  virtual std::tuple<Tensor, Tensor> with_indices(const Tensor& x) const = 0;
  Tensor forward(const Tensor& x) const final { return std::get<0>(with_indices(x)); }
};

template <int Rank>
struct MaxPoolOptions {
  std::optional<Extent<Rank>> stride{};  ///< the kernel's size unless given
  Extent<Rank> padding = 0;
  Extent<Rank> dilation = 1;
  bool ceil_mode = false;
};

template <int Rank>
struct MaxPool : IndexedPool {
  explicit MaxPool(Extent<Rank> kernel, MaxPoolOptions<Rank> options = {})
      : kernel(kernel), options(options) {}
  std::tuple<Tensor, Tensor> with_indices(const Tensor& x) const override;

  Extent<Rank> kernel;
  MaxPoolOptions<Rank> options;
};

template <int Rank>
struct AdaptiveMaxPool : IndexedPool {
  explicit AdaptiveMaxPool(Extent<Rank> output_size) : output_size(output_size) {}
  std::tuple<Tensor, Tensor> with_indices(const Tensor& x) const override;

  Extent<Rank> output_size;
};

/// Needs just one of the two.
template <int Rank>
struct FractionalMaxPoolOptions {
  std::optional<Extent<Rank>> output_size{};
  std::optional<double> output_ratio{};
};

/// Places its windows at random on every call.
template <int Rank>
struct FractionalMaxPool : IndexedPool {
  FractionalMaxPool(Extent<Rank> kernel, FractionalMaxPoolOptions<Rank> options);
  std::tuple<Tensor, Tensor> with_indices(const Tensor& x) const override;

  const Extent<Rank> kernel;
  const FractionalMaxPoolOptions<Rank> options;
};

template <int Rank>
struct MaxUnpoolOptions {
  std::optional<Extent<Rank>> stride{};  ///< the kernel's size unless given
  Extent<Rank> padding = 0;
};

template <int Rank>
struct MaxUnpool : Module {
  explicit MaxUnpool(Extent<Rank> kernel, MaxUnpoolOptions<Rank> options = {})
      : kernel(kernel), options(options) {}

  /// Only the last `Rank` numbers of `output_size` count. Without it the windows just fit.
  Tensor operator()(const Tensor& x, const Tensor& indices, IntList output_size = {}) const;

  Extent<Rank> kernel;
  MaxUnpoolOptions<Rank> options;
};

template <int Rank>
struct AvgPoolOptions {
  std::optional<Extent<Rank>> stride{};  ///< the kernel's size unless given
  Extent<Rank> padding = 0;
  bool ceil_mode = false;
  bool count_include_pad = true;
};

template <int Rank>
struct AvgPool : Layer {
  explicit AvgPool(Extent<Rank> kernel, AvgPoolOptions<Rank> options = {})
      : kernel(kernel), options(options) {}
  Tensor forward(const Tensor& x) const override;

  Extent<Rank> kernel;
  AvgPoolOptions<Rank> options;
};

template <int Rank>
struct AdaptiveAvgPool : Layer {
  explicit AdaptiveAvgPool(Extent<Rank> output_size) : output_size(output_size) {}
  Tensor forward(const Tensor& x) const override;

  Extent<Rank> output_size;
};

using MaxPool1d = MaxPool<1>;
using MaxPool2d = MaxPool<2>;
using MaxPool3d = MaxPool<3>;
using AdaptiveMaxPool1d = AdaptiveMaxPool<1>;
using AdaptiveMaxPool2d = AdaptiveMaxPool<2>;
using AdaptiveMaxPool3d = AdaptiveMaxPool<3>;
using FractionalMaxPool2d = FractionalMaxPool<2>;
using FractionalMaxPool3d = FractionalMaxPool<3>;
using MaxUnpool1d = MaxUnpool<1>;
using MaxUnpool2d = MaxUnpool<2>;
using MaxUnpool3d = MaxUnpool<3>;
using AvgPool1d = AvgPool<1>;
using AvgPool2d = AvgPool<2>;
using AvgPool3d = AvgPool<3>;
using AdaptiveAvgPool1d = AdaptiveAvgPool<1>;
using AdaptiveAvgPool2d = AdaptiveAvgPool<2>;
using AdaptiveAvgPool3d = AdaptiveAvgPool<3>;

}  // namespace keyrail::nn

// Normalization layers.
#pragma once

#include <keyrail/nn/module.hpp>

namespace keyrail::nn {

struct BatchNormOptions {
  double eps = 1e-5;
  double momentum = 0.1;
  bool affine = true;
  bool track_running_stats = true;
};

struct InstanceNormOptions {
  double eps = 1e-5;
  double momentum = 0.1;
  bool affine = false;
  bool track_running_stats = false;
};

/// The parameters and running statistics that batch and instance normalization have per channel.
class ChannelNorm : public Layer {
 public:
  const BatchNormOptions options;
  const Tensor weight;
  const Tensor bias;
  const Tensor running_mean;
  const Tensor running_var;
  const Tensor num_batches_tracked;

 protected:
  ChannelNorm(int64_t channels, BatchNormOptions options);
  bool uses_input_statistics() const { return is_training() || !options.track_running_stats; }
};

/// Of [batch, channels, ...]. In one dimension it also takes [batch, channels].
template <int Rank>
class BatchNorm : public ChannelNorm {
 public:
  explicit BatchNorm(int64_t channels, BatchNormOptions options = {})
      : ChannelNorm(channels, options) {}
  Tensor forward(const Tensor& x) const override;
};

/// Of [batch, channels, ...], or the same without a batch.
template <int Rank>
class InstanceNorm : public ChannelNorm {
 public:
  explicit InstanceNorm(int64_t channels, InstanceNormOptions given = {})
      : ChannelNorm(channels,
                    {given.eps, given.momentum, given.affine, given.track_running_stats}) {}
  Tensor forward(const Tensor& x) const override;
};

using BatchNorm1d = BatchNorm<1>;
using BatchNorm2d = BatchNorm<2>;
using BatchNorm3d = BatchNorm<3>;
using InstanceNorm1d = InstanceNorm<1>;
using InstanceNorm2d = InstanceNorm<2>;
using InstanceNorm3d = InstanceNorm<3>;

struct GroupNormOptions {
  double eps = 1e-5;
  bool affine = true;
};

class GroupNorm : public Layer {
 public:
  GroupNorm(int64_t groups, int64_t channels, GroupNormOptions options = {});
  Tensor forward(const Tensor& x) const override;

  const int64_t groups;
  const double eps;
  const Tensor weight;
  const Tensor bias;
};

struct LayerNormOptions {
  double eps = 1e-5;
  bool elementwise_affine = true;
  bool bias = true;
};

class LayerNorm : public Layer {
 public:
  explicit LayerNorm(IntList normalized_shape, LayerNormOptions options = {});
  Tensor forward(const Tensor& x) const override;

  const Dims normalized_shape;
  const double eps;
  const Tensor weight;
  const Tensor bias;
};

struct RMSNormOptions {
  std::optional<double> eps{};  ///< the precision of the arithmetic unless given
  bool elementwise_affine = true;
};

class RMSNorm : public Layer {
 public:
  explicit RMSNorm(IntList normalized_shape, RMSNormOptions options = {});
  Tensor forward(const Tensor& x) const override;

  const Dims normalized_shape;
  const std::optional<double> eps;
  const Tensor weight;
};

}  // namespace keyrail::nn

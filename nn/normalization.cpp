#include <keyrail/core/check.hpp>
#include <keyrail/nn/normalization.hpp>

namespace keyrail::nn {
namespace {

Tensor filled_if(bool wanted, IntList sizes, double value) {
  return wanted ? full(sizes, value) : Tensor();
}

}  // namespace

ChannelNorm::ChannelNorm(int64_t channels, BatchNormOptions options)
    : options(options),
      weight(add_parameter("weight", filled_if(options.affine, channels, 1))),
      bias(add_parameter("bias", filled_if(options.affine, channels, 0))),
      running_mean(add_buffer("running_mean", filled_if(options.track_running_stats, channels, 0))),
      running_var(add_buffer("running_var", filled_if(options.track_running_stats, channels, 1))),
      num_batches_tracked(add_buffer("num_batches_tracked",
                                     options.track_running_stats ? zeros({}, int64) : Tensor())) {}

template <int Rank>
Tensor BatchNorm<Rank>::forward(const Tensor& x) const {
  check(x.dim() == Rank + 2 || (Rank == 1 && x.dim() == 2),
        "BatchNorm{0}d: expected a batch, channels and {0} more dimension(s), got {1}", Rank,
        x.sizes());
  Tensor result = batch_norm(x, weight, bias, running_mean, running_var, uses_input_statistics(),
                             options.momentum, options.eps);
  if (is_training() && options.track_running_stats) num_batches_tracked.add_(1);
  return result;
}

template <int Rank>
Tensor InstanceNorm<Rank>::forward(const Tensor& x) const {
  if (x.dim() == Rank + 1) return forward(x.unsqueeze(0)).squeeze(0);
  check(x.dim() == Rank + 2,
        "InstanceNorm{0}d: expected channels and {0} more dimension(s), got {1}", Rank, x.sizes());
  return instance_norm(x, weight, bias, running_mean, running_var, uses_input_statistics(),
                       options.momentum, options.eps);
}

template class BatchNorm<1>;
template class BatchNorm<2>;
template class BatchNorm<3>;
template class InstanceNorm<1>;
template class InstanceNorm<2>;
template class InstanceNorm<3>;

GroupNorm::GroupNorm(int64_t groups, int64_t channels, GroupNormOptions options)
    : groups(groups),
      eps(options.eps),
      weight(add_parameter("weight", filled_if(options.affine, channels, 1))),
      bias(add_parameter("bias", filled_if(options.affine, channels, 0))) {
  check(groups > 0 && channels % groups == 0, "GroupNorm: {} channels cannot form {} groups",
        channels, groups);
}

Tensor GroupNorm::forward(const Tensor& x) const {
  return group_norm(x, groups, weight, bias, eps);
}

LayerNorm::LayerNorm(IntList normalized_shape, LayerNormOptions options)
    : normalized_shape(normalized_shape),
      eps(options.eps),
      weight(add_parameter("weight", filled_if(options.elementwise_affine, normalized_shape, 1))),
      bias(add_parameter("bias",
                         filled_if(weight.defined() && options.bias, normalized_shape, 0))) {}

Tensor LayerNorm::forward(const Tensor& x) const {
  return layer_norm(x, normalized_shape, weight, bias, eps);
}

RMSNorm::RMSNorm(IntList normalized_shape, RMSNormOptions options)
    : normalized_shape(normalized_shape),
      eps(options.eps),
      weight(add_parameter("weight", filled_if(options.elementwise_affine, normalized_shape, 1))) {}

Tensor RMSNorm::forward(const Tensor& x) const {
  return rms_norm(x, normalized_shape, weight, eps);
}

}  // namespace keyrail::nn

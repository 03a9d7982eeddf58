// ATen's normalization operators, in terms of the forward and backward pairs that backends see.
#include <keyrail/ops/formula_terms.hpp>

#include "generated/definitions.hpp"

namespace keyrail {
namespace {

/// The output, the batch's mean and its variance. Running statistics are updated where given.
Triple train_batch(const Tensor& input, const Tensor& weight, const Tensor& bias,
                   const Tensor& running_mean, const Tensor& running_var, double momentum,
                   double eps) {
  const Norm norm = Norm::batch(input);
  check_features(norm, input, running_mean, "running_mean");
  check_features(norm, input, running_var, "running_var");
  Triple results = _batch_norm_forward(input, weight, bias, eps);
  if (input.numel() == 0) return results;
  const auto& [output, mean, variance] = results;
  const double count = static_cast<double>(input.numel()) / static_cast<double>(input.size(1));
  const ExcludeKey untracked(Key::kAutograd);
  if (running_mean.defined()) running_mean.lerp_(mean, momentum);
  if (running_var.defined()) running_var.lerp_(variance * (count / (count - 1)), momentum);
  return results;
}

Tensor evaluate_batch(const Tensor& input, const Tensor& weight, const Tensor& bias,
                      const Tensor& running_mean, const Tensor& running_var, double eps) {
  const Norm norm = Norm::batch(input);
  check(running_mean.defined() && running_var.defined(),
        "needs running statistics when not training");
  check_features(norm, input, weight, "weight");
  check_features(norm, input, bias, "bias");
  check_features(norm, input, running_mean, "running_mean");
  check_features(norm, input, running_var, "running_var");
  const Tensor rstd = (widen(running_var) + eps).rsqrt();
  const Tensor scale = weight.defined() ? rstd * weight : rstd;
  const Tensor shift =
      bias.defined() ? bias.addcmul(running_mean, scale, -1) : -running_mean * scale;
  return shift.view(norm.features).addcmul(input, scale.view(norm.features)).to(input.dtype());
}

/// The statistics as a caller gets them: differentiable, and as wide as the widest argument.
Triple report(const Norm& norm, const Tensor& input, const Triple& results, const Tensor& weight,
              const Tensor& bias, IntList sizes) {
  const auto& [output, mean, rstd] = results;
  const auto [center, scale] =
      _as_statistics(input, mean.view(norm.statistics), rstd.view(norm.statistics));
  const DType dtype = (weight.defined() ? weight : bias.defined() ? bias : input).dtype();
  return {output, center.view(sizes).to(dtype), scale.view(sizes).to(dtype)};
}

Triple masked(const Triple& gradients, IntList mask) {
  check_output_mask(mask);
  const auto& [of_input, of_weight, of_bias] = gradients;
  return {mask[0] != 0 ? of_input : Tensor(), mask[1] != 0 ? of_weight : Tensor(),
          mask[2] != 0 ? of_bias : Tensor()};
}

/// The trailing dimensions that layer and RMS normalization work on.
struct Layer {
  Layer(const Tensor& input, IntList shape, const Tensor& weight, const Tensor& bias)
      : rank(std::ssize(shape)) {
    check(rank >= 1 && rank <= input.dim() && input.sizes().last(rank) == shape,
          "an input of shape {} does not end in {}", input.sizes(), shape);
    check_shape(weight, "weight", shape);
    check_shape(bias, "bias", shape);
  }

  Tensor flat(const Tensor& x) const { return x.defined() && rank > 1 ? x.flatten(-rank) : x; }
  Tensor unflat(const Tensor& x, IntList sizes) const { return rank > 1 ? x.view(sizes) : x; }
  Dims statistics(const Tensor& input) const {
    return join(input.sizes().drop_last(rank), Dims(rank, 1));
  }

  int64_t rank;
};

Tensor in_groups(const Tensor& x, int64_t groups) {
  check(x.dim() >= 2 && element_count(x.sizes().drop_first(1)) > 0,
        "the shape {} has no channels, or nothing in them", x.sizes());
  check(groups > 0 && x.size(1) % groups == 0, "{} channels do not make {} groups", x.size(1),
        groups);
  return x.view(join({x.size(0), groups, x.size(1) / groups}, x.sizes().drop_first(2)));
}

void check_is_batch(const Tensor& input, int64_t batch, int64_t channels, int64_t places) {
  check(input.dim() >= 2 && input.size(0) == batch && input.size(1) == channels &&
            element_count(input.sizes().drop_first(2)) == places,
        "the shape {} does not match N = {}, C = {} and HxW = {}", input.sizes(), batch, channels,
        places);
}

}  // namespace

Tensor normalize_batch(const Tensor& input, const Tensor& weight, const Tensor& bias,
                       const Tensor& running_mean, const Tensor& running_var, bool training,
                       double momentum, double eps) {
  if (input.dim() == 1 && input.numel() == 0) return input.clone();
  if (!training) return evaluate_batch(input, weight, bias, running_mean, running_var, eps);
  check(input.dim() < 2 || input.numel() == 0 || input.numel() > input.size(1),
        "training needs more than one value per channel, not the shape {}", input.sizes());
  return std::get<0>(train_batch(input, weight, bias, running_mean, running_var, momentum, eps));
}

Triple compose_native_batch_norm(const Tensor& input, const Tensor& weight, const Tensor& bias,
                                 const Tensor& running_mean, const Tensor& running_var,
                                 bool training, double momentum, double eps) {
  if (!training) {
    return {evaluate_batch(input, weight, bias, running_mean, running_var, eps),
            running_mean.new_zeros({0}), running_mean.new_zeros({0})};
  }
  const auto [output, mean, variance] =
      train_batch(input, weight, bias, running_mean, running_var, momentum, eps);
  return report(Norm::batch(input), input, {output, mean, (variance + eps).rsqrt()}, weight, bias,
                mean.sizes());
}

Triple normalize_layer(const Tensor& input, IntList normalized_shape, const Tensor& weight,
                       const Tensor& bias, double eps) {
  const Layer layer(input, normalized_shape, weight, bias);
  auto [output, mean, rstd] =
      _layer_norm_forward(layer.flat(input), layer.flat(weight), layer.flat(bias), eps);
  return {layer.unflat(output, input.sizes()), std::move(mean), std::move(rstd)};
}

Triple compose_native_layer_norm(const Tensor& input, IntList normalized_shape,
                                 const Tensor& weight, const Tensor& bias, double eps) {
  const Dims sizes = Layer(input, normalized_shape, weight, bias).statistics(input);
  return report({sizes, {}, {}}, input, normalize_layer(input, normalized_shape, weight, bias, eps),
                weight, bias, sizes);
}

Triple compose_native_layer_norm_backward(const Tensor& grad_out, const Tensor& input,
                                          IntList normalized_shape, const Tensor& mean,
                                          const Tensor& rstd, const Tensor& weight,
                                          const Tensor& bias, IntList output_mask) {
  const Layer layer(input, normalized_shape, weight, bias);
  check_shape(grad_out, "grad_out", input.sizes());
  check_shape(mean, "mean", layer.statistics(input));
  check_shape(rstd, "rstd", layer.statistics(input));
  const auto [of_input, of_weight, of_bias] =
      _native_layer_norm_backward(layer.flat(grad_out), layer.flat(input), layer.flat(weight),
                                  widen(layer.flat(mean)), widen(layer.flat(rstd)));
  return masked({layer.unflat(of_input, input.sizes()), layer.unflat(of_weight, normalized_shape),
                 layer.unflat(of_bias, normalized_shape)},
                output_mask);
}

Triple normalize_groups(const Tensor& input, int64_t groups, const Tensor& weight,
                        const Tensor& bias, double eps) {
  auto [output, mean, rstd] = _group_norm_forward(in_groups(input, groups), weight, bias, eps);
  return {output.flatten(1, 2), std::move(mean), std::move(rstd)};
}

Tensor normalize_instances(const Tensor& input, const Tensor& weight, const Tensor& bias,
                           const Tensor& running_mean, const Tensor& running_var,
                           bool use_input_stats, double momentum, double eps) {
  if (!use_input_stats) return evaluate_batch(input, weight, bias, running_mean, running_var, eps);
  check(input.dim() > 2 && element_count(input.sizes().drop_first(2)) > 1,
        "needs more than one value per channel and instance, not the shape {}", input.sizes());
  check_features(Norm::batch(input), input, running_mean, "running_mean");
  check_features(Norm::batch(input), input, running_var, "running_var");
  Tensor output = std::get<0>(normalize_groups(input, input.size(1), weight, bias, eps));
  if (input.numel() == 0 || !(running_mean.defined() || running_var.defined())) return output;
  const ExcludeKey untracked(Key::kAutograd);
  const auto [variance, mean] = widen(input).flatten(2).var_mean(2);
  if (running_mean.defined()) running_mean.lerp_(mean.mean(0), momentum);
  if (running_var.defined()) running_var.lerp_(variance.mean(0), momentum);
  return output;
}

Triple compose_native_group_norm(const Tensor& input, const Tensor& weight, const Tensor& bias,
                                 int64_t batch, int64_t channels, int64_t places, int64_t groups,
                                 double eps) {
  check_is_batch(input, batch, channels, places);
  const Tensor grouped = in_groups(input, groups);
  return report(Norm::group(grouped), grouped, normalize_groups(input, groups, weight, bias, eps),
                weight, bias, {batch, groups});
}

Triple compose_native_group_norm_backward(const Tensor& grad_out, const Tensor& input,
                                          const Tensor& mean, const Tensor& rstd,
                                          const Tensor& weight, int64_t batch, int64_t channels,
                                          int64_t places, int64_t groups, IntList output_mask) {
  check_is_batch(input, batch, channels, places);
  const auto [of_input, of_weight, of_bias] = _group_norm_backward(
      in_groups(grad_out, groups), in_groups(input, groups), weight, widen(mean), widen(rstd), 0);
  return masked({of_input.flatten(1, 2), of_weight, of_bias}, output_mask);
}

Tensor compose_rms_norm(const Tensor& input, IntList normalized_shape, const Tensor& weight,
                        std::optional<double> eps) {
  const Layer layer(input, normalized_shape, weight, {});
  check_inexact(input);
  const Tensor rows = layer.flat(input);
  const Tensor zero = rows.new_zeros(Dims(rows.dim(), 1), widened(input.dtype()));
  const Tensor mean_square = rows.is_complex() ? rows.square().mean(-1, true)
                                               : _mean_square_deviation(rows, zero, {-1}, true, 0);
  const Tensor rstd = (mean_square + eps.value_or(epsilon_of(input.dtype()))).rsqrt();
  const Tensor output = weight.defined() ? rows * rstd * layer.flat(weight) : rows * rstd;
  return output.to(input.dtype()).view(input.sizes());
}

}  // namespace keyrail

#include "generated/definitions.hpp"

namespace keyrail {
namespace {

/// Parameters and running statistics may stay float32 beside a 16-bit input.
void check_features(const Norm& norm, const TensorHandle& input, const TensorHandle& features,
                    std::string_view name) {
  if (!features.defined()) return;
  const DType wide = widened(input.dtype());
  check_tensor(features, name, input.size(norm.feature_dim),
               features.dtype() == wide ? wide : input.dtype());
}

Tensor as_broadcast(const Norm& norm, const Tensor& features, int64_t rank) {
  return widen(features).view(join(features.sizes(), Dims(rank - 1 - norm.feature_dim, 1)));
}

Tensor apply_affine(const Norm& norm, Tensor x, const Tensor& weight, const Tensor& bias) {
  if (weight.defined()) x = x * as_broadcast(norm, weight, x.dim());
  return bias.defined() ? x + as_broadcast(norm, bias, x.dim()) : x;
}

struct Standardized {
  Standardized(const Norm& norm, const Tensor& input, double eps)
      : mean(input.mean(norm.over, true, widened(input.dtype()))),
        variance(_mean_square_deviation(input, mean, norm.over, true, 0)),
        scale((variance + eps).rsqrt()),
        values((input - mean) * scale) {}

  Tensor mean;
  Tensor variance;
  Tensor scale;
  Tensor values;
};

DType parameter_dtype(const TensorHandle& input, const TensorHandle& weight) {
  return weight.defined() ? weight.dtype() : input.dtype();
}

Tensor normalize_with(const Tensor& input, const Tensor& weight, const Tensor& bias,
                      const Tensor& mean, const Tensor& variance, double eps) {
  const Norm norm = Norm::batch(input);
  check(mean.defined() && variance.defined(), "needs running statistics when not training");
  check_features(norm, input, weight, "weight");
  check_features(norm, input, bias, "bias");
  const auto shaped = [&](const Tensor& features) {
    return as_broadcast(norm, features, input.dim());
  };
  Tensor scale = (shaped(variance) + eps).rsqrt();
  if (weight.defined()) scale = scale * shaped(weight);
  const Tensor shift = bias.defined() ? shaped(bias) : zeros_like(scale);
  return _shift_and_scale(input, shaped(mean), scale, shift).to(input.dtype());
}

}  // namespace

Norm Norm::batch(const TensorHandle& input) {
  check(input.dim() >= 2, "the input must have at least 2 dimensions, not the shape {}",
        input.sizes());
  check_floating(input);
  return {all_dims_but(1, input.dim()), 1, {input.size(1)}};
}

Norm Norm::layer(const TensorHandle& input) {
  check(input.dim() >= 1, "the input must have a dimension");
  check_floating(input);
  return {{input.dim() - 1}, input.dim() - 1, join(input.sizes().drop_last(1), 1)};
}

void shape_of_norm(Lowering& lowering, const Norm& norm, const Place& input, const Place& weight,
                   const Place& bias) {
  check_features(norm, input, weight, "weight");
  check_features(norm, input, bias, "bias");
  lowering.add_output(input.sizes(), strides_like(input), input.dtype());
  for (int i = 0; i < 2; ++i) lowering.add_output(norm.statistics_sizes, widened(input.dtype()));
}

void shape_of_norm_backward(Lowering& lowering, const Norm& norm, const Place& grad_output,
                            const Place& input, const Place& weight, const Place& mean,
                            const Place& spread) {
  check_tensor(grad_output, "grad_output", input.sizes(), input.dtype());
  check_features(norm, input, weight, "weight");
  for (const Place* statistic : {&mean, &spread}) {
    check_tensor(*statistic, "statistics", norm.statistics_sizes, widened(input.dtype()));
  }
  lowering.add_output(input.sizes(), strides_like(input), input.dtype());
  for (int i = 0; i < 2; ++i)
    lowering.add_output(input.size(norm.feature_dim), parameter_dtype(input, weight));
}

Triple compose_batch_norm_forward(const Tensor& input, const Tensor& weight, const Tensor& bias,
                                  double eps) {
  const Norm norm = Norm::batch(input);
  const Standardized x(norm, input, eps);
  return {apply_affine(norm, x.values, weight, bias).to(input.dtype()), x.mean.flatten(),
          x.variance.flatten()};
}

Triple compose_layer_norm_forward(const Tensor& input, const Tensor& weight, const Tensor& bias,
                                  double eps) {
  const Norm norm = Norm::layer(input);
  const Standardized x(norm, input, eps);
  return {apply_affine(norm, x.values, weight, bias).to(input.dtype()), x.mean, x.scale};
}

// From the input alone, not the saved statistics, so that it differentiates again.
Triple norm_gradients(const Norm& norm, const Tensor& grad_output, const Tensor& input,
                      const Tensor& weight, double eps) {
  const Standardized x(norm, input, eps);
  const Tensor grad = widen(grad_output);
  const Tensor inner = apply_affine(norm, grad, weight, {});
  const Tensor centered = (inner - inner.mean(norm.over, true))
                              .addcmul(x.values, (inner * x.values).mean(norm.over, true), -1);
  const auto per_feature = [&](const Tensor& terms) {
    const Tensor total =
        input.dim() > 1 ? terms.sum(all_dims_but(norm.feature_dim, input.dim())) : terms.clone();
    return total.to(parameter_dtype(input, weight));
  };
  return {(centered * x.scale).to(input.dtype()), per_feature(grad * x.values), per_feature(grad)};
}

Tensor normalize_batch(const Tensor& input, const Tensor& weight, const Tensor& bias,
                       const Tensor& running_mean, const Tensor& running_var, bool training,
                       double momentum, double eps) {
  const Norm norm = Norm::batch(input);
  check_features(norm, input, running_mean, "running_mean");
  check_features(norm, input, running_var, "running_var");
  if (!training) return normalize_with(input, weight, bias, running_mean, running_var, eps);

  const auto count = static_cast<double>(input.numel() > 0 ? input.numel() / input.size(1) : 0);
  check(count != 1, "training needs more than one value per channel, not the shape {}",
        input.sizes());
  const auto [output, mean, variance] = _batch_norm_forward(input, weight, bias, eps);
  const ExcludeKey untracked(Key::kAutograd);
  if (count > 0 && running_mean.defined()) running_mean.lerp_(mean, momentum);
  if (count > 0 && running_var.defined())
    running_var.lerp_(variance * (count / (count - 1)), momentum);
  return output;
}

Tensor normalize_layer(const Tensor& input, IntList normalized_shape, const Tensor& weight,
                       const Tensor& bias, double eps) {
  const int64_t rank = std::ssize(normalized_shape);
  check(rank >= 1 && rank <= input.dim() && input.sizes().last(rank) == normalized_shape,
        "an input of shape {} does not end in {}", input.sizes(), normalized_shape);
  check_shape(weight, "weight", normalized_shape);
  check_shape(bias, "bias", normalized_shape);
  if (rank == 1) return std::get<0>(_layer_norm_forward(input, weight, bias, eps));
  const auto flat = [&](const Tensor& x) { return x.defined() ? x.flatten(-rank) : x; };
  return std::get<0>(_layer_norm_forward(flat(input), flat(weight), flat(bias), eps))
      .view(input.sizes());
}

}  // namespace keyrail

// The arithmetic that batch, layer and group normalization share.
#include "generated/definitions.hpp"

namespace keyrail {
namespace {

/// The dimensions in which `sizes` does not vary.
Dims unit_dims(IntList sizes) {
  Dims dims;
  for (int64_t d = 0; d < std::ssize(sizes); ++d) {
    if (sizes[d] == 1) dims.push_back(d);
  }
  return dims;
}

/// The input's sizes in the dimensions [begin, end), and 1 in the others.
Dims only(const TensorHandle& input, int64_t begin, int64_t end) {
  Dims sizes(input.dim(), 1);
  for (int64_t d = begin; d < end; ++d) sizes[d] = input.size(d);
  return sizes;
}

void check_input(const TensorHandle& input, int64_t least_rank) {
  check(input.dim() >= least_rank, "the input must have at least {} dimension(s), not the shape {}",
        least_rank, input.sizes());
  check_floating(input);
}

Tensor weighted(const Norm& norm, const Tensor& x, const Tensor& weight) {
  return weight.defined() ? x * weight.view(norm.features) : x;
}

/// The shape in which neither statistics nor parameters vary: in an image, a channel of a sample.
Dims cell_sizes(const Norm& norm) { return broadcast_sizes(norm.statistics, norm.features); }

/// Whether each statistic spans several cells, of more than one element. Then all passes over the
/// input go by cells, so that its dimensions merge in any layout.
bool goes_by_cells(const Norm& norm, const Tensor& input) {
  const int64_t cells = element_count(cell_sizes(norm));
  return cells > element_count(norm.statistics) && cells < input.numel();
}

Tensor per_cell(const Norm& norm, const Tensor& input, const Tensor& values) {
  return goes_by_cells(norm, input) ? values.expand(cell_sizes(norm)).contiguous() : values;
}

/// The mean and the variance, in the shape `sizes`.
Pair moments_of(const Tensor& x, IntList sizes) {
  const Dims over = unit_dims(sizes);
  const Tensor mean = x.numel() > 0 ? x.mean(over, true, widened(x.dtype()))
                                    : x.new_zeros(sizes, widened(x.dtype()));
  return {mean, _mean_square_deviation(x, mean, over, true, 0)};
}

Pair moments_by_cells(const Norm& norm, const Tensor& input) {
  const auto [means, variances] = moments_of(input, cell_sizes(norm));
  const auto [mean, between] = moments_of(means, norm.statistics);
  return {mean, between + variances.mean(unit_dims(norm.statistics), true)};
}

Tensor apply_norm(const Norm& norm, const Tensor& input, const Tensor& mean, const Tensor& rstd,
                  const Tensor& weight, const Tensor& bias) {
  const Tensor shift = bias.defined() ? bias.view(norm.features) : rstd.new_zeros({});
  const auto spread = [&](const Tensor& values) { return per_cell(norm, input, values); };
  return _shift_and_scale(input, spread(mean), spread(weighted(norm, rstd, weight)), spread(shift))
      .to(input.dtype());
}

DType parameter_dtype(const TensorHandle& input, const TensorHandle& weight) {
  return weight.defined() ? weight.dtype() : input.dtype();
}

}  // namespace

Norm Norm::batch(const TensorHandle& input) {
  check_input(input, 2);
  return {only(input, 1, 2), only(input, 1, 2), {input.size(1)}, true};
}

Norm Norm::layer(const TensorHandle& input) {
  check_input(input, 1);
  const int64_t last = input.dim() - 1;
  return {only(input, 0, last), only(input, last, last + 1), only(input, 0, last)};
}

Norm Norm::group(const TensorHandle& input) {
  check_input(input, 3);
  return {only(input, 0, 2), only(input, 1, 3), input.sizes().first(2)};
}

void check_features(const Norm& norm, const TensorHandle& input, const TensorHandle& features,
                    std::string_view name) {
  if (!features.defined()) return;
  const DType wide = widened(input.dtype());
  check_tensor(features, name, element_count(norm.features),
               features.dtype() == wide ? wide : input.dtype());
}

void shape_of_norm(Lowering& lowering, const Norm& norm, const Place& input, const Place& weight,
                   const Place& bias) {
  check_features(norm, input, weight, "weight");
  check_features(norm, input, bias, "bias");
  lowering.add_output(input.sizes(), strides_like(input), input.dtype());
  for (int i = 0; i < 2; ++i) lowering.add_output(norm.reported_sizes, widened(input.dtype()));
}

void shape_of_norm_backward(Lowering& lowering, const Norm& norm, const Place& grad_output,
                            const Place& input, const Place& weight, const Place& mean,
                            const Place& spread) {
  check_tensor(grad_output, "grad_output", input.sizes(), input.dtype());
  check_features(norm, input, weight, "weight");
  for (const Place* statistic : {&mean, &spread}) {
    check_tensor(*statistic, "statistics", norm.reported_sizes, widened(input.dtype()));
  }
  lowering.add_output(input.sizes(), strides_like(input), input.dtype());
  for (int i = 0; i < 2; ++i)
    lowering.add_output(element_count(norm.features), parameter_dtype(input, weight));
}

Triple normalize(const Norm& norm, const Tensor& input, const Tensor& weight, const Tensor& bias,
                 double eps) {
  const auto [mean, variance] = goes_by_cells(norm, input) ? moments_by_cells(norm, input)
                                                           : moments_of(input, norm.statistics);
  const Tensor rstd = (variance + eps).rsqrt();
  return {apply_norm(norm, input, mean, rstd, weight, bias), mean.view(norm.reported_sizes),
          (norm.reports_variance ? variance : rstd).view(norm.reported_sizes)};
}

// One pass sums over the dimensions in which neither statistics nor parameters vary. All else
// follows from those sums, but for a last pass that writes the input's gradient.
Triple norm_gradients(const Norm& norm, const Tensor& grad_output, const Tensor& input,
                      const Tensor& weight, const Tensor& mean, const Tensor& spread, double eps) {
  const Tensor saved = spread.view(norm.statistics);
  const auto [given_center, rstd] = _as_statistics(
      input, mean.view(norm.statistics), norm.reports_variance ? (saved + eps).rsqrt() : saved);
  const Tensor center = per_cell(norm, input, given_center);
  const auto [sums, moments] =
      _norm_sums(grad_output, input, center, unit_dims(cell_sizes(norm)), true);
  const double share = static_cast<double>(mean.numel()) / static_cast<double>(input.numel());
  const auto pull_of = [&](const Tensor& terms) {
    return weighted(norm, terms, weight).sum_to_size(norm.statistics) * -share;
  };
  const auto per_feature = [&](const Tensor& terms) {
    return terms.sum_to_size(norm.features).flatten().to(parameter_dtype(input, weight));
  };
  const Tensor slope =
      _norm_slope(grad_output, per_cell(norm, input, weighted(norm, rstd, weight)), input, center,
                  per_cell(norm, input, pull_of(moments) * rstd.pow(3)),
                  per_cell(norm, input, pull_of(sums) * rstd));
  const Tensor scaled = input.numel() > 0 ? moments * rstd : moments;  // of nothing, rstd is NaN
  return {slope.to(input.dtype()), per_feature(scaled), per_feature(sums)};
}

}  // namespace keyrail

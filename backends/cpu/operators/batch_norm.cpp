// Batch normalization in training mode, on channels-last tensors: one pass gathers two sums per
// channel, and a second applies the factors that follow from them.
#include <cmath>

#include "isa.hpp"
#include "operators/layouts.hpp"
#include "operators/operators.hpp"

namespace keyrail::cpu {
namespace {

constexpr int64_t kWorkPerElement = 6;

class BatchNormKernel : public DenseKernel {
 protected:
  /// Arrays with one entry per channel.
  struct Factors {
    float* scale;
    float* shift;
    float* gradient_scale;
  };

  BatchNormKernel(const sdk::Tensor& input, double epsilon)
      : rows_(rows_along(input, 1)),
        order_(channels_last(input.rank())),
        epsilon_(epsilon),
        chunks_(chunks_of(rows_)),
        threads_(useful_threads(input.numel() * kWorkPerElement)),
        sums_(reserve(2 * chunks_ * rows_.length * int64_t{sizeof(double)})),
        factors_(reserve_floats(3 * rows_.length)) {}

  int64_t channels() const { return rows_.length; }
  double count() const { return static_cast<double>(rows_.count); }
  const Order& order() const { return order_; }
  double inverse_deviation(double variance) const { return 1 / std::sqrt(variance + epsilon_); }

  Factors factors(sdk::Launch launch) const {
    auto* first = factors_.in<float>(launch);
    return {first, first + channels(), first + 2 * channels()};
  }

  /// The two arrays of sums that `MomentsJob` describes, over all rows.
  std::pair<const double*, const double*> moments(sdk::Launch launch, const float* x,
                                                  const float* center,
                                                  const float* gradient) const {
    auto* sums = sums_.in<double>(launch);
    const int64_t both = 2 * channels();
    parallel_for(chunks_, threads_, [&](Share share) {
      for (int64_t chunk = share.begin; chunk < share.end; ++chunk) {
        const Share rows = share_of(rows_.count, chunks_, chunk);
        isa().column_moments({.rows = {rows.end - rows.begin, channels()},
                              .x = row(x, rows.begin),
                              .center = center,
                              .gradient = row(gradient, rows.begin),
                              .first = sums + chunk * both,
                              .second = sums + chunk * both + channels()});
      }
    });
    for (int64_t chunk = 1; chunk < chunks_; ++chunk) {
      for (int64_t i = 0; i < both; ++i) sums[i] += sums[chunk * both + i];
    }
    return {sums, sums + channels()};
  }

  void rescale(sdk::Launch launch, const float* x, const float* center, const float* gradient,
               float* output) const {
    const Factors each = factors(launch);
    parallel_for(rows_.count, threads_, [&](Share share) {
      isa().rescale_columns({.rows = {share.end - share.begin, channels()},
                             .x = row(x, share.begin),
                             .center = center,
                             .scale = each.scale,
                             .shift = each.shift,
                             .gradient = row(gradient, share.begin),
                             .gradient_scale = each.gradient_scale,
                             .output = row(output, share.begin)});
    });
  }

 private:
  template <class T>
  T* row(T* data, int64_t index) const {
    return data == nullptr ? nullptr : data + index * channels();
  }

  Rows rows_;
  Order order_;
  double epsilon_;
  int64_t chunks_;
  int threads_;
  Region sums_, factors_;
};

/// (input, weight?, bias?, eps) -> (output, mean, variance)
class BatchNorm final : public BatchNormKernel {
 public:
  explicit BatchNorm(const sdk::Call& call)
      : BatchNormKernel(call.tensor(0), call.real(3)),
        inputs_{input(call, 0, order()), input(call, 1), input(call, 2)},
        outputs_{output(call, 0, order()), output(call, 1), output(call, 2)} {}

  void launch(sdk::Launch launch) override {
    const float* x = inputs_[0].read(launch);
    const float* weight = inputs_[1].read(launch);
    const float* bias = inputs_[2].read(launch);
    float* mean = outputs_[1].data(launch);
    const Factors each = factors(launch);
    // Measuring from the first row, in double precision, leaves nothing to cancel.
    for (int64_t c = 0; c < channels(); ++c) mean[c] = std::isfinite(x[c]) ? x[c] : 0;
    const auto [sums, squares] = moments(launch, x, mean, nullptr);
    for (int64_t c = 0; c < channels(); ++c) {
      const double offset = sums[c] / count();
      const double exact_mean = mean[c] + offset;
      const double variance = std::max(squares[c] / count() - offset * offset, 0.0);
      const double scale = inverse_deviation(variance) * (weight == nullptr ? 1 : weight[c]);
      mean[c] = static_cast<float>(exact_mean);
      outputs_[2].data(launch)[c] = static_cast<float>(variance);
      each.scale[c] = static_cast<float>(scale);
      each.shift[c] =
          static_cast<float>((mean[c] - exact_mean) * scale + (bias == nullptr ? 0 : bias[c]));
    }
    rescale(launch, x, mean, nullptr, outputs_[0].data(launch));
    for (const Staged& result : outputs_) result.write_back(launch);
  }

 private:
  std::array<Staged, 3> inputs_, outputs_;
};

/// (grad_output, input, weight?, mean, variance, eps) -> (grad_input, grad_weight, grad_bias)
class BatchNormBackward final : public BatchNormKernel {
 public:
  explicit BatchNormBackward(const sdk::Call& call)
      : BatchNormKernel(call.tensor(1), call.real(5)),
        inputs_{input(call, 0, order()), input(call, 1, order()), input(call, 2), input(call, 3),
                input(call, 4)},
        outputs_{output(call, 0, order()), output(call, 1), output(call, 2)} {}

  void launch(sdk::Launch launch) override {
    const float* gradient = inputs_[0].read(launch);
    const float* x = inputs_[1].read(launch);
    const float* weight = inputs_[2].read(launch);
    const float* mean = inputs_[3].read(launch);
    const float* variance = inputs_[4].read(launch);
    const Factors each = factors(launch);
    const auto [sums, products] = moments(launch, x, mean, gradient);
    for (int64_t c = 0; c < channels(); ++c) {
      const double rstd = inverse_deviation(variance[c]);
      const double scale = rstd * (weight == nullptr ? 1 : weight[c]);
      outputs_[1].data(launch)[c] = static_cast<float>(products[c] * rstd);
      outputs_[2].data(launch)[c] = static_cast<float>(sums[c]);
      each.gradient_scale[c] = static_cast<float>(scale);
      each.scale[c] = static_cast<float>(-scale * rstd * rstd * products[c] / count());
      each.shift[c] = static_cast<float>(-scale * sums[c] / count());
    }
    rescale(launch, x, mean, gradient, outputs_[0].data(launch));
    for (const Staged& result : outputs_) result.write_back(launch);
  }

 private:
  std::array<Staged, 5> inputs_;
  std::array<Staged, 3> outputs_;
};

/// In any other layout the decomposition is faster than transposing would be.
bool suits(const sdk::Tensor& input) {
  return input.rank() >= 2 && is_dense(input, channels_last(input.rank()));
}

}  // namespace

sdk::KernelPtr prepare_batch_norm(const sdk::Call& call) {
  return suits(call.tensor(0)) ? std::make_unique<BatchNorm>(call) : nullptr;
}

sdk::KernelPtr prepare_batch_norm_backward(const sdk::Call& call) {
  return suits(call.tensor(1)) ? std::make_unique<BatchNormBackward>(call) : nullptr;
}

}  // namespace keyrail::cpu

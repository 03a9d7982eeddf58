// Group normalization, one group at a time while it is in the cache, or with channels last one
// sample at a time.
#include <cmath>

#include "isa.hpp"
#include "operators/layouts.hpp"
#include "operators/operators.hpp"

namespace keyrail::cpu {
namespace {

constexpr int64_t kWorkPerElement = 6;

/// (input, weight, bias, eps) -> (output, mean, rstd), of a [batch, group, channel, ...] input
class GroupNorm final : public DenseKernel {
 public:
  explicit GroupNorm(const sdk::Call& call)
      : rows_(call.output(1).numel()),
        groups_(call.tensor(0).sizes[1]),
        channels_(call.tensor(0).sizes[2]),
        pixels_(sdk::product(call.tensor(0).sizes.subspan(3))),
        epsilon_(static_cast<float>(call.real(3))),
        threads_(useful_threads(call.tensor(0).numel() * kWorkPerElement)),
        input_(input(call, 0)),
        weight_(input(call, 1)),
        bias_(input(call, 2)),
        outputs_{output(call, 0), output(call, 1), output(call, 2)} {}

  void launch(sdk::Launch launch) override {
    const float* input = input_.read(launch);
    const float* weight = weight_.read(launch);
    const float* bias = bias_.read(launch);
    const int64_t length = channels_ * pixels_;
    parallel_for(rows_, threads_, [&](Share share) {
      for (int64_t row = share.begin; row < share.end; ++row) {
        const int64_t first = row % groups_ * channels_;
        isa().group_norm({.rows = {channels_, pixels_},
                          .input = input + row * length,
                          .weight = weight != nullptr ? weight + first : nullptr,
                          .bias = bias != nullptr ? bias + first : nullptr,
                          .epsilon = epsilon_,
                          .output = outputs_[0].data(launch) + row * length,
                          .mean = outputs_[1].data(launch) + row,
                          .rstd = outputs_[2].data(launch) + row});
      }
    });
    for (const Staged& result : outputs_) result.write_back(launch);
  }

 private:
  int64_t rows_, groups_, channels_, pixels_;
  float epsilon_;
  int threads_;
  Staged input_, weight_, bias_;
  std::array<Staged, 3> outputs_;
};

/// The group and the channel within it are innermost.
Order groups_last(int rank) {
  Order order = row_major(rank);
  std::rotate(order.begin() + 1, order.begin() + 3, order.end());
  return order;
}

/// `GroupNorm` with channels last, as a convolution leaves them.
class InterleavedGroupNorm final : public DenseKernel {
 public:
  explicit InterleavedGroupNorm(const sdk::Call& call)
      : batch_(call.tensor(0).sizes[0]),
        groups_(call.tensor(0).sizes[1]),
        sample_{sdk::product(call.tensor(0).sizes.subspan(3)), groups_ * call.tensor(0).sizes[2]},
        epsilon_(call.real(3)),
        threads_(useful_threads(call.tensor(0).numel() * kWorkPerElement)),
        inputs_{input(call, 0, groups_last(call.tensor(0).rank())), input(call, 1), input(call, 2)},
        outputs_{output(call, 0, groups_last(call.tensor(0).rank())), output(call, 1),
                 output(call, 2)},
        sums_(reserve(2 * batch_ * sample_.length * int64_t{sizeof(double)})),
        factors_(reserve_floats(3 * batch_ * sample_.length)) {}

  void launch(sdk::Launch launch) override {
    for (const Staged& each : inputs_) each.read(launch);
    parallel_for(batch_, threads_, [&](Share share) {
      for (int64_t sample = share.begin; sample < share.end; ++sample) normalize(launch, sample);
    });
    for (const Staged& each : outputs_) each.write_back(launch);
  }

 private:
  void normalize(sdk::Launch launch, int64_t sample) const {
    const int64_t channels = sample_.length;
    const int64_t width = channels / groups_;
    const float* x = inputs_[0].data(launch) + sample * sample_.count * channels;
    const float* weight = inputs_[1].data(launch);
    const float* bias = inputs_[2].data(launch);
    double* sums = sums_.in<double>(launch) + 2 * sample * channels;
    double* squares = sums + channels;
    float* center = factors_.in<float>(launch) + 3 * sample * channels;
    float* scale = center + channels;
    float* shift = scale + channels;
    // Measuring from a group's first element, in double precision, leaves nothing to cancel.
    for (int64_t c = 0; c < channels; c += width)
      std::fill_n(center + c, width, std::isfinite(x[c]) ? x[c] : 0);
    isa().column_moments({sample_, x, center, nullptr, sums, squares});
    for (int64_t group = 0; group < groups_; ++group) {
      const int64_t first = group * width;
      const auto average = [&](const double* totals) {
        return std::reduce(totals + first, totals + first + width) /
               static_cast<double>(width * sample_.count);
      };
      const double offset = average(sums);
      const double exact_mean = center[first] + offset;
      const auto mean = static_cast<float>(exact_mean);
      const double rstd =
          1 / std::sqrt(std::max(average(squares) - offset * offset, 0.0) + epsilon_);
      outputs_[1].data(launch)[sample * groups_ + group] = mean;
      outputs_[2].data(launch)[sample * groups_ + group] = static_cast<float>(rstd);
      for (int64_t c = first; c < first + width; ++c) {
        const double factor = rstd * (weight == nullptr ? 1 : weight[c]);
        center[c] = mean;
        scale[c] = static_cast<float>(factor);
        shift[c] =
            static_cast<float>((mean - exact_mean) * factor + (bias == nullptr ? 0 : bias[c]));
      }
    }
    isa().rescale_columns({sample_, x, center, scale, shift, nullptr, nullptr,
                           outputs_[0].data(launch) + sample * sample_.count * channels});
  }

  int64_t batch_, groups_;
  Rows sample_;  ///< pixels by channels
  double epsilon_;
  int threads_;
  std::array<Staged, 3> inputs_, outputs_;
  Region sums_, factors_;
};

/// (grad_output, input, weight?, mean, rstd, eps) -> (grad_input, grad_weight, grad_bias)
class GroupNormBackward final : public DenseKernel {
 public:
  explicit GroupNormBackward(const sdk::Call& call)
      : batch_(call.tensor(0).sizes[0]),
        groups_(call.tensor(0).sizes[1]),
        group_{call.tensor(0).sizes[2], sdk::product(call.tensor(0).sizes.subspan(3))},
        threads_(useful_threads(call.tensor(0).numel() * 2 * kWorkPerElement)),
        inputs_{input(call, 0), input(call, 1), input(call, 2), input(call, 3), input(call, 4)},
        outputs_{output(call, 0), output(call, 1), output(call, 2)},
        weight_sums_(reserve_floats(batch_ * groups_ * group_.count)),
        bias_sums_(reserve_floats(batch_ * groups_ * group_.count)),
        add_samples_(isa().folds(KR_COMBINE_SUM, KR_FLOAT32).each_column) {}

  void launch(sdk::Launch launch) override {
    for (const Staged& each : inputs_) each.read(launch);
    const float* weight = inputs_[2].data(launch);
    parallel_for(batch_ * groups_, threads_, [&](Share share) {
      for (int64_t row = share.begin; row < share.end; ++row) {
        const int64_t first = row * group_.count * group_.length;
        isa().group_norm_gradient(
            {.rows = group_,
             .gradient = inputs_[0].data(launch) + first,
             .input = inputs_[1].data(launch) + first,
             .weight = weight != nullptr ? weight + row % groups_ * group_.count : nullptr,
             .mean = inputs_[3].data(launch) + row,
             .rstd = inputs_[4].data(launch) + row,
             .input_gradient = outputs_[0].data(launch) + first,
             .weight_gradient = weight_sums_.in<float>(launch) + row * group_.count,
             .bias_gradient = bias_sums_.in<float>(launch) + row * group_.count});
      }
    });
    const int64_t channels = groups_ * group_.count;
    add_samples_(outputs_[1].data(launch), weight_sums_.in(launch), batch_, channels, true);
    add_samples_(outputs_[2].data(launch), bias_sums_.in(launch), batch_, channels, true);
    for (const Staged& each : outputs_) each.write_back(launch);
  }

 private:
  int64_t batch_, groups_;
  Rows group_;
  int threads_;
  std::array<Staged, 5> inputs_;
  std::array<Staged, 3> outputs_;
  Region weight_sums_, bias_sums_;
  Fold add_samples_;
};

/// In other layouts the decomposition is faster than transposing would be.
bool suits(const sdk::Tensor& input) {
  const Order order = row_major(input.rank());
  return input.numel() > 0 && (is_dense(input, order) || memory_order(input) == order);
}

}  // namespace

sdk::KernelPtr prepare_group_norm(const sdk::Call& call) {
  constexpr int64_t kFewestSamples = 2;  // the decomposition shares one among the threads
  const sdk::Tensor input = call.tensor(0);
  if (suits(input)) return std::make_unique<GroupNorm>(call);
  const bool is_interleaved = input.numel() > 0 && input.sizes[0] >= kFewestSamples &&
                              is_dense(input, groups_last(input.rank()));
  return is_interleaved ? std::make_unique<InterleavedGroupNorm>(call) : nullptr;
}

sdk::KernelPtr prepare_group_norm_backward(const sdk::Call& call) {
  return suits(call.tensor(1)) ? std::make_unique<GroupNormBackward>(call) : nullptr;
}

}  // namespace keyrail::cpu

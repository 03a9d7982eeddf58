// Layer normalization over the last dimension.
#include "isa.hpp"
#include "operators/layouts.hpp"
#include "operators/operators.hpp"

namespace keyrail::cpu {
namespace {

constexpr int64_t kWorkPerElement = 12;

/// (input, weight?, bias?, eps) -> (output, mean, rstd)
class LayerNorm final : public DenseKernel {
 public:
  explicit LayerNorm(const sdk::Call& call)
      : rows_(rows_along(call.tensor(0), call.tensor(0).rank() - 1)),
        epsilon_(static_cast<float>(call.real(3))),
        threads_(useful_threads(call.tensor(0).numel() * kWorkPerElement)),
        inputs_{input(call, 0), input(call, 1), input(call, 2)},
        outputs_{output(call, 0), output(call, 1), output(call, 2)} {}

  void launch(sdk::Launch launch) override {
    const float* input = inputs_[0].read(launch);
    const float* weight = inputs_[1].read(launch);
    const float* bias = inputs_[2].read(launch);
    parallel_for(rows_.count, threads_, [&](Share share) {
      const int64_t first = share.begin * rows_.length;
      isa().layer_norm({.rows = {share.end - share.begin, rows_.length},
                        .input = input + first,
                        .weight = weight,
                        .bias = bias,
                        .epsilon = epsilon_,
                        .output = outputs_[0].data(launch) + first,
                        .mean = outputs_[1].data(launch) + share.begin,
                        .rstd = outputs_[2].data(launch) + share.begin});
    });
    for (const Staged& each : outputs_) each.write_back(launch);
  }

 private:
  Rows rows_;
  float epsilon_;
  int threads_;
  std::array<Staged, 3> inputs_, outputs_;
};

/// (grad_output, input, weight?, mean, rstd, eps) -> (grad_input, grad_weight, grad_bias)
class LayerNormBackward final : public DenseKernel {
 public:
  explicit LayerNormBackward(const sdk::Call& call)
      : rows_(rows_along(call.tensor(0), call.tensor(0).rank() - 1)),
        chunks_(chunks_of(rows_)),
        threads_(useful_threads(call.tensor(0).numel() * 2 * kWorkPerElement)),
        inputs_{input(call, 0), input(call, 1), input(call, 2), input(call, 3), input(call, 4)},
        outputs_{output(call, 0), output(call, 1), output(call, 2)},
        weight_sums_(reserve_floats(chunks_ * rows_.length)),
        bias_sums_(reserve_floats(chunks_ * rows_.length)),
        add_chunks_(isa().folds(KR_COMBINE_SUM, KR_FLOAT32).each_column) {}

  void launch(sdk::Launch launch) override {
    const float* gradient = inputs_[0].read(launch);
    const float* input = inputs_[1].read(launch);
    const float* weight = inputs_[2].read(launch);
    const float* mean = inputs_[3].read(launch);
    const float* rstd = inputs_[4].read(launch);
    const int64_t length = rows_.length;
    parallel_for(chunks_, threads_, [&](Share share) {
      for (int64_t chunk = share.begin; chunk < share.end; ++chunk) {
        const Share rows = share_of(rows_.count, chunks_, chunk);
        const int64_t first = rows.begin * length;
        isa().layer_norm_gradient(
            {.rows = {rows.end - rows.begin, length},
             .gradient = gradient + first,
             .input = input + first,
             .weight = weight,
             .mean = mean + rows.begin,
             .rstd = rstd + rows.begin,
             .input_gradient = outputs_[0].data(launch) + first,
             .weight_gradient = weight_sums_.in<float>(launch) + chunk * length,
             .bias_gradient = bias_sums_.in<float>(launch) + chunk * length});
      }
    });
    add_chunks_(outputs_[1].data(launch), weight_sums_.in(launch), chunks_, length, true);
    add_chunks_(outputs_[2].data(launch), bias_sums_.in(launch), chunks_, length, true);
    for (const Staged& each : outputs_) each.write_back(launch);
  }

 private:
  Rows rows_;
  int64_t chunks_;
  int threads_;
  std::array<Staged, 5> inputs_;
  std::array<Staged, 3> outputs_;
  Region weight_sums_, bias_sums_;
  Fold add_chunks_;
};

}  // namespace

sdk::KernelPtr prepare_layer_norm(const sdk::Call& call) {
  return call.tensor(0).rank() == 0 ? nullptr : std::make_unique<LayerNorm>(call);
}

sdk::KernelPtr prepare_layer_norm_backward(const sdk::Call& call) {
  return call.tensor(0).rank() == 0 ? nullptr : std::make_unique<LayerNormBackward>(call);
}

}  // namespace keyrail::cpu

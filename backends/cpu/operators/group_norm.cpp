// Group normalization of a row-major tensor, one group at a time while it is in the cache.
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

}  // namespace

sdk::KernelPtr prepare_group_norm(const sdk::Call& call) {
  const sdk::Tensor input = call.tensor(0);
  // In any other layout the decomposition is faster than transposing would be.
  return is_dense(input, row_major(input.rank())) ? std::make_unique<GroupNorm>(call) : nullptr;
}

}  // namespace keyrail::cpu

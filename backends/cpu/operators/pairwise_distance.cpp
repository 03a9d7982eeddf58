// The distances between all pairs of a matrix's rows, and their gradient.
#include "isa.hpp"
#include "operators/layouts.hpp"
#include "operators/operators.hpp"

namespace keyrail::cpu {
namespace {

const Order kByColumns = {1, 0};

/// (self, p) -> distances
class PairwiseDistance final : public DenseKernel {
 public:
  explicit PairwiseDistance(const sdk::Call& call)
      : rows_{call.tensor(0).sizes[0], call.tensor(0).sizes[1]},
        power_(static_cast<float>(call.real(1))),
        threads_(useful_threads(call.output(0).numel() * rows_.length)),
        points_(input(call, 0, kByColumns)),
        output_(output(call, 0)) {}

  void launch(sdk::Launch launch) override {
    const PairsJob job{rows_, power_, points_.read(launch), output_.data(launch)};
    // An early row has many later ones to meet, so each goes with a late one.
    parallel_for(rows_.count / 2, threads_, [&](Share share) {
      for (int64_t row = share.begin; row < share.end; ++row) {
        isa().distances_after(job, row);
        if (2 * row + 2 < rows_.count) isa().distances_after(job, rows_.count - 2 - row);
      }
    });
    output_.write_back(launch);
  }

 private:
  Rows rows_;
  float power_;
  int threads_;
  Staged points_, output_;
};

/// (grad_output, self, distances, p) -> grad_input
class PairwiseDistanceBackward final : public DenseKernel {
 public:
  explicit PairwiseDistanceBackward(const sdk::Call& call)
      : rows_{call.tensor(1).sizes[0], call.tensor(1).sizes[1]},
        power_(static_cast<float>(call.real(3))),
        threads_(useful_threads(call.tensor(0).numel() * rows_.length * 2)),
        room_(reserve_floats(2 * rows_.count * threads_)),
        gradient_(input(call, 0)),
        points_(input(call, 1, kByColumns)),
        distances_(input(call, 2)),
        output_(output(call, 0)) {}

  void launch(sdk::Launch launch) override {
    const float* gradient = gradient_.read(launch);
    const float* distances = distances_.read(launch);
    const float* points = points_.read(launch);
    const int64_t count = rows_.count;
    parallel_for(count, threads_, [&](Share share) {
      float* weights = room_.in<float>(launch) + 2 * count * share.thread;
      const PairsJob job{rows_, power_, points, weights + count};
      for (int64_t row = share.begin; row < share.end; ++row) {
        for (const auto& [from, to] :
             {std::pair(gradient, weights), std::pair(distances, job.distances)}) {
          for (int64_t other = 0; other < row; ++other)
            to[other] = from[job.first_pair_of(other) + row - other - 1];
          to[row] = 0;
          std::copy_n(from + job.first_pair_of(row), count - row - 1, to + row + 1);
        }
        isa().pull_on(job, row, weights, output_.data(launch) + row * rows_.length);
      }
    });
    output_.write_back(launch);
  }

 private:
  Rows rows_;
  float power_;
  int threads_;
  Region room_;
  Staged gradient_, points_, distances_, output_;
};

}  // namespace

sdk::KernelPtr prepare_pairwise_distance(const sdk::Call& call) {
  return call.real(1) > 0 ? std::make_unique<PairwiseDistance>(call) : nullptr;
}

sdk::KernelPtr prepare_pairwise_distance_backward(const sdk::Call& call) {
  return call.real(3) > 0 ? std::make_unique<PairwiseDistanceBackward>(call) : nullptr;
}

}  // namespace keyrail::cpu

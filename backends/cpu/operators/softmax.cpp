// Softmax and its logarithm along one dimension, forward and backward.
#include "isa.hpp"
#include "operators/layouts.hpp"
#include "operators/operators.hpp"

namespace keyrail::cpu {
namespace {

constexpr int64_t kWorkPerElement = 16;

class SoftmaxKernel final : public DenseKernel {
 public:
  SoftmaxKernel(const sdk::Call& call, int dim, bool logarithmic, bool backward)
      : rows_(rows_along(call.tensor(0), dim)),
        logarithmic_(logarithmic),
        loop_(backward ? isa().softmax_gradient : isa().softmax),
        threads_(useful_threads(call.tensor(0).numel() * kWorkPerElement)) {
    const Order order = with_last(call.tensor(0).rank(), dim);
    input_ = input(call, 0, order);
    if (backward) result_ = input(call, 1, order);
    output_ = output(call, 0, order);
  }

  void launch(sdk::Launch launch) override {
    const float* input = input_.read(launch);
    const float* result = result_.read(launch);
    parallel_for(rows_.count, threads_, [&](Share share) {
      const int64_t first = share.begin * rows_.length;
      loop_({.rows = {share.end - share.begin, rows_.length},
             .logarithmic = logarithmic_,
             .input = input + first,
             .result = result == nullptr ? nullptr : result + first,
             .output = output_.data(launch) + first});
    });
    output_.write_back(launch);
  }

 private:
  Rows rows_;
  bool logarithmic_;
  void (*loop_)(const SoftmaxJob&);
  int threads_;
  Staged input_, result_, output_;
};

sdk::KernelPtr prepare(const sdk::Call& call, bool logarithmic, bool backward) {
  const sdk::Tensor along = call.tensor(backward ? 1 : 0);
  if (along.rank() == 0) return nullptr;
  const int dim = static_cast<int>(call.integer(backward ? 2 : 1) + along.rank()) % along.rank();
  // Across an outer dimension the decomposition vectorizes better.
  if (along.strides[dim] != 1) return nullptr;
  return std::make_unique<SoftmaxKernel>(call, dim, logarithmic, backward);
}

}  // namespace

sdk::KernelPtr prepare_softmax(const sdk::Call& call) { return prepare(call, false, false); }
sdk::KernelPtr prepare_log_softmax(const sdk::Call& call) { return prepare(call, true, false); }
sdk::KernelPtr prepare_softmax_backward(const sdk::Call& call) {
  return prepare(call, false, true);
}
sdk::KernelPtr prepare_log_softmax_backward(const sdk::Call& call) {
  return prepare(call, true, true);
}

}  // namespace keyrail::cpu

// The swaps of a Fisher-Yates shuffle, one after another.
#include <keyrail/sdk/error.hpp>

#include "operators/layouts.hpp"
#include "operators/operators.hpp"

namespace keyrail::cpu {
namespace {

/// (partners) -> permutation
class Shuffle final : public DenseKernel {
 public:
  explicit Shuffle(const sdk::Call& call)
      : count_(call.tensor(0).numel()),
        partners_(input(call, 0, {}, KR_INT64)),
        order_(output(call, 0, {}, KR_INT64)) {}

  void launch(sdk::Launch launch) override {
    const auto* partners = partners_.read<int64_t>(launch);
    auto* order = order_.data<int64_t>(launch);
    std::iota(order, order + count_, int64_t{0});
    for (int64_t i = count_; i-- > 0;) {
      if (partners[i] < 0 || partners[i] > i) throw sdk::index_error(partners[i], i + 1);
      std::swap(order[i], order[partners[i]]);
    }
    order_.write_back(launch);
  }

 private:
  int64_t count_;
  Staged partners_, order_;
};

}  // namespace

sdk::KernelPtr prepare_shuffle(const sdk::Call& call) { return std::make_unique<Shuffle>(call); }

}  // namespace keyrail::cpu

// The positions of each row's few largest or smallest elements, without sorting the rest.
#include "operators/layouts.hpp"
#include "operators/operators.hpp"
#include "primitives/sort_key.hpp"

namespace keyrail::cpu {
namespace {

constexpr int64_t kWorkPerElement = 8;
constexpr int64_t kLeastPassedOver = 16;  // for each that is taken; with fewer, sorting is faster

/// (self, k, dim, largest) -> positions
class TopPositions final : public DenseKernel {
 public:
  TopPositions(const sdk::Call& call, int dim)
      : rows_(rows_along(call.tensor(0), dim)),
        count_(call.integer(1)),
        flip_(call.integer(3) != 0 ? ~std::uint64_t{0} : 0),
        threads_(useful_threads(call.tensor(0).numel() * kWorkPerElement)) {
    const Order order = with_last(call.tensor(0).rank(), dim);
    input_ = input(call, 0, order);
    output_ = stage(call.output(0), KR_ROLE_OUTPUT, order, KR_INT64);
  }

  void launch(sdk::Launch launch) override {
    const float* input = input_.read(launch);
    parallel_for(rows_.count, threads_, [&](Share share) {
      std::vector<Entry> best(count_);
      for (int64_t row = share.begin; row < share.end; ++row) {
        select(input + row * rows_.length, best);
        std::ranges::transform(best, output_.data<int64_t>(launch) + row * count_,
                               &Entry::position);
      }
    });
    output_.write_back(launch);
  }

 private:
  /// Keeps `best` as a heap with the worst of them on top, and sorts it at the end.
  void select(const float* row, std::vector<Entry>& best) const {
    for (int64_t i = 0; i < count_; ++i) best[i] = {key_of(row[i]) ^ flip_, i};
    std::ranges::make_heap(best);
    for (int64_t i = count_; i < rows_.length; ++i) {
      const std::uint64_t key = key_of(row[i]) ^ flip_;
      if (key >= best.front().key) continue;
      std::ranges::pop_heap(best);
      best.back() = {key, i};
      std::ranges::push_heap(best);
    }
    std::ranges::sort_heap(best);
  }

  Rows rows_;
  int64_t count_;
  std::uint64_t flip_;
  int threads_;
  Staged input_, output_;
};

}  // namespace

sdk::KernelPtr prepare_top_positions(const sdk::Call& call) {
  const sdk::Tensor input = call.tensor(0);
  if (input.rank() == 0) return nullptr;
  const int dim = static_cast<int>(call.integer(2) + input.rank()) % input.rank();
  if (call.integer(1) > input.sizes[dim] / kLeastPassedOver) return nullptr;
  return std::make_unique<TopPositions>(call, dim);
}

}  // namespace keyrail::cpu

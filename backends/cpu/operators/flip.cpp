// A flip is a copy with negative strides, which only this side of the ABI can express.
#include <algorithm>

#include "operators/layouts.hpp"
#include "operators/operators.hpp"

namespace keyrail::cpu {
namespace {

class Flip final : public sdk::Kernel {
 public:
  Flip(Map copy, int64_t start_bytes) : copy_(std::move(copy)), start_bytes_(start_bytes) {}

  void launch(sdk::Launch launch) override {
    copy_.run_copy(launch.data(0) + start_bytes_, launch.data(1));
  }

 private:
  Map copy_;
  int64_t start_bytes_;
};

}  // namespace

/// (self, dims) -> flipped
sdk::KernelPtr prepare_flip(const sdk::Call& call) {
  const sdk::Tensor input = call.tensor(0);
  if (input.rank() == 0) return nullptr;
  Order order = row_major(input.rank());
  if (!std::ranges::contains(input.strides, 0))
    std::ranges::stable_sort(order, std::greater{}, [&](int dim) { return input.strides[dim]; });
  const sdk::Tensor output = call.output(0, order);
  Space space{{{input.dtype}, {input.dtype, KR_ROLE_OUTPUT}}, {}};
  for (int d = 0; d < input.rank(); ++d)
    space.dims.push_back({input.sizes[d], {input.strides[d], output.strides[d]}});
  int64_t start = 0;
  for (const int64_t dim : call.integers(1)) {
    Dimension& flipped = space.dims[(dim + input.rank()) % input.rank()];
    start += (flipped.size - 1) * flipped.strides[0];
    flipped.strides[0] = -flipped.strides[0];
  }
  return std::make_unique<Flip>(Map::copy(std::move(space)), start * sdk::size_of(input.dtype));
}

}  // namespace keyrail::cpu

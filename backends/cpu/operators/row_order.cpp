// Sorts a matrix's rows as a dictionary would.
#include "operators/layouts.hpp"
#include "operators/operators.hpp"
#include "primitives/sort_key.hpp"

namespace keyrail::cpu {
namespace {

/// (rows) -> positions
template <class T>
class RowOrder final : public DenseKernel {
 public:
  RowOrder(const sdk::Call& call, kr_dtype dtype)
      : rows_{call.tensor(0).sizes[0], call.tensor(0).sizes[1]},
        input_(input(call, 0, {}, dtype)),
        positions_(output(call, 0, {}, KR_INT64)) {}

  void launch(sdk::Launch launch) override {
    const T* input = input_.read<T>(launch);
    auto* positions = positions_.data<int64_t>(launch);
    std::iota(positions, positions + rows_.count, int64_t{0});
    std::stable_sort(positions, positions + rows_.count, [&](int64_t a, int64_t b) {
      const T* first = input + a * rows_.length;
      const T* second = input + b * rows_.length;
      for (int64_t i = 0; i < rows_.length; ++i) {
        if (first[i] != second[i] && key_of(first[i]) != key_of(second[i]))
          return key_of(first[i]) < key_of(second[i]);
      }
      return false;
    });
    positions_.write_back(launch);
  }

 private:
  Rows rows_;
  Staged input_, positions_;
};

}  // namespace

sdk::KernelPtr prepare_row_order(const sdk::Call& call) {
  return for_register_type<RowOrder>(call);
}

}  // namespace keyrail::cpu

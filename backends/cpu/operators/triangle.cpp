// A triangle of each matrix, as one copy and one fill per line instead of a choice per element.
#include <algorithm>

#include "operators/layouts.hpp"
#include "operators/operators.hpp"

namespace keyrail::cpu {
namespace {

// Smaller ones stay programs, which fuse with their neighbours.
constexpr int64_t kShortestLine = 64;
constexpr int64_t kFewestElements = 64 * 1024;

struct Shape {
  bool is_upper;
  int64_t diagonal;
  bool has_unit_diagonal = false;
};

class Triangle final : public sdk::Kernel {
 public:
  /// `lines` are rows here. To go by columns, hand it the transposed shape.
  Triangle(kr_dtype dtype, Rows lines, int64_t lines_per_matrix, Shape shape)
      : dtype_(dtype),
        lines_(lines),
        lines_per_matrix_(lines_per_matrix),
        shape_(shape),
        threads_(useful_threads(lines.count * lines.length)) {}

  void launch(sdk::Launch launch) override {
    sdk::visit_dtype(dtype_, [&]<class T>() {
      parallel_for(lines_.count, threads_, [&](Share share) {
        for (int64_t line = share.begin; line < share.end; ++line) {
          const int64_t at = line * lines_.length;
          cut(launch.data<T>(0) + at, launch.data<T>(1) + at, line % lines_per_matrix_);
        }
      });
    });
  }

 private:
  template <class T>
  void cut(const T* from, T* to, int64_t row) const {
    const int64_t length = lines_.length;
    const int64_t edge =
        std::clamp<int64_t>(row + shape_.diagonal + (shape_.is_upper ? 0 : 1), 0, length);
    if (shape_.is_upper) {
      std::copy(from + edge, from + length, std::fill_n(to, edge, T{}));
    } else {
      std::fill(std::copy_n(from, edge, to), to + length, T{});
    }
    if (shape_.has_unit_diagonal && row < length) to[row] = static_cast<T>(1);
  }

  kr_dtype dtype_;
  Rows lines_;
  int64_t lines_per_matrix_;
  Shape shape_;
  int threads_;
};

sdk::KernelPtr prepare_triangle(const sdk::Call& call, Shape shape) {
  const sdk::Tensor input = call.tensor(0);
  const int last = input.rank() - 1;
  const bool by_columns = input.strides[last] != 1;
  const int along = by_columns ? last - 1 : last;
  const Order order = with_last(input.rank(), along);
  if (input.numel() < kFewestElements || input.sizes[along] < kShortestLine ||
      !is_dense(input, order) || !is_dense(call.output(0, order), order)) {
    return nullptr;
  }
  shape.diagonal = std::clamp(shape.diagonal, -input.sizes[last - 1], input.sizes[last]);
  if (by_columns) shape = {!shape.is_upper, -shape.diagonal, shape.has_unit_diagonal};
  return std::make_unique<Triangle>(input.dtype, rows_along(input, along),
                                    input.sizes[by_columns ? last : last - 1], shape);
}

}  // namespace

sdk::KernelPtr prepare_tril(const sdk::Call& call) {
  return prepare_triangle(call, {false, call.integer(1)});
}

sdk::KernelPtr prepare_triu(const sdk::Call& call) {
  return prepare_triangle(call, {true, call.integer(1)});
}

sdk::KernelPtr prepare_unit_triangle(const sdk::Call& call) {
  return prepare_triangle(call, {false, 0, true});
}

}  // namespace keyrail::cpu

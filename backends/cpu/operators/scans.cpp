// Scans that carry more than the scan primitive's one total.
#include "operators/layouts.hpp"
#include "operators/operators.hpp"

namespace keyrail::cpu {
namespace {

constexpr int64_t kWorkPerElement = 8;
constexpr int64_t kAbreast = 256;

/// A dense tensor as blocks of `length` rows, in which each of the `width` columns is scanned.
class Blocks {
 public:
  Blocks(const sdk::Tensor& tensor, int64_t dim) : order(memory_order(tensor)) {
    const int along = static_cast<int>(dim + tensor.rank()) % tensor.rank();
    length = tensor.sizes[along];
    width = dense_strides(tensor.sizes, order)[along];
    count_ = tensor.numel() / (length * width);
    threads_ = useful_threads(tensor.numel() * kWorkPerElement);
  }

  /// Calls `scan(block, first column, columns)` for all columns, at most kAbreast at a time.
  void run(const auto& scan) const {
    parallel_for(count_ * width, threads_, [&](Share share) {
      for (int64_t next = share.begin; next < share.end;) {
        const int64_t column = next % width;
        const int64_t columns = std::min({kAbreast, width - column, share.end - next});
        scan(next / width, column, columns);
        next += columns;
      }
    });
  }

  Order order;
  int64_t length;
  int64_t width;

 private:
  int64_t count_;
  int threads_;
};

/// (self, dim) -> values, indices
template <bool kLargest>
struct Running {
  template <class T>
  class Extreme final : public DenseKernel {
   public:
    Extreme(const sdk::Call& call, kr_dtype dtype)
        : blocks_(call.tensor(0), call.integer(1)),
          input_(input(call, 0, blocks_.order, dtype)),
          values_(output(call, 0, blocks_.order, dtype)),
          indices_(output(call, 1, blocks_.order, KR_INT64)) {}

    void launch(sdk::Launch launch) override {
      const T* input = input_.read<T>(launch);
      T* values = values_.data<T>(launch);
      auto* indices = indices_.data<int64_t>(launch);
      blocks_.run([&](int64_t block, int64_t column, int64_t columns) {
        const int64_t at = block * blocks_.length * blocks_.width + column;
        if (blocks_.width == 1) return scan_line(input + at, values + at, indices + at);
        scan_columns(input + at, values + at, indices + at, columns);
      });
      values_.write_back(launch);
      indices_.write_back(launch);
    }

   private:
    /// The later of two equal elements wins, and only another NaN replaces a NaN.
    static bool replaces(T element, T best) {
      // NOLINTNEXTLINE(misc-redundant-expression): the test for NaN
      return (kLargest ? element >= best : element <= best) || element != element;
    }

    void scan_line(const T* input, T* values, int64_t* indices) const {
      T best = input[0];
      int64_t place = 0;
      for (int64_t i = 0, length = blocks_.length; i < length; ++i) {
        if (replaces(input[i], best)) [[unlikely]] {
          best = input[i];
          place = i;
        }
        values[i] = best;
        indices[i] = place;
      }
    }

    void scan_columns(const T* input, T* values, int64_t* indices, int64_t columns) const {
      std::array<T, kAbreast> best;
      std::array<int64_t, kAbreast> places{};
      std::copy_n(input, columns, best.begin());
      for (int64_t i = 0; i < blocks_.length; ++i) {
        const int64_t at = i * blocks_.width;
        for (int64_t j = 0; j < columns; ++j) {
          if (replaces(input[at + j], best[j])) [[unlikely]] {
            best[j] = input[at + j];
            places[j] = i;
          }
          values[at + j] = best[j];
          indices[at + j] = places[j];
        }
      }
    }

    Blocks blocks_;
    Staged input_, values_, indices_;
  };
};

/// (terms, links, dim, reverse) -> totals
template <class T>
class Recurrence final : public DenseKernel {
 public:
  Recurrence(const sdk::Call& call, kr_dtype dtype)
      : blocks_(call.tensor(0), call.integer(2)),
        is_reversed_(call.flag(3)),
        terms_(input(call, 0, blocks_.order, dtype)),
        links_(input(call, 1, blocks_.order, dtype)),
        totals_(output(call, 0, blocks_.order, dtype)) {}

  void launch(sdk::Launch launch) override {
    const T* terms = terms_.read<T>(launch);
    const T* links = links_.read<T>(launch);
    T* totals = totals_.data<T>(launch);
    const int64_t length = blocks_.length;
    const int64_t width = blocks_.width;
    blocks_.run([&](int64_t block, int64_t column, int64_t columns) {
      const int64_t at = (block * length + (is_reversed_ ? length - 1 : 0)) * width + column;
      const int64_t link =
          (block * (length - 1) + (is_reversed_ ? length - 2 : 0)) * width + column;
      if (columns == 1) return scan<1>(terms + at, links + link, totals + at, 1);
      scan<kAbreast>(terms + at, links + link, totals + at, columns);
    });
    totals_.write_back(launch);
  }

 private:
  template <int64_t kMost>
  void scan(const T* terms, const T* links, T* totals, int64_t columns) const {
    const int64_t step = is_reversed_ ? -blocks_.width : blocks_.width;
    const int64_t count = std::min(columns, kMost);
    std::array<double, kMost> sums;  // a float32 sum would stop growing at 2^24
    for (int64_t j = 0; j < count; ++j) sums[j] = totals[j] = terms[j];
    for (int64_t i = 1, length = blocks_.length; i < length; ++i) {
      for (int64_t j = 0; j < count; ++j) {
        sums[j] = terms[i * step + j] + links[(i - 1) * step + j] * sums[j];
        totals[i * step + j] = static_cast<T>(sums[j]);
      }
    }
  }

  Blocks blocks_;
  bool is_reversed_;
  Staged terms_, links_, totals_;
};

}  // namespace

sdk::KernelPtr prepare_cummax(const sdk::Call& call) {
  return call.tensor(0).rank() == 0 ? nullptr : for_register_type<Running<true>::Extreme>(call);
}

sdk::KernelPtr prepare_cummin(const sdk::Call& call) {
  return call.tensor(0).rank() == 0 ? nullptr : for_register_type<Running<false>::Extreme>(call);
}

sdk::KernelPtr prepare_recurrence(const sdk::Call& call) {
  return for_floating_type<Recurrence>(call);
}

}  // namespace keyrail::cpu

// Joining consecutive stretches of one dimension, and its transpose.
#include <keyrail/sdk/error.hpp>

#include "isa.hpp"
#include "operators/layouts.hpp"
#include "operators/operators.hpp"

namespace keyrail::cpu {
namespace {

/// Dense data as rows of `size` items, each of `width` elements, and each row's bounds.
class SegmentKernel : public DenseKernel {
 protected:
  SegmentKernel(const sdk::Call& call, const sdk::Tensor& data, kr_dtype dtype)
      : count_(call.tensor(1).sizes.back() - 1),
        rows_(call.tensor(1).numel() / (count_ + 1)),
        size_(data.sizes[call.tensor(1).rank() - 1]),
        width_(data.numel() / (rows_ * size_)),
        threads_(useful_threads(data.numel())),
        input_(input(call, 0, {}, dtype)),
        bounds_(input(call, 1, {}, KR_INT64)),
        output_(output(call, 0, {}, dtype)) {}

  /// Calls `visit(segment, first item, items)`, counting on through all rows.
  void for_each_segment(sdk::Launch launch, const auto& visit) const {
    const auto* bounds = bounds_.read<int64_t>(launch);
    parallel_for(rows_ * count_, threads_, [&](Share share) {
      int64_t row = share.begin / count_;
      for (int64_t segment = share.begin; segment < share.end; ++segment) {
        if (segment == (row + 1) * count_) ++row;
        const int64_t start = bounds[segment + row];
        const int64_t end = bounds[segment + row + 1];
        if (start < 0 || start > end || end > size_)
          throw sdk::Error(KR_VALUE_ERROR, "the bounds are out of order or range");
        visit(segment, row * size_ + start, end - start);
      }
    });
  }

  int64_t count_, rows_, size_, width_;
  int threads_;
  Staged input_, bounds_, output_;
};

kr_combiner combiner_named(std::string_view reduce) {
  if (reduce == "sum") return KR_COMBINE_SUM;
  if (reduce == "prod") return KR_COMBINE_PRODUCT;
  return reduce == "amin" ? KR_COMBINE_MIN : KR_COMBINE_MAX;
}

/// (data, bounds, reduce) -> totals
template <class T>
class JoinSegments final : public SegmentKernel {
 public:
  JoinSegments(const sdk::Call& call, kr_dtype dtype)
      : SegmentKernel(call, call.tensor(0), dtype),
        folds_(isa().folds(combiner_named(call.string(2)), dtype)) {
    folds_.each_row(&identity_, &identity_, 1, 0, true);
  }

  void launch(sdk::Launch launch) override {
    const T* data = input_.read<T>(launch);
    T* totals = output_.data<T>(launch);
    for_each_segment(launch, [&](int64_t segment, int64_t first, int64_t items) {
      T* total = totals + segment * width_;
      if (items == 0) std::fill_n(total, width_, identity_);
      for (int64_t done = 0; done < items; done += kItemsPerFold) {
        const T* tile = data + (first + done) * width_;
        const int64_t count = std::min(kItemsPerFold, items - done);
        width_ == 1 ? folds_.each_row(total, tile, 1, count, done == 0)
                    : folds_.each_column(total, tile, count, width_, done == 0);
      }
    });
    output_.write_back(launch);
  }

 private:
  static constexpr int64_t kItemsPerFold = 1024;  // bounds the rounding of a long sum

  Folds folds_;
  T identity_{};
};

/// (totals, bounds, size) -> data
template <class T>
class SpreadSegments final : public SegmentKernel {
 public:
  SpreadSegments(const sdk::Call& call, kr_dtype dtype)
      : SegmentKernel(call, call.output(0), dtype) {}

  void launch(sdk::Launch launch) override {
    const T* totals = input_.read<T>(launch);
    T* data = output_.data<T>(launch);
    for_each_segment(launch, [&](int64_t segment, int64_t first, int64_t items) {
      if (width_ == 1) return static_cast<void>(std::fill_n(data + first, items, totals[segment]));
      for (int64_t item = first; item < first + items; ++item)
        std::copy_n(totals + segment * width_, width_, data + item * width_);
    });
    for (int64_t row = 0; row < rows_; ++row) {
      const int64_t* bounds = bounds_.data<int64_t>(launch) + row * (count_ + 1);
      T* items = data + row * size_ * width_;
      std::fill(items, items + bounds[0] * width_, T{0});
      std::fill(items + bounds[count_] * width_, items + size_ * width_, T{0});
    }
    output_.write_back(launch);
  }
};

}  // namespace

sdk::KernelPtr prepare_join_segments(const sdk::Call& call) {
  return for_floating_type<JoinSegments>(call);
}

sdk::KernelPtr prepare_spread_segments(const sdk::Call& call) {
  return for_floating_type<SpreadSegments>(call);
}

}  // namespace keyrail::cpu

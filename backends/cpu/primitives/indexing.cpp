// The gather and scatter primitives.
#include <algorithm>

#include "primitives/combine.hpp"
#include "primitives/lines.hpp"
#include "primitives/primitives.hpp"

namespace keyrail::cpu {
namespace {

enum Slot { kSource, kIndex, kOutput };

constexpr int64_t kWorkPerElement = 32;
constexpr int64_t kShortestLine = 16;  // that repays starting one

/// One line of positions.
struct Line {
  int64_t length;
  int64_t source_stride;
  int64_t index_stride;
  int64_t output_stride;
  int64_t extent;
  int64_t step;

  /// Whether one index moves the whole line, as one block of memory. Embeddings are like this.
  bool is_row() const { return index_stride == 0 && source_stride == 1 && output_stride == 1; }

  int64_t offset(int64_t index) const {
    if (index < 0 || index >= extent) [[unlikely]] {
      fail(index);
    }
    return index * step;
  }

  [[noreturn, gnu::noinline]] void fail(int64_t index) const {
    throw sdk::index_error(index, extent);
  }
};

using LineLoop = void (*)(Line line, const void* source, const int64_t* index, void* output);

template <class T>
T normalized(T element) {
  if constexpr (std::is_same_v<T, sdk::Bool>) return T(static_cast<bool>(element));
  return element;
}

template <class T>
void gather_line(Line line, const void* source, const int64_t* index, void* output) {
  const auto* from = static_cast<const T*>(source);
  auto* to = static_cast<T*>(output);
  if (line.is_row()) {
    from += line.offset(*index);
    std::transform(from, from + line.length, to, normalized<T>);
    return;
  }
  if (line.index_stride == 0) {
    from += line.offset(*index);
#pragma GCC unroll 4
    for (int64_t i = 0; i < line.length; ++i)
      to[i * line.output_stride] = normalized(from[i * line.source_stride]);
    return;
  }
  for (int64_t i = 0; i < line.length; ++i) {
    const int64_t offset = line.offset(index[i * line.index_stride]);
    to[i * line.output_stride] = normalized(from[i * line.source_stride + offset]);
  }
}

template <class T, kr_combiner kCombiner>
void scatter_line(Line line, const void* source, const int64_t* index, void* output) {
  const auto* from = static_cast<const T*>(source);
  auto* to = static_cast<T*>(output);
  const auto join = [](T old, T value) {
    if constexpr (kCombiner == KR_COMBINE_REPLACE) return normalized(value);
    return static_cast<T>(combine<kCombiner, sdk::Widened<T>>(old, value));
  };
  if (std::is_floating_point_v<T> && line.is_row()) {
    to += line.offset(*index);
    std::transform(to, to + line.length, from, to, [&](T old, T value) {
      // In a row, a conditional becomes a vector's selection.
      if constexpr (std::is_floating_point_v<T> &&
                    (kCombiner == KR_COMBINE_MIN || kCombiner == KR_COMBINE_MAX))
        return (kCombiner == KR_COMBINE_MIN ? value < old : value > old) || std::isnan(value)
                   ? value
                   : old;
      return join(old, value);
    });
    return;
  }
  if (std::is_floating_point_v<T> && line.index_stride == 0) {
    to += line.offset(*index);
#pragma GCC unroll 4
    for (int64_t i = 0; i < line.length; ++i)
      to[i * line.output_stride] = join(to[i * line.output_stride], from[i * line.source_stride]);
    return;
  }
  for (int64_t i = 0; i < line.length; ++i) {
    T& target = to[i * line.output_stride + line.offset(index[i * line.index_stride])];
    target = join(target, from[i * line.source_stride]);
  }
}

class IndexKernel final : public sdk::Kernel {
 public:
  IndexKernel(const kr_primitive& primitive, const Space& space, LineLoop loop)
      : lines_(space), loop_(loop), element_size_(sdk::size_of(space.operands[kSource].dtype)) {
    const std::vector<int64_t>& strides = lines_.line().strides;
    line_ = {lines_.line().size, strides[kSource], strides[kIndex],
             strides[kOutput],   primitive.extent, primitive.step};
    threads_ = useful_threads(space.numel() * (line_.is_row() ? 4 : kWorkPerElement));
    // Threads share out only leading dimensions in which no two positions can collide.
    for (int d = 0; d + 1 < space.rank() && space.dims[d].strides[kOutput] != 0; ++d) {
      groups_ *= space.dims[d].size;
    }
    // Failing that, each takes the rows that go to its own part of the output.
    shares_rows_ = groups_ == 1 && primitive.kind == KR_SCATTER && line_.index_stride == 0 &&
                   line_.output_stride == 1 && line_.extent >= kShortestLine;
    // Or they share each line, in pieces long enough not to fight over cache lines.
    if (groups_ == 1 && line_.output_stride != 0) pieces_ = divide_up(line_.length, kPiece);
    // A line that steps further than the index does touches a new stretch of memory with each
    // element. A few such stretches at a time stay in the cache from one line to the next.
    const int64_t indexed_stride = strides[primitive.kind == KR_GATHER ? kSource : kOutput];
    band_ = indexed_stride > std::max(line_.step, kShortestLine) ? kShortestLine : line_.length;
  }

  void launch(sdk::Launch launch) override {
    if (shares_rows_) return scatter_rows(launch);
    parallel_for(groups_ * pieces_, threads_, [&](Share share) {
      Line line = line_;
      Share columns{0, line_.length, 0};
      Share lines{0, lines_.count(), 0};
      if (pieces_ > 1) {
        columns = {share.begin * kPiece, std::min(line_.length, share.end * kPiece), 0};
      } else if (groups_ > 1) {
        const int64_t per_group = lines_.count() / groups_;
        lines = {share.begin * per_group, share.end * per_group, 0};
      }
      for (int64_t first = columns.begin; first < columns.end; first += band_) {
        line.length = std::min(band_, columns.end - first);
        lines_.run(launch, lines, [&](const Lines::Cursors& at) {
          loop_(line, pointer_at<void>(at[kSource] + first * line.source_stride * element_size_),
                pointer_at<int64_t>(at[kIndex]) + first * line.index_stride,
                pointer_at<void>(at[kOutput] + first * line.output_stride * element_size_));
        });
      }
    });
  }

 private:
  static constexpr int64_t kPiece = 256;

  void scatter_rows(sdk::Launch launch) const {
    parallel_for(line_.extent, threads_, [&](Share share) {
      lines_.run(launch, {0, lines_.count(), 0}, [&](const Lines::Cursors& at) {
        const int64_t* index = pointer_at<int64_t>(at[kIndex]);
        const int64_t row = std::clamp<int64_t>(*index, 0, line_.extent - 1);  // a bad one is seen
        if (row >= share.begin && row < share.end)
          loop_(line_, pointer_at<void>(at[kSource]), index, pointer_at<void>(at[kOutput]));
      });
    });
  }

  Lines lines_;
  LineLoop loop_;
  int64_t element_size_;
  Line line_{};
  int threads_;
  bool shares_rows_;
  int64_t band_;
  int64_t groups_ = 1;
  int64_t pieces_ = 1;
};

Space merged(Space space) {
  space.merge();
  return space;
}

/// Makes lines of a dimension along which the source or the index is contiguous, if the last is not
/// one. Dimensions in which positions can collide must keep their order.
Space along_memory(Space space, int64_t step) {
  const auto may_collide = [](const Dimension& dim) { return dim.strides[kOutput] == 0; };
  const auto gaps = [step](const Dimension& dim) {
    return std::ranges::count_if(dim.strides, [](int64_t stride) { return stride > 1; }) +
           (step > 1 && dim.strides[kIndex] != 0 ? 1 : 0);
  };
  auto best = space.dims.end() - 1;
  for (auto dim = best; dim-- != space.dims.begin();) {
    const bool may_move =
        !may_collide(*dim) || std::none_of(dim + 1, space.dims.end(), may_collide);
    if (may_move && dim->size >= kShortestLine && gaps(*dim) < gaps(*best)) best = dim;
  }
  std::rotate(best, best + 1, space.dims.end());
  return space;
}

}  // namespace

sdk::KernelPtr prepare_gather(const kr_primitive& primitive) {
  const LineLoop loop = sdk::visit_dtype(primitive.operands[kSource].dtype,
                                         []<class T>() -> LineLoop { return gather_line<T>; });
  return std::make_unique<IndexKernel>(primitive, merged(Space::of(primitive)), loop);
}

sdk::KernelPtr prepare_scatter(const kr_primitive& primitive) {
  const LineLoop loop = visit_combiner(
      primitive.operands[kSource].dtype, primitive.combiner,
      []<class T, kr_combiner kCombiner>() -> LineLoop { return scatter_line<T, kCombiner>; });
  return std::make_unique<IndexKernel>(
      primitive, along_memory(merged(Space::of(primitive)), primitive.step), loop);
}

}  // namespace keyrail::cpu

// The scan primitive.
#include "primitives/combine.hpp"
#include "primitives/lines.hpp"
#include "primitives/primitives.hpp"

namespace keyrail::cpu {
namespace {

constexpr int64_t kWorkPerElement = 32;
constexpr int64_t kAbreast = 256;

/// Scans `count` lines that lie side by side along `across`.
using LinesLoop = void (*)(const Dimension& line, const Dimension& across, int64_t count,
                           const Lines::Cursors& at);

template <class T, kr_combiner kCombiner>
void scan_lines(const Dimension& line, const Dimension& across, int64_t count,
                const Lines::Cursors& at) {
  using Value = sdk::Widened<T>;
  // A float32 running sum would stop growing at 2^24.
  using Total = std::conditional_t<std::is_floating_point_v<Value>, double, Value>;
  const auto scan = [length = line.size, down = std::array{line.strides[0], line.strides[1]},
                     aside = std::array{across.strides[0], across.strides[1]},
                     &at](auto& totals, int64_t width) {
    const T* input = pointer_at<T>(at[0]);
    T* output = pointer_at<T>(at[1]);
    for (int64_t i = 0; i < length; ++i) {
      for (int64_t j = 0; j < width; ++j) {
        const Total value = static_cast<Value>(input[i * down[0] + j * aside[0]]);
        totals[j] = i == 0 ? value : combine<kCombiner>(totals[j], value);
        output[i * down[1] + j * aside[1]] = static_cast<T>(static_cast<Value>(totals[j]));
      }
    }
  };
  if (count == 1) {
    std::array<Total, 1> total{};  // stays in a register
    scan(total, 1);
  } else {
    std::array<Total, kAbreast> totals;
    scan(totals, count);
  }
}

class ScanKernel final : public sdk::Kernel {
 public:
  ScanKernel(Space space, LinesLoop loop)
      : threads_(useful_threads(space.numel() * kWorkPerElement)),
        element_size_(sdk::size_of(space.operands[0].dtype)),
        line_(space.pop()),
        rows_(space),
        loop_(loop) {
    // Lines whose neighbours are nearer than their own next elements advance together.
    const Dimension& across = rows_.line();
    if (across.strides[0] < line_.strides[0] && across.strides[1] < line_.strides[1])
      width_ = kAbreast;
  }

  void launch(sdk::Launch launch) override {
    const Dimension& across = rows_.line();
    parallel_for(rows_.count() * across.size, threads_, [&](Share share) {
      int64_t next = share.begin;
      const Share rows{share.begin / across.size, divide_up(share.end, across.size), 0};
      int64_t row_start = rows.begin * across.size;
      rows_.run(launch, rows, [&](const Lines::Cursors& row) {
        for (const int64_t end = std::min(share.end, row_start + across.size); next < end;) {
          const int64_t count = std::min(width_, end - next);
          const int64_t bytes = (next - row_start) * element_size_;
          loop_(line_, across, count,
                {row[0] + bytes * across.strides[0], row[1] + bytes * across.strides[1]});
          next += count;
        }
        row_start += across.size;
      });
    });
  }

 private:
  int threads_;
  int64_t element_size_;
  Dimension line_;
  Lines rows_;  // of lines
  LinesLoop loop_;
  int64_t width_ = 1;
};

}  // namespace

sdk::KernelPtr prepare_scan(const kr_primitive& primitive) {
  const LinesLoop loop = visit_combiner(
      primitive.operands[0].dtype, primitive.combiner,
      []<class T, kr_combiner kCombiner>() -> LinesLoop { return scan_lines<T, kCombiner>; });
  return std::make_unique<ScanKernel>(Space::of(primitive), loop);
}

}  // namespace keyrail::cpu

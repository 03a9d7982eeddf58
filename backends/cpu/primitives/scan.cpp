// The scan primitive.
#include "primitives/combine.hpp"
#include "primitives/lines.hpp"
#include "primitives/primitives.hpp"

namespace keyrail::cpu {
namespace {

constexpr int64_t kWorkPerElement = 32;

using LineLoop = void (*)(const Dimension& line, const Lines::Cursors& at);

template <class T, kr_combiner kCombiner>
void scan_line(const Dimension& line, const Lines::Cursors& at) {
  using Value = sdk::Widened<T>;
  // A float32 running sum would stop growing at 2^24.
  using Total = std::conditional_t<std::is_floating_point_v<Value>, double, Value>;
  const T* input = pointer_at<T>(at[0]);
  T* output = pointer_at<T>(at[1]);
  const int64_t length = line.size;
  const int64_t input_stride = line.strides[0];
  const int64_t output_stride = line.strides[1];
  Total total{};
  for (int64_t i = 0; i < length; ++i) {
    const Total value = static_cast<Value>(input[i * input_stride]);
    total = i == 0 ? value : combine<kCombiner>(total, value);
    output[i * output_stride] = static_cast<T>(static_cast<Value>(total));
  }
}

class ScanKernel final : public sdk::Kernel {
 public:
  ScanKernel(const Space& space, LineLoop loop)
      : lines_(space), loop_(loop), threads_(useful_threads(space.numel() * kWorkPerElement)) {}

  void launch(sdk::Launch launch) override {
    parallel_for(lines_.count(), threads_, [&](Share share) {
      lines_.run(launch, share, [&](const Lines::Cursors& at) { loop_(lines_.line(), at); });
    });
  }

 private:
  Lines lines_;
  LineLoop loop_;
  int threads_;
};

}  // namespace

sdk::KernelPtr prepare_scan(const kr_primitive& primitive) {
  const LineLoop loop = visit_combiner(
      primitive.operands[0].dtype, primitive.combiner,
      []<class T, kr_combiner kCombiner>() -> LineLoop { return scan_line<T, kCombiner>; });
  return std::make_unique<ScanKernel>(Space::of(primitive), loop);
}

}  // namespace keyrail::cpu

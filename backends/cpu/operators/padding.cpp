// Padding of any mode and its gradient, in one walk through memory.
#include <algorithm>

#include "operators/layouts.hpp"
#include "operators/operators.hpp"

namespace keyrail::cpu {
namespace {

enum class Mode { kConstant, kReflect, kReplicate, kCircular };

/// A dimension, or neighbouring ones without padding.
struct Axis {
  /// Calls `body(place in the padded tensor, the place inside that it shows)` for both margins.
  void for_each_margin(Mode mode, const auto& body) const {
    const bool is_circular = mode == Mode::kCircular;
    const int64_t step = mode == Mode::kReflect ? 1 : 0;
    for (int64_t i = 1; i <= before; ++i) body(before - i, is_circular ? size - i : i * step);
    for (int64_t i = 1; i <= after; ++i)
      body(before + size - 1 + i, is_circular ? i - 1 : size - 1 - i * step);
  }

  int64_t size, before, after;
  int64_t stride, padded_stride;
};

/// Its arguments begin with (tensor, pad, mode).
class PaddingKernel : public DenseKernel {
 protected:
  PaddingKernel(const sdk::Call& call, const sdk::Tensor& plain, const sdk::Tensor& padded)
      : order_(memory_order(call.output(0))),
        mode_(call.string(2) == "constant"    ? Mode::kConstant
              : call.string(2) == "reflect"   ? Mode::kReflect
              : call.string(2) == "replicate" ? Mode::kReplicate
                                              : Mode::kCircular),
        threads_(useful_threads(padded.numel() * 2)),
        input_(input(call, 0, order_)),
        output_(output(call, 0, order_)) {
    const sdk::Integers pad = call.integers(1);
    const std::vector<int64_t> strides = dense_strides(plain.sizes, order_);
    const std::vector<int64_t> padded_strides = dense_strides(padded.sizes, order_);
    const auto is_plain = [](const Axis& axis) { return axis.before + axis.after == 0; };
    axes_.push_back({1, 0, 0, plain.numel(), padded.numel()});
    for (const int d : order_) {
      const auto index = 2 * static_cast<std::size_t>(plain.rank() - 1 - d);
      const int64_t before = index < pad.size() ? pad[index] : 0;
      Axis axis{plain.sizes[d], before, padded.sizes[d] - plain.sizes[d] - before, strides[d],
                padded_strides[d]};
      if (is_plain(axes_.back()) && (is_plain(axis) || axes_.back().size == 1)) {
        axis.size *= axes_.back().size;
        axes_.pop_back();
      }
      axes_.push_back(axis);
    }
    if (axes_.size() > 1 && is_plain(axes_.back())) axes_.pop_back();  // the strides span it
  }

  /// Calls `body(begin, end)` for the inside of `axis`. Threads share the outermost one.
  void share_inside(const Axis* axis, const auto& body) const {
    if (axis != axes_.data()) return body(0, axis->size);
    parallel_for(axis->size, threads_, [&](Share share) { body(share.begin, share.end); });
  }

  Mode mode() const { return mode_; }
  const Axis* first() const { return axes_.data(); }
  bool is_last(const Axis* axis) const { return axis == &axes_.back(); }
  const Staged& source() const { return input_; }
  const Staged& target() const { return output_; }

 private:
  Order order_;
  Mode mode_;
  int threads_;
  Staged input_, output_;
  std::vector<Axis> axes_;
};

/// (self, pad, mode, value) -> padded
class Pad final : public PaddingKernel {
 public:
  explicit Pad(const sdk::Call& call)
      : PaddingKernel(call, call.tensor(0), call.output(0)), value_(input(call, 3)) {}

  void launch(sdk::Launch launch) override {
    const float* value = value_.read(launch);
    fill(first(), source().read(launch), target().data(launch), value != nullptr ? *value : 0);
    target().write_back(launch);
  }

 private:
  void fill(const Axis* axis, const float* from, float* to, float value) const {
    float* inside = to + axis->before * axis->padded_stride;
    share_inside(axis, [&](int64_t begin, int64_t end) {
      if (is_last(axis)) {
        std::copy(from + begin * axis->stride, from + end * axis->stride,
                  inside + begin * axis->stride);
      } else if (is_last(axis + 1) && axis[1].stride == 1) {
        fill_lines(axis[1], from + begin * axis->stride, inside + begin * axis->padded_stride,
                   end - begin, value);
      } else {
        for (int64_t i = begin; i < end; ++i)
          fill(axis + 1, from + i * axis->stride, inside + i * axis->padded_stride, value);
      }
    });
    const int64_t step = axis->padded_stride;
    axis->for_each_margin(mode(), [&](int64_t place, int64_t shown) {
      if (mode() == Mode::kConstant) {
        std::fill_n(to + place * step, step, value);
      } else {
        std::copy_n(inside + shown * step, step, to + place * step);
      }
    });
  }

  /// Lines are often short, so each margin element is set in a run of them at once.
  void fill_lines(const Axis line, const float* from, float* to, int64_t count, float value) const {
    const int64_t length = line.before + line.size + line.after;
    const int64_t run = divide_up(kElementsInCache, length);
    for (int64_t first = 0; first < count; first += run) {
      const int64_t end = std::min(first + run, count);
      for (int64_t i = first; i < end; ++i)
        std::copy_n(from + i * line.size, line.size, to + i * length + line.before);
      line.for_each_margin(mode(), [&](int64_t place, int64_t shown) {
        const float* source = mode() == Mode::kConstant ? &value : from + shown;
        const int64_t step = mode() == Mode::kConstant ? 0 : line.size;
        for (int64_t i = first; i < end; ++i) to[i * length + place] = source[i * step];
      });
    }
  }

  static constexpr int64_t kElementsInCache = 2048;

  Staged value_;
};

/// (grad_output, pad, mode) -> grad_input
class PadBackward final : public PaddingKernel {
 public:
  explicit PadBackward(const sdk::Call& call)
      : PaddingKernel(call, call.output(0), call.tensor(0)) {}

  void launch(sdk::Launch launch) override {
    fold(first(), source().read(launch), target().data(launch), false);
    target().write_back(launch);
  }

 private:
  void fold(const Axis* axis, const float* from, float* to, bool adds) const {
    const auto move = [&](int64_t place, int64_t shown, int64_t count, bool adds_here) {
      const float* terms = from + place * axis->padded_stride;
      float* totals = to + shown * axis->stride;
      if (!is_last(axis)) {
        for (int64_t i = 0; i < count; ++i)
          fold(axis + 1, terms + i * axis->padded_stride, totals + i * axis->stride, adds_here);
      } else if (adds_here) {
        std::transform(terms, terms + count * axis->stride, totals, totals, std::plus());
      } else {
        std::copy_n(terms, count * axis->stride, totals);
      }
    };
    share_inside(axis, [&](int64_t begin, int64_t end) {
      move(axis->before + begin, begin, end - begin, adds);
    });
    axis->for_each_margin(mode(), [&](int64_t place, int64_t shown) {
      if (is_last(axis) && axis->stride == 1) {
        to[shown] += from[place];
      } else {
        move(place, shown, 1, true);
      }
    });
  }
};

}  // namespace

sdk::KernelPtr prepare_pad(const sdk::Call& call) {
  return call.tensor(0).rank() > 0 ? std::make_unique<Pad>(call) : nullptr;
}

sdk::KernelPtr prepare_pad_backward(const sdk::Call& call) {
  return call.tensor(0).rank() > 0 ? std::make_unique<PadBackward>(call) : nullptr;
}

}  // namespace keyrail::cpu

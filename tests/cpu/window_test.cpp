// Convolution and max pooling against loops over every window.
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <optional>
#include <thread>

#include "cpu/native.hpp"

namespace keyrail::test {
namespace {

Sizes joined(Sizes first, const Sizes& rest) {
  first.append_range(rest);
  return first;
}

struct Window {
  Sizes input, taps, stride, padding, dilation;

  Sizes output() const {
    Sizes sizes;
    for (std::size_t d = 0; d < input.size(); ++d) {
      sizes.push_back((input[d] + 2 * padding[d] - (taps[d] - 1) * dilation[d] - 1) / stride[d] +
                      1);
    }
    return sizes;
  }

  /// Calls `visit(output position, tap, input position)`, but not in the padding.
  void for_each_tap(
      const std::function<void(const Sizes&, const Sizes&, const Sizes&)>& visit) const {
    Sizes in(input.size());
    for_each_position(output(), [&](const Sizes& out) {
      for_each_position(taps, [&](const Sizes& tap) {
        for (std::size_t d = 0; d < input.size(); ++d) {
          in[d] = out[d] * stride[d] - padding[d] + tap[d] * dilation[d];
          if (in[d] < 0 || in[d] >= input[d]) return;
        }
        visit(out, tap, in);
      });
    });
  }
};

Window random_window() {
  Window window;
  for (std::int64_t rank = random_integer(1, 3), d = 0; d < rank; ++d) {
    window.input.push_back(random_integer(5, rank == 1 ? 30 : 7));
    window.taps.push_back(random_integer(1, 3));
    window.stride.push_back(random_integer(1, 3));
    window.padding.push_back(random_integer(0, window.taps.back() / 2));
    window.dilation.push_back(random_integer(1, 2));
  }
  return window;
}

/// The three passes of a convolution of whole numbers, which every method computes exactly.
class Convolution {
 public:
  Convolution(const Window& window, std::int64_t images, std::int64_t groups, std::int64_t inputs,
              std::int64_t outputs, std::optional<double> planted = {})
      : window_(window),
        groups_(groups),
        x_(zeros(joined({images, groups * inputs}, window.input)).fill(-3, 3)),
        w_(zeros(joined({groups * outputs, inputs}, window.taps)).fill(-3, 3)),
        bias_(zeros({groups * outputs}).fill(-3, 3)),
        g_(zeros(joined({images, groups * outputs}, window.output())).fill(-3, 3)),
        y_(zeros(g_.sizes())),
        dx_(zeros(x_.sizes())),
        dw_(zeros(w_.sizes())) {
    if (planted) {
      x_.set(x_.offset_of({1, 3, 1, 2}), {.real = *planted});
      g_.set(g_.offset_of({2, 5, 1, 2}), {.real = *planted});
    }
    for_each_position(y_.sizes(), [&](const Sizes& p) { add(y_, p, at(bias_, {p[1]})); });
    window.for_each_tap([&](const Sizes& out, const Sizes& tap, const Sizes& in) {
      Sizes at_x = joined({0, 0}, in);
      Sizes at_w = joined({0, 0}, tap);
      Sizes at_y = joined({0, 0}, out);
      for_each_position({images, groups * outputs, inputs}, [&](const Sizes& p) {
        at_x[0] = at_y[0] = p[0];
        at_w[0] = at_y[1] = p[1];
        at_w[1] = p[2];
        at_x[1] = p[1] / outputs * inputs + p[2];
        add(y_, at_y, at(x_, at_x) * at(w_, at_w));
        add(dx_, at_x, at(g_, at_y) * at(w_, at_w));
        add(dw_, at_w, at(g_, at_y) * at(x_, at_x));
      });
    });
  }

  void expect_all() const {
    expect("_convolution_forward", {x_, w_, bias_}, y_);
    expect("_convolution_backward_input", {g_, w_, x_.sizes()}, dx_);
    expect("_convolution_backward_weight", {g_, x_, w_.sizes()}, dw_);
  }

 private:
  void expect(const char* name, std::vector<Argument> arguments, const Array& result) const {
    arguments.insert(arguments.end(), {window_.stride, window_.padding, window_.dilation, groups_});
    expect_native(name, arguments, {result}, 0);
  }

  Window window_;
  std::int64_t groups_;
  Array x_, w_, bias_, g_, y_, dx_, dw_;
};

TEST(CpuConvolution, RandomWindows) {
  for (int round = 0; round < 60 && !HasFailure(); ++round) {
    Convolution(random_window(), random_integer(1, 3), pick({1, 1, 1, 3}), pick({1, 2, 5}),
                pick({1, 4, 17}))
        .expect_all();
  }
}

TEST(CpuConvolution, ThreeByThreeWithManyChannels) {
  Convolution({{3, 5}, {3, 3}, {1, 1}, {1, 1}, {1, 1}}, 35, 1, 17, 31).expect_all();
  Convolution({{6, 4}, {3, 3}, {1, 1}, {0, 3}, {1, 1}}, 13, 1, 32, 16).expect_all();
}

TEST(CpuConvolution, WhatIsNotFiniteReachesOnlyItsOwnWindows) {
  for (const double planted : {INFINITY, -INFINITY, NAN}) {
    Convolution({{3, 5}, {3, 3}, {1, 1}, {1, 1}, {1, 1}}, 17, 1, 17, 31, planted).expect_all();
  }
}

TEST(CpuConvolution, WithAThreadCountThatChanges) {
  const Convolution direct({{9, 9}, {3, 3}, {2, 2}, {1, 1}, {1, 1}}, 16, 1, 16, 16);
  const Convolution winograd({{2, 2}, {3, 3}, {1, 1}, {1, 1}, {1, 1}}, 400, 1, 16, 32);
  for_each_thread_count([&] {
    direct.expect_all();
    winograd.expect_all();
  });
}

TEST(CpuConvolution, FromManyThreadsAtOnce) {
  const Convolution convolution({{9, 9}, {3, 3}, {2, 2}, {1, 1}, {1, 1}}, 8, 2, 16, 16);
  std::vector<std::jthread> threads;
  for (int i = 0; i < 8; ++i) threads.emplace_back([&] { convolution.expect_all(); });
}

TEST(CpuMaxPool, RandomWindows) {
  for (int round = 0; round < 60 && !HasFailure(); ++round) {
    Window window = random_window();
    const Sizes planes{random_integer(1, 3), pick({1, 3, 16, 25})};
    if (planes[1] <= 3) window.input.back() += random_integer(0, 70);  // rows that fill vectors
    const Sizes sizes = joined(planes, window.input);
    Array x(KR_FLOAT32, KR_ROLE_INPUT, sizes,
            pick({dense_strides(sizes), channels_last_strides(sizes), random_strides(sizes)}));
    x.fill(-3, 3).set(0, {.real = pick<double>({NAN, -INFINITY})});
    Array y = zeros(joined(planes, window.output()));
    Array indices = zeros(y.sizes(), KR_INT64).fill(-1, -1);
    const Array g = zeros(y.sizes()).fill(-3, 3);
    Array dx = zeros(sizes);
    const Array pixels(KR_INT64, KR_ROLE_INDEX, window.input);
    for_each_position(planes, [&](const Sizes& plane) {
      const auto index_at = [&](const Sizes& out) { return indices.offset_of(joined(plane, out)); };
      window.for_each_tap([&](const Sizes& out, const Sizes& /*tap*/, const Sizes& in) {
        const double value = at(x, joined(plane, in));
        if (indices.get(index_at(out)).integer >= 0 && !std::isnan(value) &&
            !(value > at(y, joined(plane, out))))
          return;
        y.set(y.offset_of(joined(plane, out)), {.real = value});
        indices.set(index_at(out), {.integer = pixels.offset_of(in)});
      });
      window.for_each_tap([&](const Sizes& out, const Sizes& /*tap*/, const Sizes& in) {
        if (indices.get(index_at(out)).integer != pixels.offset_of(in)) return;
        add(dx, joined(plane, in), at(g, joined(plane, out)));
      });
    });
    expect_native("_max_pool_forward",
                  {x, window.taps, window.stride, window.padding, window.dilation, 0}, {y, indices},
                  0);
    expect_native("_max_pool_backward",
                  {g, indices, sizes, window.taps, window.stride, window.padding, window.dilation},
                  {dx}, 0);
  }
}

}  // namespace
}  // namespace keyrail::test

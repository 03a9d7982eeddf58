// The transforms of Winograd's F(2 x 2, 3 x 3), with channels in the lanes.
#include "simd/loops.hpp"
#include "simd/vector.hpp"
#include "threads.hpp"

namespace keyrail::cpu::KEYRAIL_ISA {
namespace {

using hn::Add;
using hn::Sub;

template <int kCount>
using Line = std::array<Floats, kCount>;

Floats half(Floats x) { return hn::Mul(x, splat(0.5F)); }

Line<4> spread_input(const Line<4>& x) {
  return {Sub(x[0], x[2]), Add(x[1], x[2]), Sub(x[2], x[1]), Sub(x[1], x[3])};
}

Line<4> spread_filter(const Line<3>& w) {
  const Floats ends = Add(w[0], w[2]);
  return {w[0], half(Add(ends, w[1])), half(Sub(ends, w[1])), w[2]};
}

Line<2> collect_output(const Line<4>& m) {
  return {Add(Add(m[0], m[1]), m[2]), Sub(Sub(m[1], m[2]), m[3])};
}

Line<3> collect_filter(const Line<4>& m) {
  const Floats middle = half(Add(m[1], m[2]));
  return {Add(m[0], middle), half(Sub(m[1], m[2])), Add(middle, m[3])};
}

Line<4> spread_output(const Line<2>& y) {
  return {y[0], Add(y[0], y[1]), Sub(y[0], y[1]), hn::Neg(y[1])};
}

/// Applies `kLine` along the rows of a square and then down its columns. `load(i)` and
/// `store(i, value)` number the elements in row-major order.
template <int kFrom, int kTo, Line<kTo> (*kLine)(const Line<kFrom>&), class Load, class Store>
void transform(const Load& load, const Store& store) {
  std::array<Line<kFrom>, kTo> columns;
  unroll<kFrom>([&](auto i) {
    Line<kFrom> row;
    unroll<kFrom>([&](auto j) { row[j] = load(i * kFrom + j); });
    const Line<kTo> result = kLine(row);
    unroll<kTo>([&](auto j) { columns[j][i] = result[j]; });
  });
  unroll<kTo>([&](auto j) {
    const Line<kTo> result = kLine(columns[j]);
    unroll<kTo>([&](auto i) { store(i * kTo + j, result[i]); });
  });
}

/// Calls `body(c, lanes, pixel, planes)` for each tile and vector of channels. The tile's square is
/// of the input if kSide is 4, else of the output; `pixel(i, use)` calls `use(address)` if its
/// element i lies in the image.
template <int kSide, class Body>
void for_each_tile(const TilesJob& given, const Body& body) {
  const TilesJob job = given;  // a copy cannot be what the stores change
  const int64_t height = kSide == 4 ? job.down.input : job.down.output;
  const int64_t width = kSide == 4 ? job.across.input : job.across.output;
  const int64_t tiles_down = divide_up(job.down.output, 2);
  const int64_t tiles_across = divide_up(job.across.output, 2);
  int64_t image = job.first / tiles_across / tiles_down;
  int64_t row = job.first / tiles_across % tiles_down;
  int64_t column = job.first % tiles_across;
  for (int64_t tile = 0; tile < job.count; ++tile) {
    const int64_t top = 2 * row - (kSide == 4 ? job.down.padding : 0);
    const int64_t left = 2 * column - (kSide == 4 ? job.across.padding : 0);
    const int64_t corner = ((image * height + top) * width + left) * job.channels;
    for_each_vector<float>(job.channels, [&](int64_t c, auto lanes) {
      const auto pixel = [&](int i, auto use) {
        const auto y = static_cast<std::uint64_t>(top + i / kSide);  // so that -1 is too large
        const auto x = static_cast<std::uint64_t>(left + i % kSide);
        if (y >= static_cast<std::uint64_t>(height) || x >= static_cast<std::uint64_t>(width))
          return;
        use(job.images + (corner + (i / kSide * width + i % kSide) * job.channels + c));
      };
      body(c, lanes, pixel, job.planes.from(0, tile * job.channels + c));
    });
    if (++column < tiles_across) continue;
    column = 0;
    if (++row < tiles_down) continue;
    row = 0;
    ++image;
  }
}

template <int kSide, Line<4> (*kLine)(const Line<kSide>&)>
[[gnu::flatten]] void spread_tiles(const TilesJob& job) {
  for_each_tile<kSide>(job, [](int64_t /*c*/, auto lanes, auto pixel, Matrix<float> planes) {
    const auto load = [&](int i) {
      Floats value = splat(0.0F);
      pixel(i, [&](const float* at) { value = lanes.load(at); });
      return value;
    };
    transform<kSide, 4, kLine>(load,
                               [&](int i, Floats value) { lanes.store(value, planes.row(i)); });
  });
}

/// Zero times a number is NaN just if the number is not finite, and a sum remembers that.
class FiniteCheck {
 public:
  void see(Floats value) { total_ = hn::MulAdd(value, splat(0.0F), total_); }
  bool passed() const { return sum_of_lanes(total_) == 0; }

 private:
  Floats total_ = splat(0.0F);
};

[[gnu::flatten]] bool collect_outputs(const TilesJob& job) {
  FiniteCheck check;
  for_each_tile<2>(job, [&](int64_t c, auto lanes, auto pixel, Matrix<float> planes) {
    const Floats bias = job.bias == nullptr ? splat(0.0F) : lanes.load(job.bias + c);
    const auto store = [&](int i, Floats value) {
      check.see(value);
      pixel(i, [&](float* at) { lanes.store(Add(value, bias), at); });
    };
    transform<4, 2, collect_output>([&](int i) { return lanes.load(planes.row(i)); }, store);
  });
  return check.passed();
}

[[gnu::flatten]] void spread_filters(const FiltersJob& job) {
  for_each_vector<float>(job.count, [taps = job.taps, planes = job.planes](int64_t j, auto lanes) {
    transform<3, 4, spread_filter>(
        [&](int i) { return lanes.load(taps.row(i) + j); },
        [&](int i, Floats value) { lanes.store(value, planes.row(i) + j); });
  });
}

[[gnu::flatten]] bool collect_filters(const FiltersJob& job) {
  FiniteCheck check;
  for_each_vector<float>(job.count, [&](int64_t j, auto lanes) {
    const auto store = [&](int i, Floats value) {
      check.see(value);
      lanes.store(value, job.taps.row(i) + j);
    };
    transform<4, 3, collect_filter>([&](int i) { return lanes.load(job.planes.row(i) + j); },
                                    store);
  });
  return check.passed();
}

}  // namespace

constinit const WinogradTransforms kWinograd{
    .spread_inputs = spread_tiles<4, spread_input>,
    .spread_filters = spread_filters,
    .collect_outputs = collect_outputs,
    .collect_filters = collect_filters,
    .spread_outputs = spread_tiles<2, spread_output>,
};

}  // namespace keyrail::cpu::KEYRAIL_ISA

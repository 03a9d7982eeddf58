// The loops of pairwise distances, with a point in each lane.
#include <cmath>

#include "simd/library.hpp"
#include "simd/loops.hpp"

namespace keyrail::cpu::KEYRAIL_ISA {
namespace {

/// Sums that are kept apart, so that their additions overlap.
constexpr int kChains = 4;

HWY_NOINLINE Floats raised(Floats x, float power) { return library::pow(x, splat(power)); }

void measure(const PairsJob& job, int64_t row, const auto& join, const auto& finish) {
  const int64_t count = job.points.count;
  const int64_t later = count - row - 1;
  float* distances = job.distances + job.first_pair_of(row);
  const auto run = [&]<int kVectors>(int64_t first, auto lanes) {
    std::array<Floats, kVectors> totals;
    unroll<kVectors>([&](auto v) { totals[v] = splat(0.0F); });
    for (int64_t column = 0; column < job.points.length; ++column) {
      const float* own = job.columns + column * count + row;
      unroll<kVectors>([&](auto v) {
        const Floats others = lanes.load(own + 1 + first + v * kLanes<float>);
        totals[v] = join(totals[v], hn::Sub(splat(*own), others));
      });
    }
    unroll<kVectors>(
        [&](auto v) { lanes.store(finish(totals[v]), distances + first + v * kLanes<float>); });
  };
  int64_t done = 0;
  for (; done + kChains * kLanes<float> <= later; done += kChains * kLanes<float>)
    run.template operator()<kChains>(done, Whole<float>());
  for_each_vector<float>(
      later - done, [&](int64_t i, auto lanes) { run.template operator()<1>(done + i, lanes); });
}

/// `slope(gap, distance)` is weighted, and summed over the other points.
void pull(const PairsJob& job, int64_t row, const float* weights, float* output,
          const auto& slope) {
  const auto [count, length] = job.points;
  for (int64_t first = 0; first < length; first += kChains) {
    std::array<Floats, kChains> totals;
    std::array<const float*, kChains> columns;
    unroll<kChains>([&](auto c) {
      totals[c] = splat(0.0F);
      columns[c] = job.columns + std::min<int64_t>(first + c, length - 1) * count;
    });
    for_each_vector<float>(count, [&](int64_t i, auto lanes) {
      unroll<kChains>([&](auto c) {
        const Floats gap =
            lanes.keep(hn::Sub(splat(columns[c][row]), lanes.load(columns[c] + i)), splat(0.0F));
        totals[c] = hn::MulAdd(slope(gap, lanes.load(job.distances + i)), lanes.load(weights + i),
                               totals[c]);
      });
    });
    unroll<kChains>([&](auto c) {
      if (first + c < length) output[first + c] = sum_of_lanes(totals[c]);
    });
  }
}

/// `size` with the sign of `gap`, or 0 where that is 0.
Floats along(Floats gap, Floats size) {
  return hn::IfThenZeroElse(hn::Eq(gap, splat(0.0F)), hn::CopySign(size, gap));
}

}  // namespace

[[gnu::flatten]] void distances_after(const PairsJob& job, int64_t row) {
  const float p = job.power;
  const auto as_it_is = [](Floats total) { return total; };
  if (p == 2) {
    measure(
        job, row, [](Floats total, Floats gap) { return hn::MulAdd(gap, gap, total); },
        [](Floats total) { return hn::Sqrt(total); });
  } else if (p == 1) {
    measure(
        job, row, [](Floats total, Floats gap) { return hn::Add(total, hn::Abs(gap)); }, as_it_is);
  } else if (std::isinf(p)) {
    measure(
        job, row, [](Floats total, Floats gap) { return maximum(total, hn::Abs(gap)); }, as_it_is);
  } else {
    measure(
        job, row, [&](Floats total, Floats gap) { return hn::Add(total, raised(hn::Abs(gap), p)); },
        [&](Floats total) { return raised(total, 1 / p); });
  }
}

[[gnu::flatten]] void pull_on(const PairsJob& job, int64_t row, float* weights, float* output) {
  const float p = job.power;
  if (p == 2) {
    for_each_vector<float>(job.points.count, [&](int64_t i, auto lanes) {
      const Floats distance = lanes.load(job.distances + i);
      const Floats share = hn::Div(lanes.load(weights + i), distance);
      lanes.store(hn::IfThenZeroElse(hn::Eq(distance, splat(0.0F)), share), weights + i);
    });
    pull(job, row, weights, output, [](Floats gap, Floats /*distance*/) { return gap; });
  } else if (p == 1) {
    pull(job, row, weights, output,
         [](Floats gap, Floats /*distance*/) { return along(gap, splat(1.0F)); });
  } else if (std::isinf(p)) {
    pull(job, row, weights, output, [](Floats gap, Floats distance) {
      return along(gap, hn::IfThenElseZero(hn::Eq(hn::Abs(gap), distance), splat(1.0F)));
    });
  } else {
    pull(job, row, weights, output, [&](Floats gap, Floats distance) {
      const Floats share =
          hn::IfThenZeroElse(hn::Eq(distance, splat(0.0F)), hn::Div(gap, distance));
      return along(share, raised(hn::Abs(share), p - 1));
    });
  }
}

}  // namespace keyrail::cpu::KEYRAIL_ISA

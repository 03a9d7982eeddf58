// The loops of grid sampling, with points in the lanes.
#include "simd/loops.hpp"
#include "simd/math.hpp"

namespace keyrail::cpu::KEYRAIL_ISA {
namespace {

using Offsets = Vector<std::int32_t>;
using Flags = hn::Mask<Tag<float>>;

/// Positions in samples, and their derivatives by the coordinates.
struct Points {
  Floats at;
  Floats slope;
};

/// Where the padding mode takes points that may lie outside.
Points bring_inside(const GridJob& job, float last, Points points) {
  if (job.padding == GridJob::kZeros) return points;
  auto [at, slope] = points;
  const float low = job.align_corners ? 0 : -0.5F;
  const float span = last - 2 * low;
  if (job.padding == GridJob::kReflection && span > 0) {
    const Floats period = splat(2 * span);
    const Floats shifted = hn::Sub(at, splat(low));
    const Floats phase = hn::NegMulAdd(hn::Floor(hn::Div(shifted, period)), period, shifted);
    const Flags is_mirrored = hn::Gt(phase, splat(span));
    at = hn::Add(hn::IfThenElse(is_mirrored, hn::Sub(period, phase), phase), splat(low));
    slope = hn::IfThenElse(is_mirrored, hn::Neg(slope), slope);
  }
  const Flags is_inside = hn::And(hn::Gt(at, splat(0.0F)), hn::Lt(at, splat(last)));
  return {minimum(maximum(at, splat(0.0F)), splat(last)), hn::IfThenElseZero(is_inside, slope)};
}

/// The weight of a sample `kSteps` after the one below a point, and its derivative by their
/// distance.
template <int kTaps, int kSteps>
std::pair<Floats, Floats> weight_at(Floats fraction) {
  constexpr float kA = -0.75F;  // of Keys's cubic convolution
  const Floats x = hn::Abs(hn::Sub(fraction, splat(float{kSteps})));
  if constexpr (kTaps < 4) {
    constexpr float kFall = 1 - kTaps;
    return {polynomial(x, 1.0F, kFall), polynomial(x, kFall, 0.0F)};
  } else if constexpr (kSteps == 0 || kSteps == 1) {
    return {polynomial(x, 1.0F, 0.0F, -kA - 3, kA + 2),
            polynomial(x, 0.0F, -2 * kA - 6, 3 * kA + 6)};
  } else {
    return {polynomial(x, -4 * kA, 8 * kA, -5 * kA, kA), polynomial(x, 8 * kA, -10 * kA, 3 * kA)};
  }
}

/// The samples around each point along one dimension.
template <int kTaps>
struct Neighbours {
  void find(const GridJob& job, const GridAxis& axis, Floats coordinate) {
    const auto last = static_cast<float>(axis.size - 1);
    const float low = job.align_corners ? 0 : -0.5F;
    const Floats scale = splat(last / 2 - low);
    Points points{hn::Add(hn::Mul(hn::Add(coordinate, splat(1.0F)), scale), splat(low)), scale};
    // Cubic interpolation pads each tap; the others move the point itself.
    if (kTaps < 4) points = bring_inside(job, last, points);
    const Floats below = hn::Floor(points.at);
    unroll<kTaps>([&](auto tap) {
      constexpr int kSteps = kTaps == 4 ? decltype(tap)::value - 1 : decltype(tap)::value;
      const auto [weight, change] = weight_at<kTaps, kSteps>(hn::Sub(points.at, below));
      weights[tap] = weight;
      slopes[tap] = hn::Mul(change, kSteps > 0 ? hn::Neg(points.slope) : points.slope);
      Floats sample = kTaps == 1 ? hn::Round(points.at) : hn::Add(below, splat(float{kSteps}));
      if (kTaps == 4) sample = bring_inside(job, last, {sample, scale}).at;
      // NaN counts as inside, so that its weight reaches the result.
      is_outside[tap] = hn::Or(hn::Lt(sample, splat(0.0F)), hn::Gt(sample, splat(last)));
      const Flags is_later = hn::AndNot(is_outside[tap], hn::Gt(sample, splat(0.0F)));
      offsets[tap] =
          hn::Mul(hn::ConvertTo(Tag<std::int32_t>(), hn::IfThenElseZero(is_later, sample)),
                  splat(axis.stride));
    });
  }

  std::array<Floats, kTaps> weights;
  std::array<Floats, kTaps> slopes;  // of the weights, by the coordinate
  std::array<Offsets, kTaps> offsets;
  std::array<Flags, kTaps> is_outside;
};

/// The box of samples around each point. Digit d of a sample's number is its tap along axis d.
template <int kAxes, int kTaps>
struct Box {
  static constexpr int kRank = kAxes;
  static constexpr int kDigitBits = kTaps / 2;
  static constexpr int kCount = 1 << (kDigitBits * kRank);

  Box(const GridJob& job, int64_t first, int64_t count) {
    const Offsets lanes =
        hn::Min(hn::Iota(Tag<std::int32_t>(), 0), splat(static_cast<std::int32_t>(count - 1)));
    const Offsets places = hn::Mul(lanes, splat(std::int32_t{kRank}));
    unroll<kRank>([&](auto d) {
      axes[d].find(job, job.axes[d],
                   hn::GatherIndex(Tag<float>(), job.grid + first * kRank + d, places));
    });
    for (int k = 0; k < kCount; ++k) {
      offsets[k] = axes[0].offsets[tap(k, 0)];
      is_outside[k] = axes[0].is_outside[tap(k, 0)];
      for (int d = 1; d < kRank; ++d) {
        offsets[k] = hn::Add(offsets[k], axes[d].offsets[tap(k, d)]);
        is_outside[k] = hn::Or(is_outside[k], axes[d].is_outside[tap(k, d)]);
      }
      weights[k] = weight(k, -1);
    }
  }

  static int tap(int k, int d) { return k >> (kDigitBits * d) & (kTaps - 1); }

  /// Or its derivative by the coordinate `by`.
  Floats weight(int k, int by) const {
    Floats product = splat(1.0F);
    unroll<kRank>([&](auto d) {
      product = hn::Mul(product, (d == by ? axes[d].slopes : axes[d].weights)[tap(k, d)]);
    });
    return hn::IfThenZeroElse(is_outside[k], product);
  }

  Floats value(int k, const float* channel) const {
    return hn::IfThenZeroElse(is_outside[k], hn::GatherIndex(Tag<float>(), channel, offsets[k]));
  }

  std::array<Neighbours<kTaps>, kRank> axes;
  std::array<Offsets, kCount> offsets;
  std::array<Flags, kCount> is_outside;
  std::array<Floats, kCount> weights;
};

template <class V>
auto spilled(V vector) {
  std::array<Lane<V>, kLanes<Lane<V>>> lanes;
  Whole<Lane<V>>().store(vector, lanes.data());
  return lanes;
}

void sample(const GridJob& job, const auto& box, int64_t first, auto lanes) {
  for (int64_t c = 0; c < job.channels; ++c) {
    Floats total = splat(0.0F);
    for (int k = 0; k < box.kCount; ++k)
      total = hn::MulAdd(box.weights[k], box.value(k, job.image + c * job.channel_stride), total);
    lanes.store(total, job.samples.row(c) + first);
  }
}

template <class Samples>
void pull_on_grid(const GridJob& job, const Samples& box, int64_t first, auto lanes) {
  constexpr int kRank = Samples::kRank;
  std::array<Floats, kRank> totals;
  totals.fill(splat(0.0F));
  for (int k = 0; k < Samples::kCount; ++k) {
    Floats product = splat(0.0F);
    for (int64_t c = 0; c < job.channels; ++c) {
      product = hn::MulAdd(lanes.load(job.samples.row(c) + first),
                           box.value(k, job.image + c * job.channel_stride), product);
    }
    unroll<kRank>([&](auto d) { totals[d] = hn::MulAdd(product, box.weight(k, d), totals[d]); });
  }
  unroll<kRank>([&](auto d) {
    const auto values = spilled(totals[d]);
    for (int64_t i = 0; i < lanes.count(); ++i)
      job.grid_gradient[(first + i) * kRank + d] = values[i];
  });
}

/// One by one, since points may share a sample.
void spread_on_image(const GridJob& job, const auto& box, int64_t first, auto lanes) {
  for (int k = 0; k < box.kCount; ++k) {
    const auto offsets = spilled(box.offsets[k]);
    for (int64_t c = 0; c < job.channels; ++c) {
      const Floats terms = hn::Mul(lanes.load(job.samples.row(c) + first), box.weights[k]);
      const auto values = spilled(hn::IfThenZeroElse(box.is_outside[k], terms));
      float* channel = job.image_gradient + c * job.channel_stride;
      for (int64_t i = 0; i < lanes.count(); ++i) channel[offsets[i]] += values[i];
    }
  }
}

template <int kRank, int kTaps>
[[gnu::flatten]] void run(const GridJob& given) {
  const GridJob job = given;  // a copy cannot be what the stores change
  for (int64_t first = job.begin; first < job.end; first += kLanes<float>) {
    const Partial<float> lanes(std::min(kLanes<float>, job.end - first));
    const Box<kRank, kTaps> box(job, first, lanes.count());
    if (job.grid_gradient != nullptr) {
      pull_on_grid(job, box, first, lanes);
    } else if (job.image_gradient != nullptr) {
      spread_on_image(job, box, first, lanes);
    } else {
      sample(job, box, first, lanes);
    }
  }
}

}  // namespace

void sample_grid(const GridJob& job) {
  if (job.taps == 4) return run<2, 4>(job);
  if (job.taps == 2) return job.rank == 2 ? run<2, 2>(job) : run<3, 2>(job);
  job.rank == 2 ? run<2, 1>(job) : run<3, 1>(job);
}

}  // namespace keyrail::cpu::KEYRAIL_ISA

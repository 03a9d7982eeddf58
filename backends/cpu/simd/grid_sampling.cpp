// The loops of linear grid sampling, with points in the lanes.
#include "simd/loops.hpp"
#include "simd/vector.hpp"

namespace keyrail::cpu::KEYRAIL_ISA {
namespace {

using Offsets = Vector<std::int32_t>;
using Flags = hn::Mask<Tag<float>>;

/// The two samples around each point along one dimension.
struct Neighbours {
  Neighbours() = default;

  Neighbours(const GridJob& job, const GridAxis& axis, Floats coordinate) {
    const auto size = static_cast<float>(axis.size);
    const float low = job.align_corners ? 0 : -0.5F;
    const float span = size - 1 - 2 * low;
    const Floats zero = splat(0.0F);
    slope = splat(span / 2);
    Floats at = hn::Add(hn::Mul(hn::Add(coordinate, splat(1.0F)), slope), splat(low));
    if (job.padding == GridJob::kReflection && span > 0) {
      const Floats period = splat(2 * span);
      const Floats shifted = hn::Sub(at, splat(low));
      const Floats phase = hn::NegMulAdd(hn::Floor(hn::Div(shifted, period)), period, shifted);
      const Flags is_mirrored = hn::Gt(phase, splat(span));
      at = hn::Add(hn::IfThenElse(is_mirrored, hn::Sub(period, phase), phase), splat(low));
      slope = hn::IfThenElse(is_mirrored, hn::Neg(slope), slope);
    }
    if (job.padding != GridJob::kZeros) {
      slope = hn::IfThenElseZero(hn::And(hn::Gt(at, zero), hn::Lt(at, splat(size - 1))), slope);
      at = minimum(maximum(at, zero), splat(size - 1));
    }
    const Floats below = hn::Floor(at);
    weights = {hn::Sub(splat(1.0F), hn::Sub(at, below)), hn::Sub(at, below)};
    slope = hn::IfThenElse(hn::IsNaN(at), at, slope);
    unroll<2>([&](auto side) {
      // NaN counts as inside, so that its weight reaches the result.
      const Floats sample = hn::Add(below, splat(float{side}));
      is_outside[side] = hn::Or(hn::Lt(sample, zero), hn::Ge(sample, splat(size)));
      const Flags is_later = hn::AndNot(is_outside[side], hn::Gt(sample, zero));
      offsets[side] =
          hn::Mul(hn::ConvertTo(Tag<std::int32_t>(), hn::IfThenElseZero(is_later, sample)),
                  splat(axis.stride));
    });
  }

  std::array<Floats, 2> weights;
  std::array<Offsets, 2> offsets;
  std::array<Flags, 2> is_outside;
  Floats slope;  // of the second weight, by the coordinate
};

/// The box of samples around each point. Bit d of a corner's number is its side along axis d.
template <int kRank>
struct Corners {
  static constexpr int kCount = 1 << kRank;

  Corners(const GridJob& job, int64_t first, int64_t count) {
    const Offsets lanes =
        hn::Min(hn::Iota(Tag<std::int32_t>(), 0), splat(static_cast<std::int32_t>(count - 1)));
    const Offsets places = hn::Mul(lanes, splat(std::int32_t{kRank}));
    unroll<kRank>([&](auto d) {
      axes[d] = {job, job.axes[d],
                 hn::GatherIndex(Tag<float>(), job.grid + first * kRank + d, places)};
    });
    unroll<kCount>([&](auto corner) {
      offsets[corner] = axes[0].offsets[corner & 1];
      is_outside[corner] = axes[0].is_outside[corner & 1];
      unroll<kRank - 1>([&](auto d) {
        const int side = corner >> (d + 1) & 1;
        offsets[corner] = hn::Add(offsets[corner], axes[d + 1].offsets[side]);
        is_outside[corner] = hn::Or(is_outside[corner], axes[d + 1].is_outside[side]);
      });
      weights[corner] = weight(corner, -1);
    });
  }

  /// Or its derivative by the coordinate `by`.
  Floats weight(int corner, int by) const {
    Floats product = splat(1.0F);
    unroll<kRank>([&](auto d) {
      const int side = corner >> d & 1;
      const Floats slope = side == 1 ? axes[d].slope : hn::Neg(axes[d].slope);
      product = hn::Mul(product, d == by ? slope : axes[d].weights[side]);
    });
    return hn::IfThenZeroElse(is_outside[corner], product);
  }

  Floats value(int corner, const float* channel) const {
    return hn::IfThenZeroElse(is_outside[corner],
                              hn::GatherIndex(Tag<float>(), channel, offsets[corner]));
  }

  std::array<Neighbours, kRank> axes;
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

template <int kRank>
void sample(const GridJob& job, const Corners<kRank>& corners, int64_t first, auto lanes) {
  for (int64_t c = 0; c < job.channels; ++c) {
    Floats total = splat(0.0F);
    unroll<Corners<kRank>::kCount>([&](auto k) {
      total = hn::MulAdd(corners.weights[k], corners.value(k, job.image + c * job.channel_stride),
                         total);
    });
    lanes.store(total, job.samples.row(c) + first);
  }
}

template <int kRank>
void pull_on_grid(const GridJob& job, const Corners<kRank>& corners, int64_t first, auto lanes) {
  std::array<Floats, kRank> totals;
  totals.fill(splat(0.0F));
  unroll<Corners<kRank>::kCount>([&](auto k) {
    Floats product = splat(0.0F);
    for (int64_t c = 0; c < job.channels; ++c) {
      product = hn::MulAdd(lanes.load(job.samples.row(c) + first),
                           corners.value(k, job.image + c * job.channel_stride), product);
    }
    unroll<kRank>(
        [&](auto d) { totals[d] = hn::MulAdd(product, corners.weight(k, d), totals[d]); });
  });
  unroll<kRank>([&](auto d) {
    const auto values = spilled(totals[d]);
    for (int64_t i = 0; i < lanes.count(); ++i)
      job.grid_gradient[(first + i) * kRank + d] = values[i];
  });
}

/// One by one, since points may share a sample.
template <int kRank>
void spread_on_image(const GridJob& job, const Corners<kRank>& corners, int64_t first, auto lanes) {
  unroll<Corners<kRank>::kCount>([&](auto k) {
    const auto offsets = spilled(corners.offsets[k]);
    for (int64_t c = 0; c < job.channels; ++c) {
      const Floats terms = hn::Mul(lanes.load(job.samples.row(c) + first), corners.weights[k]);
      const auto values = spilled(hn::IfThenZeroElse(corners.is_outside[k], terms));
      float* channel = job.image_gradient + c * job.channel_stride;
      for (int64_t i = 0; i < lanes.count(); ++i) channel[offsets[i]] += values[i];
    }
  });
}

template <int kRank>
[[gnu::flatten]] void run(const GridJob job) {  // a copy cannot be what the stores change
  for (int64_t first = job.begin; first < job.end; first += kLanes<float>) {
    const Partial<float> lanes(std::min(kLanes<float>, job.end - first));
    const Corners<kRank> corners(job, first, lanes.count());
    if (job.grid_gradient != nullptr) {
      pull_on_grid(job, corners, first, lanes);
    } else if (job.image_gradient != nullptr) {
      spread_on_image(job, corners, first, lanes);
    } else {
      sample(job, corners, first, lanes);
    }
  }
}

}  // namespace

void sample_grid(const GridJob& job) { job.rank == 2 ? run<2>(job) : run<3>(job); }

}  // namespace keyrail::cpu::KEYRAIL_ISA

// The loop of max pooling, with channels in the lanes.
#include <limits>

#include "simd/loops.hpp"
#include "simd/vector.hpp"

namespace keyrail::cpu::KEYRAIL_ISA {
namespace {

/// The input positions that a window covers along one dimension, padding left out.
struct Covered {
  int64_t begin;
  int64_t end;
  int64_t step;

  Covered(const Slide& slide, int64_t position)
      : begin(slide.start(position)),
        end(std::min(slide.input, begin + (slide.taps - 1) * slide.dilation + 1)),
        step(slide.dilation) {
    while (begin < 0) begin += step;
  }
};

using Indices = Vector<std::int32_t>;

template <class Lanes>
HWY_INLINE void store_indices(Indices value, Lanes lanes, int64_t* to) {
  std::array<std::int32_t, kLanes<float>> narrow;
  Whole<std::int32_t>().store(value, narrow.data());
  for_each_vector<int64_t>(lanes.count(), [&](int64_t i, auto wide) {
    const hn::Rebind<std::int32_t, Tag<int64_t>> half;
    wide.store(hn::PromoteTo(Tag<int64_t>(), hn::LoadU(half, narrow.data() + i)), to + i);
  });
}

}  // namespace

[[gnu::flatten]] void max_pool(const MaxPoolJob& given) {
  const MaxPoolJob job = given;  // a copy cannot be what the stores change
  const Slide& depth = job.slides[0];
  const Slide& height = job.slides[1];
  const Slide& width = job.slides[2];
  const int64_t channels = job.channels;
  int64_t out = job.begin * width.output * channels;
  for (int64_t line = job.begin; line < job.end; ++line) {
    const Covered planes(depth, line / height.output % depth.output);
    const Covered rows(height, line % height.output);
    const int64_t image = line / (height.output * depth.output);
    const float* input = job.input + image * depth.input * height.input * width.input * channels;
    for (int64_t position = 0; position < width.output; ++position, out += channels) {
      const Covered columns(width, position);
      for_each_vector<float>(channels, [&](int64_t c, auto lanes) {
        const auto index_of = [](int64_t pixel) { return splat(static_cast<std::int32_t>(pixel)); };
        Floats best = splat(-std::numeric_limits<float>::infinity());
        Indices where =
            index_of((planes.begin * height.input + rows.begin) * width.input + columns.begin);
        for (int64_t z = planes.begin; z < planes.end; z += planes.step) {
          for (int64_t y = rows.begin; y < rows.end; y += rows.step) {
            for (int64_t x = columns.begin; x < columns.end; x += columns.step) {
              const int64_t pixel = (z * height.input + y) * width.input + x;
              const Floats value = lanes.load(input + pixel * channels + c);
              const auto better = hn::Or(hn::Gt(value, best), hn::IsNaN(value));
              best = hn::IfThenElse(better, value, best);
              where = hn::IfThenElse(hn::RebindMask(Tag<std::int32_t>(), better), index_of(pixel),
                                     where);
            }
          }
        }
        lanes.store(best, job.output + out + c);
        store_indices(where, lanes, job.indices + out + c);
      });
    }
  }
}

}  // namespace keyrail::cpu::KEYRAIL_ISA

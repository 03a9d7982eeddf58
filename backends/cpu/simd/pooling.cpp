// The loop of max pooling, with channels or else neighbouring windows in the lanes.
#include <cmath>
#include <limits>

#include "simd/copy.hpp"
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

  Covered(int64_t begin, int64_t end) : begin(begin), end(end), step(1) {}
};

struct Window {
  /// Calls `body(pixel)` in row-major order.
  void for_each_pixel(const auto& body) const {
    for (int64_t z = planes.begin; z < planes.end; z += planes.step) {
      for (int64_t y = rows.begin; y < rows.end; y += rows.step) {
        for (int64_t x = columns.begin; x < columns.end; x += columns.step) body(pixel(z, y, x));
      }
    }
  }

  int64_t pixel(int64_t z, int64_t y, int64_t x) const { return (z * height + y) * width + x; }
  int64_t first_pixel() const { return pixel(planes.begin, rows.begin, columns.begin); }

  Covered planes, rows, columns;
  int64_t height, width;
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

/// The first largest value wins, or else the last NaN. A lane's pixels are `shifts` past the
/// window's.
template <class Lanes>
HWY_INLINE void pool_lanes(const Window& window, Indices shifts, const auto& load, Lanes lanes,
                           float* output, int64_t* indices) {
  const auto index_of = [](int64_t pixel) { return splat(static_cast<std::int32_t>(pixel)); };
  Floats best = splat(-std::numeric_limits<float>::infinity());
  Indices where = index_of(window.first_pixel());
  window.for_each_pixel([&](int64_t pixel) {
    const Floats value = load(pixel);
    const auto better = hn::Or(hn::Gt(value, best), hn::IsNaN(value));
    best = hn::IfThenElse(better, value, best);
    where = hn::IfThenElse(hn::RebindMask(Tag<std::int32_t>(), better), index_of(pixel), where);
  });
  lanes.store(best, output);
  store_indices(hn::Add(where, shifts), lanes, indices);
}

void pool_channels(const Window& window, const float* input, int64_t channels, float* output,
                   int64_t* indices) {
  for_each_vector<float>(channels, [&](int64_t c, auto lanes) {
    const auto load = [&](int64_t pixel) { return lanes.load(input + pixel * channels + c); };
    pool_lanes(window, splat(std::int32_t{0}), load, lanes, output + c, indices + c);
  });
}

/// A vector of windows in one plane, each `stride` further than the one before.
void pool_neighbours(const Window& window, const float* input, int64_t stride, float* output,
                     int64_t* indices) {
  const Whole<float> lanes;
  const Indices shifts =
      hn::Mul(hn::Iota(Tag<std::int32_t>(), 0), splat(static_cast<std::int32_t>(stride)));
  const auto load = [&](int64_t pixel) {
    if (stride == 1) return lanes.load(input + pixel);
    if (stride == 2) return load_spaced<float, 2>(input + pixel, 0, lanes);
    return hn::GatherIndex(Tag<float>(), input + pixel, shifts);
  };
  pool_lanes(window, shifts, load, lanes, output, indices);
}

/// One window of one channel. Masks stand in for a branch that could not be predicted.
void pool_plane(const Window& window, const float* input, float* output, int64_t* index) {
  float best = -std::numeric_limits<float>::infinity();
  int64_t where = window.first_pixel();
  int64_t nan = -1;
  window.for_each_pixel([&](int64_t pixel) {
    const float value = input[pixel];
    where ^= (where ^ pixel) & -int64_t{value > best};
    best = value > best ? value : best;
    if (std::isnan(value)) [[unlikely]] {
      nan = pixel;
    }
  });
  *index = nan < 0 ? where : nan;
  *output = input[*index];
}

/// `covered(image, dimension, position)` gives a window's extent.
void pool_lines(const MaxPoolJob job,
                const auto& covered) {  // a copy cannot be what the stores change
  const auto& [depth, height, width] = job.slides;
  const int64_t channels = job.channels;
  int64_t out = job.begin * width.output * channels;
  int64_t row = job.begin % height.output;
  int64_t plane = job.begin / height.output % depth.output;
  int64_t image = job.begin / height.output / depth.output;
  const auto has_whole_neighbours = [&](int64_t position) {
    const int64_t last = position + kLanes<float> - 1;
    return channels == 1 && job.boxes == nullptr && last < width.output &&
           width.start(position) >= 0 &&
           width.start(last) + (width.taps - 1) * width.dilation < width.input;
  };
  for (int64_t line = job.begin; line < job.end; ++line) {
    Window window{
        covered(image, 0, plane), covered(image, 1, row), {0, 0}, height.input, width.input};
    const float* input = job.input + image * depth.input * height.input * width.input * channels;
    for (int64_t position = 0; position < width.output;) {
      window.columns = covered(image, 2, position);
      int64_t done = 1;
      if (has_whole_neighbours(position)) {
        pool_neighbours(window, input, width.stride, job.output + out, job.indices + out);
        done = kLanes<float>;
      } else if (channels == 1) {
        pool_plane(window, input, job.output + out, job.indices + out);
      } else {
        pool_channels(window, input, channels, job.output + out, job.indices + out);
      }
      position += done;
      out += done * channels;
    }
    if (++row < height.output) continue;
    row = 0;
    if (++plane < depth.output) continue;
    plane = 0;
    ++image;
  }
}

}  // namespace

[[gnu::flatten]] void max_pool(const MaxPoolJob& job) {
  if (job.boxes == nullptr) {
    return pool_lines(job, [slides = job.slides](int64_t /*image*/, int d, int64_t position) {
      return Covered(slides[d], position);
    });
  }
  pool_lines(job, [job](int64_t image, int d, int64_t position) {
    if (job.box_offsets[d] < 0) return Covered(0, 1);
    const int64_t* bounds = job.boxes + image * job.boxes_per_image + job.box_offsets[d];
    return Covered(bounds[2 * position], bounds[2 * position + 1]);
  });
}

}  // namespace keyrail::cpu::KEYRAIL_ISA

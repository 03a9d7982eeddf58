// The loops of `_blend`. The lanes hold a row's elements, or, where rows are single elements, the
// same element of several slices.
#include "simd/copy.hpp"
#include "simd/loops.hpp"

namespace keyrail::cpu::KEYRAIL_ISA {
namespace {

static_assert(kLanes<float> <= kMostLanes);

/// Reads and writes one element.
struct Single {
  using One = hn::CappedTag<float, 1>;

  static hn::Vec<One> load(const float* from) { return hn::LoadU(One(), from); }
  static void store(hn::Vec<One> value, float* to) { hn::StoreU(value, One(), to); }
};

/// Rows whose width is known when compiling, or else 0.
template <int64_t kWidth>
struct Slice {
  int64_t width() const { return kWidth > 0 ? kWidth : job.width; }

  void for_each_piece(const auto& body) const {
    if constexpr (kWidth == 1) {
      body(0, Single());
    } else {
      for_each_vector<float>(width(), body);
    }
  }

  bool has_source(int64_t source) const {
    return static_cast<std::uint64_t>(source) < static_cast<std::uint64_t>(job.source_size);
  }

  auto add_term(auto total, int64_t tap, int64_t place, auto value) const {
    if (job.weights.data == nullptr) return hn::Add(total, value);
    return hn::MulAdd(hn::Set(hn::DFromV<decltype(value)>(), job.weights(tap, place)), value,
                      total);
  }

  /// Calls `body(tap, place, source row, target row)` for the entries of the job's targets.
  void for_each_entry(const auto& body) const {
    const bool is_listed = job.targets.data != nullptr;
    for (int64_t place = is_listed ? 0 : job.begin; place < (is_listed ? job.places : job.end);
         ++place) {
      for (int64_t tap = 0; tap < job.taps; ++tap) {
        const int64_t source = job.sources.data != nullptr ? job.sources(tap, place) : place;
        const int64_t target = is_listed ? job.targets(tap, place) : place;
        if (has_source(source) && target >= job.begin && target < job.end)
          body(tap, place, self + source * width(), other + target * width());
      }
    }
  }

  /// Sets a long row to the sum of `kCount` others, and of itself if it `adds`.
  template <int kCount>
  void sum_rows(float* to, const float* const* from, const float* weights, bool adds) const {
    std::array<Floats, kCount> factors;
    std::array<const float*, kCount> rows;
    unroll<kCount>([&](auto k) {
      factors[k] = splat(weights[k]);
      rows[k] = from[k];
    });
    for_each_vector<float>(width(), [&](int64_t i, auto lanes) {
      Floats total = adds ? lanes.load(to + i) : splat(0.0F);
      unroll<kCount>(
          [&](auto k) { total = hn::MulAdd(factors[k], lanes.load(rows[k] + i), total); });
      lanes.store(total, to + i);
    });
  }

  /// Reads the tables once per row, for two taps at a time.
  void collect_long_rows() const {
    for (int64_t place = job.begin; place < job.end; ++place) {
      float* to = other + place * width();
      std::array<const float*, 2> rows{};
      std::array<float, 2> weights{};
      int64_t found = 0;
      for (int64_t tap = 0; tap < job.taps; ++tap) {
        if (!has_source(job.sources(tap, place))) continue;
        rows[found % 2] = self + job.sources(tap, place) * width();
        weights[found % 2] = job.weights.data != nullptr ? job.weights(tap, place) : 1;
        if (++found % 2 == 0) sum_rows<2>(to, rows.data(), weights.data(), found > 2);
      }
      if (found % 2 == 1) sum_rows<1>(to, rows.data(), weights.data(), found > 1);
      if (found == 0) std::fill_n(to, width(), 0.0F);
    }
  }

  void collect() const {
    if (width() > 2 * kLanes<float>) return collect_long_rows();
    for (int64_t place = job.begin; place < job.end; ++place) {
      for_each_piece([&](int64_t i, auto lanes) {
        auto total = hn::Zero(hn::DFromV<decltype(lanes.load(self))>());
        for (int64_t tap = 0; tap < job.taps; ++tap) {
          const int64_t source = job.sources(tap, place);
          if (has_source(source))
            total = add_term(total, tap, place, lanes.load(self + source * width() + i));
        }
        lanes.store(total, other + place * width() + i);
      });
    }
  }

  void scatter() const {
    std::fill(other + job.begin * width(), other + job.end * width(), 0.0F);
    for_each_entry([&](int64_t tap, int64_t place, const float* from, float* to) {
      const auto add_piece = [&](int64_t i, auto lanes) {
        lanes.store(add_term(lanes.load(to + i), tap, place, lanes.load(from + i)), to + i);
      };
      // A load would stall on the partial store to the row before.
      if (width() > 4) return for_each_piece(add_piece);
      for (int64_t i = 0; i < width(); ++i) add_piece(i, Single());
    });
  }

  void add_products() const {
    for_each_entry([&](int64_t tap, int64_t place, const float* a, const float* b) {
      if constexpr (kWidth == 1) {
        job.weights(tap, place) += *a * *b;
      } else {
        Floats total = splat(0.0F);
        for_each_piece([&](int64_t i, auto lanes) {
          total = hn::MulAdd(lanes.load(a + i), lanes.load(b + i), total);
        });
        job.weights(tap, place) += sum_of_lanes(total);
      }
    });
  }

  BlendJob job;  // a copy cannot be what the stores change
  const float* self;
  float* other;
};

/// Rows [begin, end) of `count` slices, each in a lane.
HWY_NOINLINE void copy_to_lanes(float* lanes, const float* slices, int64_t size, int64_t begin,
                                int64_t end, int64_t count) {
  constexpr int64_t kWidth = kLanes<float>;
  if (count < kWidth) std::fill(lanes + begin * kWidth, lanes + end * kWidth, 0.0F);
  copy_matrix<float>({lanes + begin * kWidth, kWidth, 1}, {slices + begin, 1, size}, end - begin,
                     count);
}

template <bool kWritesOther>
void for_each_slice(const BlendJob& job, const auto& body) {
  constexpr int64_t kWidth = kLanes<float>;
  const int64_t step = job.room != nullptr ? kWidth : 1;
  for (int64_t slice = 0; slice < job.slices; slice += step) {
    const float* self = job.self + slice * job.source_size * job.width;
    float* other = job.other + slice * job.target_size * job.width;
    if (job.room == nullptr) {
      job.width == 1 ? body(Slice<1>{job, self, other}) : body(Slice<0>{job, self, other});
      continue;
    }
    const int64_t count = std::min(kWidth, job.slices - slice);
    float* other_lanes = job.room + job.source_size * kWidth;
    copy_to_lanes(job.room, self, job.source_size, 0, job.source_size, count);
    if (!kWritesOther)
      copy_to_lanes(other_lanes, other, job.target_size, job.begin, job.end, count);
    body(Slice<kWidth>{job, job.room, other_lanes});
    if (kWritesOther) {
      copy_matrix<float>({other + job.begin, job.target_size, 1},
                         {other_lanes + job.begin * kWidth, 1, kWidth}, count, job.end - job.begin);
    }
  }
}

}  // namespace

[[gnu::flatten]] void blend(const BlendJob& job) {
  for_each_slice<true>(job, [](const auto slice) {
    slice.job.targets.data == nullptr ? slice.collect() : slice.scatter();
  });
}

[[gnu::flatten]] void blend_products(const BlendJob& job) {
  for_each_slice<false>(job, [](const auto slice) { slice.add_products(); });
}

}  // namespace keyrail::cpu::KEYRAIL_ISA

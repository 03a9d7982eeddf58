// 3 x 3 convolutions of stride 1 by Winograd's F(2 x 2, 3 x 3): 16 multiplications for each 2 x 2
// tile of output where the direct method takes 36. Its factors are only 1 and 1/2, so it is about
// as accurate. Tiles are transformed a batch at a time, and become 16 matrix products.
#include <atomic>

#include "isa.hpp"
#include "operators/convolution.hpp"

namespace keyrail::cpu {
namespace {

constexpr int64_t kTaps = 9;
constexpr int64_t kPlanes = 16;
constexpr int64_t kBatch = 96;          // tiles; fewer in all do not repay transforming the filters
constexpr int64_t kLeastChannels = 16;  // with fewer, transforming costs more than it saves
constexpr int64_t kLeastFilters = 16 * 32;
constexpr int64_t kMostFilters = 256 * 256;      // with more, the transformed ones leave the cache
constexpr int64_t kMostPartialFloats = 4 << 20;  // of the threads' weight gradients together

/// Padded so that the planes do not all fall into the same cache sets.
int64_t plane_stride(int64_t floats) { return round_up(floats, 32) + 16; }

int64_t tiles_of(const Convolution& shape) {
  return shape.images * divide_up(shape.slides[1].output, 2) * divide_up(shape.slides[2].output, 2);
}

/// The gradient of the input is the convolution of that of the output with mirrored filters.
Convolution reversed(Convolution shape) {
  std::swap(shape.input_channels, shape.output_channels);
  for (Slide& slide : shape.slides) {
    std::swap(slide.input, slide.output);
    slide.padding = slide.taps - 1 - slide.padding;
  }
  return shape;
}

class WinogradMethod final : public ConvolutionMethod {
 public:
  explicit WinogradMethod(const Convolution& shape)
      : given_shape_(shape),
        shape_(shape.pass == Pass::kBackwardInput ? reversed(shape) : shape),
        filters_(shape.input_channels * shape.output_channels),
        tiles_(tiles_of(shape_)),
        threads_(useful_threads(tiles_ * filters_ * 2)) {
    if (!computes_weight()) return;
    threads_ = static_cast<int>(std::min<int64_t>(threads_, kMostPartialFloats / filter_floats()));
  }

  /// Taps outermost, each a matrix from the channels that are read to those that are written.
  Order weight_order() const override {
    return shape_.pass == Pass::kBackwardInput ? Order{2, 3, 0, 1} : Order{2, 3, 1, 0};
  }

  int64_t scratch_bytes() const override {
    return batches_offset(threads_) * int64_t{sizeof(float)};
  }

  void run(const ConvolutionData& given) override {
    ConvolutionData data = given;
    if (shape_.pass == Pass::kBackwardInput) std::swap(data.input, data.output);
    const bool is_finite = computes_weight() ? find_weight(data) : convolve(data);
    if (!is_finite) run_directly(given);
  }

 private:
  bool computes_weight() const { return shape_.pass == Pass::kBackwardWeight; }
  int64_t filter_floats() const { return kPlanes * plane_stride(filters_); }
  int64_t batch_floats(int64_t channels) const { return kPlanes * plane_stride(kBatch * channels); }

  /// Scratch holds the transformed filters, or each thread's gradient of them, then its batches.
  int64_t batches_offset(int thread) const {
    return (computes_weight() ? threads_ : 1) * filter_floats() +
           thread * (batch_floats(shape_.input_channels) + batch_floats(shape_.output_channels));
  }

  Matrix<float> filter_planes(const ConvolutionData& data, int copy) const {
    return {reinterpret_cast<float*>(data.scratch) + copy * filter_floats(),
            plane_stride(filters_)};
  }

  /// Calls `body(inputs, outputs)` for each batch of the share, with its inputs transformed.
  template <class Body>
  void for_each_batch(const ConvolutionData& data, Share share, const Body& body) const {
    float* room = reinterpret_cast<float*>(data.scratch) + batches_offset(share.thread);
    for (int64_t first = share.begin; first < share.end; first += kBatch) {
      const auto job = [&](float* images, int64_t channels, float* planes) {
        return TilesJob{shape_.slides[1],
                        shape_.slides[2],
                        channels,
                        first,
                        std::min(kBatch, share.end - first),
                        images,
                        {planes, plane_stride(kBatch * channels)},
                        data.bias};
      };
      const TilesJob inputs = job(data.input, shape_.input_channels, room);
      isa().winograd->spread_inputs(inputs);
      body(inputs, job(data.output, shape_.output_channels, room + batch_floats(inputs.channels)));
    }
  }

  /// The transforms subtract neighbours, which turns an infinity into NaN; the direct method does
  /// not.
  void run_directly(ConvolutionData data) {
    if (!direct_) direct_ = onednn_method(given_shape_);
    if (!direct_) throw std::runtime_error("oneDNN refused a 3 x 3 convolution");
    std::vector<std::byte> room(direct_->scratch_bytes() + kCacheLine);
    std::vector<float> row_major_weight(kTaps * filters_);
    float* weight = std::exchange(data.weight, row_major_weight.data());
    data.scratch = next_cache_line(room.data());

    const std::array<int64_t, 4> sizes{given_shape_.output_channels, given_shape_.input_channels, 3,
                                       3};
    const std::vector<int64_t> strides = dense_strides(sizes, weight_order());
    const auto element = [&](int64_t i) -> float& {
      const int64_t filter = i / kTaps;
      return weight[filter / sizes[1] * strides[0] + filter % sizes[1] * strides[1] +
                    i % kTaps * filters_];
    };
    for (int64_t i = 0; i < kTaps * filters_; ++i) data.weight[i] = element(i);
    direct_->run(data);
    if (!computes_weight()) return;
    for (int64_t i = 0; i < kTaps * filters_; ++i) element(i) = data.weight[i];
  }

  // These two return whether the result is all finite.
  bool convolve(const ConvolutionData& data) const {
    const Matrix<float> filters = filter_planes(data, 0);
    Matrix<float> taps{data.weight, filters_};
    if (shape_.pass == Pass::kBackwardInput) taps = {taps.row(kTaps - 1), -filters_};
    parallel_for(shape_.input_channels, useful_threads(filters_ * 32), [&](Share share) {
      const int64_t first = share.begin * shape_.output_channels;
      isa().winograd->spread_filters({share.end * shape_.output_channels - first,
                                      taps.from(0, first), filters.from(0, first)});
    });
    std::atomic<bool> is_finite = true;
    parallel_for(tiles_, threads_, [&](Share share) {
      for_each_batch(data, share, [&](const TilesJob& in, const TilesJob& out) {
        for (int64_t plane = 0; plane < kPlanes; ++plane) {
          isa().multiply_floats({.m = in.count,
                                 .n = out.channels,
                                 .k = in.channels,
                                 .a = {in.planes.row(plane), in.channels},
                                 .b = {filters.row(plane), out.channels},
                                 .c = {out.planes.row(plane), out.channels}});
        }
        if (!isa().winograd->collect_outputs(out)) is_finite = false;
      });
    });
    return is_finite;
  }

  bool find_weight(const ConvolutionData& data) const {
    const int parts = parallel_for(tiles_, threads_, [&](Share share) {
      const Matrix<float> sums = filter_planes(data, share.thread);
      std::fill_n(sums.data, filter_floats(), 0.0F);
      for_each_batch(data, share, [&](const TilesJob& in, const TilesJob& out) {
        isa().winograd->spread_outputs(out);
        for (int64_t plane = 0; plane < kPlanes; ++plane) {
          const Matrix<float> sum{sums.row(plane), out.channels};
          isa().multiply_floats({.m = in.channels,
                                 .n = out.channels,
                                 .k = in.count,
                                 .a = {in.planes.row(plane), 1, in.channels},
                                 .b = {out.planes.row(plane), out.channels},
                                 .c = sum,
                                 .addend = sum.view()});
        }
      });
    });
    const Matrix<float> total = filter_planes(data, 0);
    if (parts > 1) {
      const Fold add = isa().folds(KR_COMBINE_SUM, KR_FLOAT32).each_column;
      add(total.data, filter_planes(data, 1).data, parts - 1, filter_floats(), false);
    }
    return isa().winograd->collect_filters({filters_, {data.weight, filters_}, total});
  }

  Convolution given_shape_;
  Convolution shape_;
  int64_t filters_;
  int64_t tiles_;
  int threads_;
  MethodPtr direct_;
};

}  // namespace

MethodPtr winograd_method(const Convolution& convolution) {
  const auto fits = [](const Slide& slide) {
    return slide.taps == 3 && slide.stride == 1 && slide.dilation == 1 && slide.output > 1;
  };
  const auto [fewer, more] = std::minmax(convolution.input_channels, convolution.output_channels);
  const bool suits = convolution.spatial_rank == 2 && convolution.groups == 1 &&
                     fits(convolution.slides[1]) && fits(convolution.slides[2]) &&
                     fewer >= kLeastChannels && fewer * more >= kLeastFilters &&
                     fewer * more <= kMostFilters && tiles_of(convolution) >= kBatch;
  return suits ? std::make_unique<WinogradMethod>(convolution) : nullptr;
}

}  // namespace keyrail::cpu

// Max pooling and unpooling over one to three spatial dimensions.
#include <keyrail/sdk/error.hpp>
#include <limits>

#include "isa.hpp"
#include "operators/layouts.hpp"
#include "operators/operators.hpp"

namespace keyrail::cpu {
namespace {

/// A batch as images with their channels last. A row-major batch can also be as many images as it
/// has planes, of one channel each.
struct Images {
  Order order;
  int64_t count;
  int64_t channels;

  Images(const sdk::Tensor& batch, bool by_planes)
      : order(by_planes ? row_major(batch.rank()) : channels_last(batch.rank())),
        count(batch.sizes[0]),
        channels(batch.sizes[1]) {
    if (by_planes) count *= std::exchange(channels, 1);
  }
};

bool lies_in_planes(const sdk::Tensor& batch) {
  return !is_dense(batch, channels_last(batch.rank())) &&
         (is_dense(batch, row_major(batch.rank())) || batch.strides[1] > batch.strides.back());
}

int64_t pixels_of(const sdk::Tensor& batch) { return sdk::product(batch.sizes.subspan(2)); }

/// The loop keeps indices in lanes as wide as a float's.
bool has_narrow_indices(const sdk::Tensor& batch) {
  return pixels_of(batch) <= std::numeric_limits<std::int32_t>::max();
}

/// With a larger dilation, a window may hold nothing but padding.
bool suits_windows(const sdk::Tensor& batch, sdk::Integers dilation) {
  return batch.rank() <= 5 &&
         std::ranges::equal(dilation, batch.sizes.subspan(2), std::less_equal());
}

/// (input, kernel_size, stride, padding, dilation, ceil_mode) -> (output, indices)
class MaxPool : public DenseKernel {
 public:
  explicit MaxPool(const sdk::Call& call)
      : MaxPool(call,
                slides_of(call.tensor(0).sizes, call.output(0).sizes, call.integers(1),
                          call.integers(2), call.integers(3), call.integers(4)),
                false) {}

  void launch(sdk::Launch launch) override { run(launch, job_); }

 protected:
  MaxPool(const sdk::Call& call, const Slides& slides, bool planes_differ)
      : images_(call.tensor(0), planes_differ || (lies_in_planes(call.tensor(0)) &&
                                                  call.tensor(0).sizes[1] < kLeastChannelsInLanes)),
        job_{slides, images_.channels, 0, 0, nullptr, nullptr, nullptr},
        threads_(useful_threads(call.output(0).numel() * slides[0].taps * slides[1].taps *
                                slides[2].taps * (images_.channels == 1 ? 16 : 4))),
        input_(input(call, 0, images_.order)),
        output_(stage(call.output(0), KR_ROLE_OUTPUT, images_.order)),
        indices_(stage(call.output(1), KR_ROLE_OUTPUT, images_.order, KR_INT64)) {}

  const MaxPoolJob& job() const { return job_; }

  void run(sdk::Launch launch, MaxPoolJob whole) const {
    whole.input = input_.read(launch);
    whole.output = output_.data(launch);
    whole.indices = indices_.data<int64_t>(launch);
    const int64_t lines = images_.count * whole.slides[0].output * whole.slides[1].output;
    parallel_for(lines, threads_, [&](Share share) {
      MaxPoolJob part = whole;
      part.begin = share.begin;
      part.end = share.end;
      isa().max_pool(part);
    });
    output_.write_back(launch);
    indices_.write_back(launch);
  }

 private:
  /// From here on, vectors repay transposing the planes.
  static constexpr int64_t kLeastChannelsInLanes = 8;

  Images images_;
  MaxPoolJob job_;
  int threads_;
  Staged input_, output_, indices_;
};

/// (input, boxes, output_size, longest) -> (output, indices)
class BoxMaxPool final : public MaxPool {
 public:
  explicit BoxMaxPool(const sdk::Call& call)
      : MaxPool(call, longest_slides(call), tables_of(call) > 1),
        tables_(tables_of(call)),
        rank_(call.tensor(1).sizes[2]),
        row_(2 * call.tensor(1).sizes[3]),
        boxes_(input(call, 1, {}, KR_INT64)) {}

  void launch(sdk::Launch launch) override {
    MaxPoolJob whole = job();
    whole.boxes = boxes_.read<int64_t>(launch);
    whole.boxes_per_image = tables_ > 1 ? rank_ * row_ : 0;
    for (int64_t d = 0; d < 3; ++d) {
      whole.box_offsets[d] = d < 3 - rank_ ? -1 : (d - 3 + rank_) * row_;
      if (d >= 3 - rank_) check_boxes(whole.boxes + whole.box_offsets[d], whole.slides[d]);
    }
    run(launch, whole);
  }

 private:
  static int64_t tables_of(const sdk::Call& call) {
    return sdk::product(call.tensor(1).sizes.first(2));
  }

  static Slides longest_slides(const sdk::Call& call) {
    const std::array<int64_t, 3> unused{};
    return slides_of(call.tensor(0).sizes, call.output(0).sizes, call.integers(3), unused, unused,
                     unused);
  }

  void check_boxes(const int64_t* bounds, const Slide& slide) const {
    for (int64_t table = 0; table < tables_; ++table, bounds += rank_ * row_) {
      for (int64_t i = 0; i < 2 * slide.output; i += 2) {
        if (bounds[i] < 0 || bounds[i] >= bounds[i + 1] || bounds[i + 1] > slide.input)
          throw sdk::index_error(bounds[i], slide.input);
      }
    }
  }

  int64_t tables_, rank_, row_;
  Staged boxes_;
};

/// (values, indices, size, ...) -> planes. Values at one index are added up if it `kAccumulates`.
template <bool kAccumulates>
class Unpool final : public DenseKernel {
 public:
  explicit Unpool(const sdk::Call& call)
      : images_(call.tensor(1), lies_in_planes(call.tensor(1))),
        windows_(pixels_of(call.tensor(1))),
        pixels_(pixels_of(call.output(0))),
        threads_(useful_threads(call.tensor(1).numel() * 16)),
        values_(input(call, 0, images_.order)),
        indices_(input(call, 1, images_.order, KR_INT64)),
        output_(output(call, 0, images_.order)) {}

  void launch(sdk::Launch launch) override {
    const float* values = values_.read(launch);
    const auto* indices = indices_.read<int64_t>(launch);
    parallel_for(images_.count, threads_, [&](Share share) {
      for (int64_t image = share.begin; image < share.end; ++image) {
        const int64_t first = image * windows_ * images_.channels;
        spread(values + first, indices + first,
               output_.data(launch) + image * pixels_ * images_.channels);
      }
    });
    output_.write_back(launch);
  }

 private:
  void spread(const float* values, const int64_t* indices, float* image) const {
    const int64_t channels = images_.channels;
    const int64_t pixels = pixels_;
    std::fill_n(image, pixels * channels, 0.0F);
    const auto pixel_at = [&](int64_t i) {
      if (static_cast<std::uint64_t>(indices[i]) >= static_cast<std::uint64_t>(pixels))
        throw sdk::index_error(indices[i], pixels);
      return indices[i];
    };
    const auto put = [](float& place, float value) {
      place = kAccumulates ? place + value : value;
    };
    if (channels == 1) {
      for (int64_t i = 0; i < windows_; ++i) put(image[pixel_at(i)], values[i]);
      return;
    }
    for (int64_t first = 0; first < windows_ * channels; first += channels) {
      for (int64_t c = 0; c < channels; ++c)
        put(image[pixel_at(first + c) * channels + c], values[first + c]);
    }
  }

  Images images_;
  int64_t windows_;
  int64_t pixels_;
  int threads_;
  Staged values_, indices_, output_;
};

}  // namespace

sdk::KernelPtr prepare_max_pool(const sdk::Call& call) {
  if (!suits_windows(call.tensor(0), call.integers(4))) return nullptr;
  return has_narrow_indices(call.tensor(0)) ? std::make_unique<MaxPool>(call) : nullptr;
}

sdk::KernelPtr prepare_box_max_pool(const sdk::Call& call) {
  if (call.tensor(0).rank() > 5 || !has_narrow_indices(call.tensor(0))) return nullptr;
  return std::make_unique<BoxMaxPool>(call);
}

sdk::KernelPtr prepare_max_pool_backward(const sdk::Call& call) {
  if (!suits_windows(call.output(0), call.integers(6))) return nullptr;
  return std::make_unique<Unpool<true>>(call);
}

sdk::KernelPtr prepare_unpool(const sdk::Call& call) {
  if (call.flag(3)) return std::make_unique<Unpool<true>>(call);
  return std::make_unique<Unpool<false>>(call);
}

}  // namespace keyrail::cpu

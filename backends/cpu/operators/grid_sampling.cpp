// Grid sampling and its two gradients, with no tables in between.
#include "isa.hpp"
#include "operators/layouts.hpp"
#include "operators/operators.hpp"

namespace keyrail::cpu {
namespace {

enum class Result { kSamples, kImageGradient, kGridGradient };

/// (input, grid, taps, padding_mode, align_corners) -> samples, or with `grad_output` after them ->
/// a gradient
class GridSampling final : public DenseKernel {
 public:
  GridSampling(const sdk::Call& call, Result result)
      : result_(result),
        batch_(call.tensor(0).sizes[0]),
        image_size_(sdk::product(call.tensor(0).sizes.subspan(1))),
        grid_(input(call, 1)),
        gradient_(result == Result::kSamples ? Staged() : input(call, 5)) {
    const sdk::Tensor image = call.tensor(0);
    const int rank = image.rank() - 2;
    const Order order =
        is_dense(image, channels_last(rank + 2)) ? channels_last(rank + 2) : row_major(rank + 2);
    const std::vector<int64_t> strides = dense_strides(image.sizes, order);
    shape_ = {.rank = rank,
              .taps = static_cast<int>(call.integer(2)),
              .padding = static_cast<GridJob::Padding>(call.integer(3)),
              .align_corners = call.flag(4),
              .channels = image.sizes[1],
              .channel_stride = strides[1],
              .end = sdk::product(call.tensor(1).sizes.subspan(1, rank))};
    for (int d = 0; d < rank; ++d)
      shape_.axes.at(d) = {image.sizes[rank + 1 - d], static_cast<int32_t>(strides[rank + 1 - d])};
    threads_ = useful_threads(batch_ * shape_.end * (shape_.channels + 2) * 4 * shape_.taps * rank);
    if (result != Result::kImageGradient) image_ = input(call, 0, order);
    output_ = output(call, 0, result == Result::kImageGradient ? order : Order());
  }

  void launch(sdk::Launch launch) override {
    const float* image = image_.read(launch);
    const float* grid = grid_.read(launch);
    gradient_.read(launch);
    float* output = output_.data(launch);
    float* samples = result_ == Result::kSamples ? output : gradient_.data(launch);
    const int64_t points = shape_.end;
    // Points may share a sample, so one thread has all of an image's gradient.
    const int64_t parts = result_ == Result::kImageGradient ? 1 : threads_;
    parallel_for(batch_ * parts, threads_, [&](Share share) {
      for (int64_t task = share.begin; task < share.end; ++task) {
        const int64_t n = task / parts;
        GridJob job = shape_;
        job.begin = share_of(points, parts, task % parts).begin;
        job.end = share_of(points, parts, task % parts).end;
        job.grid = grid + n * points * job.rank;
        job.samples = {samples + n * job.channels * points, points};
        if (result_ == Result::kImageGradient) {
          job.image_gradient = output + n * image_size_;
          std::fill_n(job.image_gradient, image_size_, 0.0F);
        } else {
          job.image = image + n * image_size_;
        }
        if (result_ == Result::kGridGradient) job.grid_gradient = output + n * points * job.rank;
        isa().sample_grid(job);
      }
    });
    output_.write_back(launch);
  }

 private:
  Result result_;
  int64_t batch_, image_size_;
  GridJob shape_{};
  int threads_;
  Staged grid_, gradient_, image_, output_;
};

sdk::KernelPtr prepare(const sdk::Call& call, Result result) {
  const sdk::Tensor image = call.tensor(0);
  // Offsets are in lanes as wide as a float's.
  if (image.rank() < 4 || image.rank() > (call.integer(2) == 4 ? 4 : 5) || image.numel() == 0 ||
      call.tensor(1).numel() == 0 || sdk::product(image.sizes.subspan(1)) > INT32_MAX)
    return nullptr;
  return std::make_unique<GridSampling>(call, result);
}

}  // namespace

sdk::KernelPtr prepare_grid_sampling(const sdk::Call& call) {
  return prepare(call, Result::kSamples);
}

sdk::KernelPtr prepare_grid_sampling_backward_input(const sdk::Call& call) {
  return prepare(call, Result::kImageGradient);
}

sdk::KernelPtr prepare_grid_sampling_backward_grid(const sdk::Call& call) {
  return prepare(call, Result::kGridGradient);
}

}  // namespace keyrail::cpu

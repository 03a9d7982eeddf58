// Max pooling over one to three spatial dimensions.
#include <keyrail/sdk/error.hpp>
#include <limits>

#include "isa.hpp"
#include "operators/layouts.hpp"
#include "operators/operators.hpp"

namespace keyrail::cpu {
namespace {

/// A batch as images with their channels last. A row-major batch is as many images as it has
/// planes, of one channel each, so neither layout needs a copy.
struct Images {
  Order order;
  int64_t count;
  int64_t channels;

  explicit Images(const sdk::Tensor& batch)
      : order(channels_last(batch.rank())), count(batch.sizes[0]), channels(batch.sizes[1]) {
    if (is_dense(batch, order) || !is_dense(batch, row_major(batch.rank()))) return;
    order = row_major(batch.rank());
    count *= std::exchange(channels, 1);
  }
};

int64_t pixels_of(const sdk::Tensor& batch) { return sdk::product(batch.sizes.subspan(2)); }

/// (input, kernel_size, stride, padding, dilation, ceil_mode) -> (output, indices)
class MaxPool final : public DenseKernel {
 public:
  explicit MaxPool(const sdk::Call& call)
      : images_(call.tensor(0)),
        slides_(slides_of(call.tensor(0).sizes, call.output(0).sizes, call.integers(1),
                          call.integers(2), call.integers(3), call.integers(4))),
        threads_(useful_threads(call.output(0).numel() * sdk::product(call.integers(1)) *
                                (images_.channels == 1 ? 32 : 4))),
        input_(input(call, 0, images_.order)),
        output_(output(call, 0, images_.order)),
        indices_(output(call, 1, images_.order, KR_INT64)) {}

  void launch(sdk::Launch launch) override {
    const float* input = input_.read(launch);
    parallel_for(images_.count * slides_[0].output * slides_[1].output, threads_, [&](Share share) {
      isa().max_pool({slides_, images_.channels, share.begin, share.end, input,
                      output_.data(launch), indices_.data<int64_t>(launch)});
    });
    output_.write_back(launch);
    indices_.write_back(launch);
  }

 private:
  Images images_;
  Slides slides_;
  int threads_;
  Staged input_, output_, indices_;
};

/// (grad_output, indices, input_size, ...) -> grad_input
class MaxPoolBackward final : public DenseKernel {
 public:
  explicit MaxPoolBackward(const sdk::Call& call)
      : images_(call.tensor(1)),
        windows_(pixels_of(call.tensor(1))),
        pixels_(pixels_of(call.output(0))),
        threads_(useful_threads(call.tensor(1).numel() * 16)),
        gradient_(input(call, 0, images_.order)),
        indices_(input(call, 1, images_.order, KR_INT64)),
        output_(output(call, 0, images_.order)) {}

  void launch(sdk::Launch launch) override {
    const float* gradient = gradient_.read(launch);
    const auto* indices = indices_.read<int64_t>(launch);
    parallel_for(images_.count, threads_, [&](Share share) {
      for (int64_t image = share.begin; image < share.end; ++image) {
        const int64_t first = image * windows_ * images_.channels;
        spread(gradient + first, indices + first,
               output_.data(launch) + image * pixels_ * images_.channels);
      }
    });
    output_.write_back(launch);
  }

 private:
  void spread(const float* gradient, const int64_t* indices, float* image) const {
    const int64_t channels = images_.channels;
    const int64_t pixels = pixels_;
    std::fill_n(image, pixels * channels, 0.0F);
    const auto pixel_at = [&](int64_t i) {
      if (static_cast<std::uint64_t>(indices[i]) >= static_cast<std::uint64_t>(pixels))
        throw sdk::index_error(indices[i], pixels);
      return indices[i];
    };
    if (channels == 1) {
      for (int64_t i = 0; i < windows_; ++i) image[pixel_at(i)] += gradient[i];
      return;
    }
    for (int64_t first = 0; first < windows_ * channels; first += channels) {
      for (int64_t c = 0; c < channels; ++c)
        image[pixel_at(first + c) * channels + c] += gradient[first + c];
    }
  }

  Images images_;
  int64_t windows_;
  int64_t pixels_;
  int threads_;
  Staged gradient_, indices_, output_;
};

}  // namespace

sdk::KernelPtr prepare_max_pool(const sdk::Call& call) {
  // The loop keeps indices in lanes as wide as a float's.
  if (pixels_of(call.tensor(0)) > std::numeric_limits<std::int32_t>::max()) return nullptr;
  return std::make_unique<MaxPool>(call);
}

sdk::KernelPtr prepare_max_pool_backward(const sdk::Call& call) {
  return std::make_unique<MaxPoolBackward>(call);
}

}  // namespace keyrail::cpu

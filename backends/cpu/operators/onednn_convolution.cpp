// Any convolution, by oneDNN.
#include "onednn.hpp"
#include "operators/convolution.hpp"
#include "recycled.hpp"

namespace keyrail::cpu {
namespace {

using dnnl::memory;
using onednn::Runnable;
using onednn::threads_for;

/// A convolution in oneDNN's terms.
struct Description {
  memory::desc input, output, bias;
  memory::desc weight;      // as it is
  memory::desc any_weight;  // in whatever layout oneDNN likes
  memory::dims strides, gaps, before, after;

  explicit Description(const Convolution& shape) {
    const auto type = onednn::type_of(shape.dtype);
    memory::dims inputs{shape.images, shape.input_channels};
    memory::dims outputs{shape.images, shape.output_channels};
    memory::dims weights{shape.output_channels / shape.groups, shape.input_channels / shape.groups};
    if (shape.groups > 1) weights.insert(weights.begin(), shape.groups);
    for (const Slide& slide : std::span(shape.slides).last(shape.spatial_rank)) {
      inputs.push_back(slide.input);
      outputs.push_back(slide.output);
      weights.push_back(slide.taps);
      strides.push_back(slide.stride);
      gaps.push_back(slide.dilation - 1);
      before.push_back(slide.padding);
      after.push_back(slide.padding);
    }
    using Tag = memory::format_tag;
    const Tag images = std::array{Tag::nwc, Tag::nhwc, Tag::ndhwc}.at(shape.spatial_rank - 1);
    input = {inputs, type, images};
    output = {outputs, type, images};
    if (shape.has_bias) bias = {{shape.output_channels}, type, Tag::a};
    weight = {weights, type, dense_strides(weights, row_major(static_cast<int>(weights.size())))};
    any_weight = {weights, type, Tag::any};
  }
};

int64_t work_of(const Convolution& shape) {
  int64_t products = shape.images * shape.output_channels * (shape.input_channels / shape.groups);
  for (const Slide& slide : shape.slides) products *= slide.output * slide.taps;
  return products / 3;
}

/// The primitives of one pass for one number of threads.
class Plan {
 public:
  explicit Plan(const Convolution& shape) : pass_(shape.pass), threads_(allowed_threads()) {
    const ThreadCount for_convolution(threads_for(work_of(shape)));
    const Description d(shape);
    const memory::desc packed = plan_convolution(d);
    packed_bytes_ = round_up(static_cast<int64_t>(packed.get_size()), kCacheLine);
    const ThreadCount for_reorder(threads_for(2 * packed_bytes_));
    const bool computes_weight = pass_ == Pass::kBackwardWeight;
    const memory::desc& from = computes_weight ? packed : d.weight;
    const memory::desc& to = computes_weight ? d.weight : packed;
    reorder_ = Runnable(dnnl::reorder::primitive_desc(onednn::engine(), from, onednn::engine(), to,
                                                      onednn::attributes()));
    reorder_.declare(DNNL_ARG_FROM, from);
    reorder_.declare(DNNL_ARG_TO, to);
  }

  int threads() const { return threads_; }

  int64_t scratch_bytes() const {
    return packed_bytes_ + std::max(convolution_.scratch_bytes(), reorder_.scratch_bytes());
  }

  void run(const ConvolutionData& data) {
    const std::byte* packed = data.scratch;
    const std::byte* room = data.scratch + packed_bytes_;
    if (pass_ != Pass::kBackwardWeight) reorder_.run(stream_, {room, data.weight, packed});
    convolution_.run(stream_, {room, data.input, packed, data.output, data.bias});
    if (pass_ == Pass::kBackwardWeight) reorder_.run(stream_, {room, packed, data.weight});
    stream_.wait();
  }

 private:
  /// Returns the layout that oneDNN chose for the weight.
  memory::desc plan_convolution(const Description& d) {
    constexpr auto kDirect = dnnl::algorithm::convolution_direct;
    const auto forward = onednn::describe<dnnl::convolution_forward>(
        std::tuple(), dnnl::prop_kind::forward_training, kDirect, d.input, d.any_weight, d.bias,
        d.output, d.strides, d.gaps, d.before, d.after);
    const auto backward = [&]<class Primitive>() {
      return onednn::describe<Primitive>(std::tuple(forward), kDirect, d.input, d.any_weight,
                                         d.output, d.strides, d.gaps, d.before, d.after);
    };
    const auto use = [&](const dnnl::primitive_desc_base& description, int input, int weight,
                         int output) {
      memory::desc packed = description.query_md(dnnl::query::exec_arg_md, weight);
      convolution_ = Runnable(description);
      convolution_.declare(input, d.input);
      convolution_.declare(weight, packed);
      convolution_.declare(output, d.output);
      if (!d.bias.is_zero()) convolution_.declare(DNNL_ARG_BIAS, d.bias);
      return packed;
    };
    if (pass_ == Pass::kForward) return use(forward, DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST);
    if (pass_ == Pass::kBackwardInput) {
      return use(backward.operator()<dnnl::convolution_backward_data>(), DNNL_ARG_DIFF_SRC,
                 DNNL_ARG_WEIGHTS, DNNL_ARG_DIFF_DST);
    }
    return use(backward.operator()<dnnl::convolution_backward_weights>(), DNNL_ARG_SRC,
               DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_DST);
  }

  Pass pass_;
  int threads_;
  dnnl::stream stream_{onednn::engine()};
  Runnable convolution_;
  Runnable reorder_;
  int64_t packed_bytes_;
};

class OneDnnMethod final : public ConvolutionMethod {
 public:
  explicit OneDnnMethod(const Convolution& shape)
      : shape_(shape), plan_(shape), reserved_bytes_(plan_.scratch_bytes()) {}

  int64_t scratch_bytes() const override { return reserved_bytes_; }

  void run(const ConvolutionData& given) override {
    // A primitive is made for one number of threads, and more may need more than was reserved.
    if (plan_.threads() != allowed_threads()) plan_ = Plan(shape_);
    ConvolutionData data = given;
    std::optional<RecycledBytes> more_room;
    if (plan_.scratch_bytes() > reserved_bytes_)
      data.scratch = more_room.emplace(plan_.scratch_bytes()).data();
    plan_.run(data);
  }

 private:
  Convolution shape_;
  Plan plan_;
  int64_t reserved_bytes_;
};

/// oneDNN's kernels count the elements of one image in 32 bits.
bool has_small_images(const Convolution& convolution) {
  auto padded = static_cast<double>(convolution.input_channels);
  auto output = static_cast<double>(convolution.output_channels);
  for (const Slide& slide : convolution.slides) {
    padded *= static_cast<double>(slide.input + 2 * slide.padding);
    output *= static_cast<double>(slide.output);
  }
  return std::max(padded, output) <= INT32_MAX;
}

}  // namespace

MethodPtr onednn_method(const Convolution& convolution) {
  if (convolution.dtype == KR_BFLOAT16 && !onednn::has_bfloat16_instructions()) return nullptr;
  if (!has_small_images(convolution)) return nullptr;
  try {
    return std::make_unique<OneDnnMethod>(convolution);
  } catch (const dnnl::error& error) {
    if (error.status == dnnl_out_of_memory) throw std::bad_alloc();
    return nullptr;  // a shape that oneDNN does not take
  }
}

}  // namespace keyrail::cpu

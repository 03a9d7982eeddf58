// The convolution operators: lays out the tensors, and picks a method.
#include "operators/convolution.hpp"

#include "operators/operators.hpp"

namespace keyrail::cpu {
namespace {

struct Tensors {
  sdk::Tensor input, weight, bias, output;
};

class ConvolutionKernel final : public DenseKernel {
 public:
  ConvolutionKernel(Pass pass, const Tensors& tensors, MethodPtr method, kr_dtype dtype)
      : method_(std::move(method)),
        result_(pass == Pass::kForward ? kOutput
                                       : (pass == Pass::kBackwardInput ? kInput : kWeight)),
        room_(reserve(method_->scratch_bytes())) {
    const auto role = [&](Slot slot) { return slot == result_ ? KR_ROLE_OUTPUT : KR_ROLE_INPUT; };
    const Order order = channels_last(tensors.input.rank());
    staged_ = {stage(tensors.input, role(kInput), order, dtype),
               stage(tensors.weight, role(kWeight), method_->weight_order(), dtype),
               stage(tensors.bias, KR_ROLE_INPUT, {}, dtype),
               stage(tensors.output, role(kOutput), order, dtype)};
  }

  void launch(sdk::Launch launch) override {
    for (const Slot slot : {kInput, kWeight, kBias, kOutput}) {
      if (slot != result_) staged_[slot].read(launch);
    }
    method_->run({staged_[kInput].data(launch), staged_[kWeight].data(launch),
                  staged_[kBias].data(launch), staged_[kOutput].data(launch), room_.in(launch)});
    staged_[result_].write_back(launch);
  }

 private:
  enum Slot { kInput, kWeight, kBias, kOutput };

  MethodPtr method_;
  Slot result_;
  Region room_;
  std::array<Staged, 4> staged_;
};

/// All three schemas end in (stride, padding, dilation, groups), from position 3 on.
sdk::KernelPtr prepare(const sdk::Call& call, Pass pass, const Tensors& tensors) {
  if (tensors.input.rank() > 5) return nullptr;
  Convolution convolution{.pass = pass,
                          .images = tensors.input.sizes[0],
                          .groups = call.integer(6),
                          .input_channels = tensors.input.sizes[1],
                          .output_channels = tensors.output.sizes[1],
                          .spatial_rank = tensors.input.rank() - 2,
                          .slides = slides_of(tensors.input.sizes, tensors.output.sizes,
                                              tensors.weight.sizes.subspan(2), call.integers(3),
                                              call.integers(4), call.integers(5)),
                          .has_bias = tensors.bias.present()};
  const auto try_method = [&](MethodPtr (*make)(const Convolution&), kr_dtype dtype) {
    convolution.dtype = dtype;
    MethodPtr method = make(convolution);
    return method ? std::make_unique<ConvolutionKernel>(pass, tensors, std::move(method), dtype)
                  : nullptr;
  };
  sdk::KernelPtr kernel;
  if (tensors.input.dtype == KR_BFLOAT16) kernel = try_method(onednn_method, KR_BFLOAT16);
  if (!kernel) kernel = try_method(winograd_method, KR_FLOAT32);
  return kernel ? std::move(kernel) : try_method(onednn_method, KR_FLOAT32);
}

sdk::Tensor image_result(const sdk::Call& call) {
  return call.output(0, channels_last(call.output(0).rank()));
}

}  // namespace

sdk::KernelPtr prepare_convolution(const sdk::Call& call) {
  return prepare(call, Pass::kForward,
                 {call.tensor(0), call.tensor(1), call.tensor(2), image_result(call)});
}

sdk::KernelPtr prepare_convolution_backward_input(const sdk::Call& call) {
  return prepare(call, Pass::kBackwardInput,
                 {image_result(call), call.tensor(1), {}, call.tensor(0)});
}

sdk::KernelPtr prepare_convolution_backward_weight(const sdk::Call& call) {
  const sdk::Tensor weight = call.output(0, row_major(call.output(0).rank()));
  return prepare(call, Pass::kBackwardWeight, {call.tensor(1), weight, {}, call.tensor(0)});
}

}  // namespace keyrail::cpu

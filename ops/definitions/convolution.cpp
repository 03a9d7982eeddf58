#include <algorithm>

#include "definitions/window.hpp"

namespace keyrail {
namespace {

/// The shapes that a convolution and its two gradients share. Decomposed, each is a batch of matrix
/// products, one per sample and group.
class Convolution {
 public:
  Convolution(IntList input, IntList weight, IntList stride, IntList padding, IntList dilation,
              int64_t groups)
      : input_(input), weight_(weight), groups_(groups) {
    check(weight.size() >= 3 && input.size() == weight.size() && groups > 0 &&
              input[1] % groups == 0 && input[1] / groups == weight[1] && weight[0] % groups == 0,
          "an input of shape {} does not fit a weight of shape {} in {} group(s)", input, weight,
          groups);
    element_count(input);
    element_count(weight);
    window_ = {weight.drop_first(2), stride, padding, dilation};
    output_ = join({input[0], weight[0]}, window_.output_sizes(input));
  }

  IntList output_sizes() const { return output_; }

  Tensor positions(Device device) const {
    return window_.positions(input_, output_sizes().drop_first(2), device);
  }

  /// [batch, group, input channels x taps, outputs]
  Tensor columns(const Tensor& input) const {
    return unfold(widen(input), positions(input.device()), 0)
        .view({input_[0], groups_, depth(), places()});
  }

  /// [group, output channels, input channels x taps]
  Tensor filters(const Tensor& weight) const {
    return widen(weight).reshape({groups_, weight_[0] / groups_, depth()});
  }

  /// [batch, group, output channels, outputs]
  Tensor responses(const Tensor& output) const {
    return widen(output).reshape({input_[0], groups_, weight_[0] / groups_, places()});
  }

 private:
  int64_t depth() const { return element_count(weight_.drop_first(1)); }
  int64_t places() const { return element_count(output_sizes().drop_first(2)); }

  IntList input_;
  IntList weight_;
  int64_t groups_;
  Window window_;
  Dims output_;
};

/// The arguments of `convolution`, with a number per spatial dimension. A transposed convolution
/// is the gradient of a plain one, whose output is `padded(input)`.
struct Settings {
  Settings(const Tensor& weight, IntList strides, IntList paddings, IntList dilations,
           bool transposed, IntList output_paddings) {
    const int64_t rank = weight.dim() - 2;
    check(rank >= 1, "the weight must have at least 3 dimensions, not the shape {}",
          weight.sizes());
    stride = per_dimension(strides, rank, "stride");
    padding = per_dimension(paddings, rank, "padding");
    dilation = per_dimension(dilations, rank, "dilation");
    if (!transposed) return;
    output_padding = per_dimension(output_paddings, rank, "output_padding");
    for (int64_t d = rank - 1; d >= 0; --d) {
      check(stride[d] > 0 && output_padding[d] < std::max(stride[d], dilation[d]),
            "the stride {} must be positive, and it or the dilation {} more than the output "
            "padding {}",
            stride, dilation, output_padding);
      further_windows.append({0, output_padding[d] / stride[d]});
    }
  }

  Dims transposed_sizes(const Tensor& input, const Tensor& weight, int64_t groups) const {
    check(groups > 0 && input.dim() == weight.dim() && input.size(1) == weight.size(0) &&
              groups <= weight.size(0),
          "an input of shape {} does not fit a weight of shape {} in {} group(s)", input.sizes(),
          weight.sizes(), groups);
    Dims sizes = {input.size(0), weight.size(1) * groups};
    for (std::size_t d = 0; d < stride.size(); ++d) {
      check(std::max(input.sizes()[d + 2], weight.sizes()[d + 2]) <= INT32_MAX,
            "the shapes {} and {} are too large", input.sizes(), weight.sizes());
      sizes.push_back((input.sizes()[d + 2] - 1) * stride[d] - 2 * padding[d] +
                      dilation[d] * (weight.sizes()[d + 2] - 1) + output_padding[d] + 1);
    }
    return sizes;
  }

  Tensor padded(const Tensor& input) const {
    return std::ranges::max(further_windows) > 0 ? constant_pad_nd(input, further_windows) : input;
  }

  Dims stride, padding, dilation, output_padding;
  Dims further_windows;  ///< that the output padding makes room for
};

}  // namespace

void shape_of_convolution(Lowering& lowering, const Place& input, const Place& weight,
                          const Place& bias, IntList stride, IntList padding, IntList dilation,
                          int64_t groups) {
  const Convolution convolution(input.sizes(), weight.sizes(), stride, padding, dilation, groups);
  check_same_dtype(input, weight);
  check_tensor(bias, "bias", weight.size(0), input.dtype());
  lowering.add_output(convolution.output_sizes(), input.dtype());
}

void shape_of_convolution_backward_input(Lowering& lowering, const Place& grad_output,
                                         const Place& weight, IntList input_size, IntList stride,
                                         IntList padding, IntList dilation, int64_t groups) {
  const Convolution convolution(input_size, weight.sizes(), stride, padding, dilation, groups);
  check_same_dtype(grad_output, weight);
  check_shape(grad_output, "grad_output", convolution.output_sizes());
  lowering.add_output(input_size, weight.dtype());
}

void shape_of_convolution_backward_weight(Lowering& lowering, const Place& grad_output,
                                          const Place& input, IntList weight_size, IntList stride,
                                          IntList padding, IntList dilation, int64_t groups) {
  const Convolution convolution(input.sizes(), weight_size, stride, padding, dilation, groups);
  check_tensor(grad_output, "grad_output", convolution.output_sizes(), input.dtype());
  lowering.add_output(weight_size, input.dtype());
}

Tensor compose_convolution_forward(const Tensor& input, const Tensor& weight, const Tensor& bias,
                                   IntList stride, IntList padding, IntList dilation,
                                   int64_t groups) {
  const Convolution convolution(input.sizes(), weight.sizes(), stride, padding, dilation, groups);
  const Tensor output = matmul(convolution.filters(weight), convolution.columns(input))
                            .view(convolution.output_sizes());
  if (bias.defined()) output.add_(lying_along(bias, 1, output.dim()));
  return output.to(input.dtype());
}

Tensor compose_convolution_backward_input(const Tensor& grad_output, const Tensor& weight,
                                          IntList input_size, IntList stride, IntList padding,
                                          IntList dilation, int64_t groups) {
  const Convolution convolution(input_size, weight.sizes(), stride, padding, dilation, groups);
  const Tensor positions = convolution.positions(weight.device()).view({1, 1, -1});
  const Tensor columns =
      matmul(convolution.filters(weight).transpose(1, 2), convolution.responses(grad_output));
  return fold(columns.view(join(input_size.first(2), positions.numel())), positions, input_size)
      .to(weight.dtype());
}

Tensor compose_convolution_backward_weight(const Tensor& grad_output, const Tensor& input,
                                           IntList weight_size, IntList stride, IntList padding,
                                           IntList dilation, int64_t groups) {
  const Convolution convolution(input.sizes(), weight_size, stride, padding, dilation, groups);
  return matmul(convolution.responses(grad_output), convolution.columns(input).transpose(2, 3))
      .sum(0)
      .view(weight_size)
      .to(input.dtype());
}

Tensor compose_convolution(const Tensor& input, const Tensor& weight, const Tensor& bias,
                           IntList stride, IntList padding, IntList dilation, bool transposed,
                           IntList output_padding, int64_t groups) {
  const Settings s(weight, stride, padding, dilation, transposed, output_padding);
  if (!transposed)
    return _convolution_forward(input, weight, bias, s.stride, s.padding, s.dilation, groups);
  const Dims sizes = s.transposed_sizes(input, weight, groups);
  check_tensor(bias, "bias", sizes[1], input.dtype());
  const auto spread = [&](const Tensor& from, const Tensor& filters) {
    return _convolution_backward_input(s.padded(from), filters, sizes, s.stride, s.padding,
                                       s.dilation, groups);
  };
  if (!bias.defined()) return spread(input, weight);
  check_same_dtype(input, weight);
  return (spread(widen(input), widen(weight)) + lying_along(bias, 1, input.dim()))
      .to(input.dtype());
}

Triple compose_convolution_backward(const Tensor& grad_output, const Tensor& input,
                                    const Tensor& weight, IntList /*bias_sizes*/, IntList stride,
                                    IntList padding, IntList dilation, bool transposed,
                                    IntList output_padding, int64_t groups, IntList output_mask) {
  check_output_mask(output_mask);
  const Settings s(weight, stride, padding, dilation, transposed, output_padding);
  const auto by = [&](auto pass, const auto&... arguments) {
    return pass(arguments..., s.stride, s.padding, s.dilation, groups);
  };
  check_shape(grad_output, "grad_output",
              transposed ? s.transposed_sizes(input, weight, groups)
                         : Dims(Convolution(input.sizes(), weight.sizes(), s.stride, s.padding,
                                            s.dilation, groups)
                                    .output_sizes()));
  Tensor of_input;
  Tensor of_weight;
  if (transposed) {
    if (output_mask[0] != 0) of_input = by(_convolution_forward, grad_output, weight, Tensor());
    for (int64_t d = 2; of_input.defined() && d < input.dim(); ++d)
      of_input = of_input.narrow(d, 0, input.size(d));
    if (output_mask[1] != 0)
      of_weight = by(_convolution_backward_weight, s.padded(input), grad_output, weight.sizes());
  } else {
    if (output_mask[0] != 0)
      of_input = by(_convolution_backward_input, grad_output, weight, input.sizes());
    if (output_mask[1] != 0)
      of_weight = by(_convolution_backward_weight, grad_output, input, weight.sizes());
  }
  return {of_input, of_weight,
          output_mask[2] != 0 ? grad_output.sum(all_dims_but(1, input.dim())) : Tensor()};
}

Tensor convolve_transposed(int64_t rank, const Tensor& input, const Tensor& weight,
                           const Tensor& bias, IntList stride, IntList padding,
                           IntList output_padding, int64_t groups, IntList dilation) {
  const bool batched = is_batched(input, rank);
  const Tensor output =
      compose_convolution(batched ? input : input.unsqueeze(0), weight, bias, stride, padding,
                          dilation, true, output_padding, groups);
  return batched ? output : output.squeeze(0);
}

Tensor convolve(int64_t rank, const Tensor& input, const Tensor& weight, const Tensor& bias,
                IntList stride, IntList padding, IntList dilation, int64_t groups) {
  const bool batched = is_batched(input, rank);
  const Tensor output = compose_convolution(batched ? input : input.unsqueeze(0), weight, bias,
                                            stride, padding, dilation, false, {}, groups);
  return batched ? output : output.squeeze(0);
}

}  // namespace keyrail

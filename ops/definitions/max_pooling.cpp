#include <cmath>

#include "definitions/window.hpp"

namespace keyrail {

void shape_of_max_pool(Lowering& lowering, const Place& input, IntList kernel_size, IntList stride,
                       IntList padding, IntList dilation, bool ceil_mode) {
  const Dims sizes =
      Window{kernel_size, stride, padding, dilation}.pooled_sizes(input.sizes(), ceil_mode);
  const Dims strides = strides_like(input.impl(), sizes);
  lowering.add_output(sizes, strides, input.dtype());
  lowering.add_output(sizes, strides, int64);
}

void shape_of_max_pool_backward(Lowering& lowering, const Place& grad_output, const Place& indices,
                                IntList input_size, IntList kernel_size, IntList stride,
                                IntList padding, IntList dilation) {
  const Window window{kernel_size, stride, padding, dilation};
  if (grad_output.sizes() != window.pooled_sizes(input_size, true)) {
    check_shape(grad_output, "grad_output", window.pooled_sizes(input_size, false));
  }
  check_tensor(indices, "indices", grad_output.sizes(), int64);
  lowering.add_output(input_size, strides_like(indices.impl(), input_size), grad_output.dtype());
}

Pair compose_max_pool(const Tensor& input, IntList kernel_size, IntList stride, IntList padding,
                      IntList dilation, bool ceil_mode) {
  const Window window{kernel_size, stride, padding, dilation};
  const Dims sizes = window.pooled_sizes(input.sizes(), ceil_mode);
  // A tap in the padding repeats its window's first real one, and so can never win in its place.
  const int64_t plane = element_count(input.sizes().drop_first(2));
  Tensor positions = window.positions(input.sizes(), IntList(sizes).drop_first(2), input.device());
  positions = where(positions == plane, positions.amin(0), positions);
  const Scalar nothing = input.is_floating_point() ? Scalar(-INFINITY) : Scalar(0);
  const auto [values, taps] = unfold(input, positions, nothing).max(2, true);
  const Tensor indices =
      positions.expand(join(input.sizes().first(2), positions.sizes())).gather(2, taps);
  return {values.view(sizes), indices.view(sizes)};
}

Pair max_pool(int64_t rank, const Tensor& self, IntList kernel_size, IntList stride,
              IntList padding, IntList dilation, bool ceil_mode) {
  const bool batched = is_batched(self, rank);
  check_has_channels(self, rank);
  const Window window = Window::for_pooling(rank, kernel_size, stride, padding, dilation);
  const auto [values, indices] =
      _max_pool_forward(batched ? self : self.unsqueeze(0), window.kernel, window.stride,
                        window.padding, window.dilation, ceil_mode);
  return batched ? Pair(values, indices) : Pair(values.squeeze(0), indices.squeeze(0));
}

Tensor max_pool_gradient(int64_t rank, const Tensor& grad_output, const Tensor& self,
                         IntList kernel_size, IntList stride, IntList padding, IntList dilation,
                         bool ceil_mode, const Tensor& indices) {
  if (!is_batched(self, rank)) {
    return max_pool_gradient(rank, grad_output.unsqueeze(0), self.unsqueeze(0), kernel_size, stride,
                             padding, dilation, ceil_mode, indices.unsqueeze(0))
        .squeeze(0);
  }
  const Window window = Window::for_pooling(rank, kernel_size, stride, padding, dilation);
  check_tensor(grad_output, "grad_output", window.pooled_sizes(self.sizes(), ceil_mode),
               self.dtype());
  return _max_pool_backward(grad_output, indices, self.sizes(), window.kernel, window.stride,
                            window.padding, window.dilation);
}

}  // namespace keyrail

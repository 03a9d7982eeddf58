#include "definitions/window.hpp"

namespace keyrail {
namespace {

constexpr int64_t kLargestWindowNumber = INT32_MAX;  // so that no product of two overflows

Window plane_window(IntList kernel, IntList stride, IntList padding, IntList dilation) {
  return Window::for_pooling(2, kernel, per_dimension(stride, 2, "stride"), padding, dilation);
}

}  // namespace

Dims per_dimension(IntList values, int64_t rank, std::string_view name) {
  check(values.size() == 1 || std::ssize(values) == rank,
        "'{}' is {}, but must have 1 or {} numbers", name, values, rank);
  for (const int64_t value : values) {
    check(value >= 0 && value <= kLargestWindowNumber, "'{}' is {}, which is out of range", name,
          values);
  }
  return values.size() == 1 ? Dims(rank, values[0]) : Dims(values);
}

bool is_batched(const Tensor& input, int64_t rank) {
  check(input.dim() == rank + 1 || input.dim() == rank + 2,
        "the input must have {} or {} dimensions, not the shape {}", rank + 1, rank + 2,
        input.sizes());
  return input.dim() == rank + 2;
}

void check_has_channels(const Tensor& input, int64_t rank) {
  check(input.size(-rank - 1) > 0, "the input of shape {} has no channels", input.sizes());
}

Window Window::for_pooling(int64_t rank, IntList kernel, IntList stride, IntList padding,
                           IntList dilation) {
  return {per_dimension(kernel, rank, "kernel_size"),
          per_dimension(stride.empty() ? kernel : stride, rank, "stride"),
          per_dimension(padding, rank, "padding"), per_dimension(dilation, rank, "dilation")};
}

Dims Window::output_sizes(IntList input_sizes, bool ceil_mode) const {
  const std::size_t rank = kernel.size();
  check(rank >= 1 && input_sizes.size() == rank + 2 && stride.size() == rank &&
            padding.size() == rank && dilation.size() == rank,
        "a window of shape {} does not fit an input of shape {}", kernel, input_sizes);
  Dims sizes;
  for (std::size_t d = 0; d < rank; ++d) {
    for (const int64_t value :
         {kernel[d], stride[d], dilation[d], std::min(padding[d], kLargestWindowNumber) + 1}) {
      check(value > 0 && value <= kLargestWindowNumber,
            "the kernel {}, stride {} and dilation {} must be positive, and the padding {} not "
            "negative",
            kernel, stride, dilation, padding);
    }
    const int64_t size = input_sizes[d + 2];
    check(size >= 0 && size <= int64_t{1} << 62, "the input's shape {} is out of range",
          input_sizes);
    const int64_t room =
        size + 2 * padding[d] - dilation[d] * (kernel[d] - 1) - 1 + (ceil_mode ? stride[d] - 1 : 0);
    check(room >= 0,
          "a window of shape {} with dilation {} is larger than the input {} with padding {}",
          kernel, dilation, input_sizes, padding);
    sizes.push_back(room / stride[d] + 1);
    // Rounding up may not add a window that starts in the padding behind the input.
    if (ceil_mode && (sizes.back() - 1) * stride[d] >= size + padding[d]) --sizes.back();
  }
  return sizes;
}

Dims Window::pooled_sizes(IntList input_sizes, bool ceil_mode) const {
  const Dims sizes = output_sizes(input_sizes, ceil_mode);
  for (std::size_t d = 0; d < sizes.size(); ++d) {
    check(padding[d] <= kernel[d] / 2, "the padding {} is more than half the kernel {}", padding,
          kernel);
    check(input_sizes[d + 2] > 0, "the input of shape {} has nothing to pool", input_sizes);
  }
  return join(input_sizes.first(2), sizes);
}

Tensor Window::positions(IntList input_sizes, IntList output_sizes, Device device) const {
  const Tensor table = empty(join(kernel, output_sizes), int64, device);
  return _window_positions_(table, input_sizes.drop_first(2), stride, padding, dilation)
      .view({element_count(kernel), element_count(output_sizes)});
}

Tensor unfold(const Tensor& input, const Tensor& positions, Scalar padding) {
  return constant_pad_nd(input.flatten(2), {0, 1}, padding)
      .index_select(2, positions.flatten())
      .view(join(input.sizes().first(2), positions.sizes()));
}

/// The reverse of `unfold`: adds `values` up at `positions` in a tensor of shape `sizes`.
Tensor fold(const Tensor& values, const Tensor& positions, IntList sizes) {
  const int64_t plane = element_count(sizes.drop_first(2));
  const Tensor rows = widen(values).flatten(2);
  const Tensor totals = rows.new_zeros({sizes[0], sizes[1], plane + 1});
  totals.scatter_add_(2, positions.flatten(2).expand(rows.sizes()), rows);
  return empty(sizes, values.dtype(), values.device())
      .copy_(totals.narrow(2, 0, plane).view(sizes));
}

Tensor compose_im2col(const Tensor& self, IntList kernel_size, IntList dilation, IntList padding,
                      IntList stride) {
  const bool batched = is_batched(self, 2);
  const Tensor images = batched ? self : self.unsqueeze(0);
  const Window window = plane_window(kernel_size, stride, padding, dilation);
  const Tensor positions =
      window.positions(images.sizes(), window.output_sizes(images.sizes()), self.device());
  const Tensor columns = unfold(images, positions, 0).flatten(1, 2);
  return batched ? columns : columns.squeeze(0);
}

Tensor compose_col2im(const Tensor& self, IntList output_size, IntList kernel_size,
                      IntList dilation, IntList padding, IntList stride) {
  const bool batched = is_batched(self, 1);
  const Window window = plane_window(kernel_size, stride, padding, dilation);
  Dims sizes = join({batched ? self.size(0) : 1, 0}, per_dimension(output_size, 2, "output_size"));
  const Dims places = window.output_sizes(sizes);
  const int64_t taps = element_count(window.kernel);
  check(self.size(-2) % taps == 0 && self.size(-1) == element_count(places),
        "the shape {} does not hold {} windows of shape {}", self.sizes(), places, window.kernel);
  sizes[1] = self.size(-2) / taps;
  const Tensor positions = window.positions(sizes, places, self.device()).view({1, 1, -1});
  const Tensor columns = self.reshape({sizes[0], sizes[1], positions.numel()});
  const int64_t pixels = element_count(IntList(sizes).last(2));
  const Tensor images = self.is_floating_point()
                            ? _blend(columns, 2, {}, positions, {}, pixels).view(sizes)
                            : fold(columns, positions, sizes);
  return batched ? images : images.squeeze(0);
}

}  // namespace keyrail

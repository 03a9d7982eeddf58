// The [batch, channel, space...] tensors of convolution and pooling.
#pragma once

#include "pass.hpp"

namespace keyrail::gpu {

struct Image {
  Image(const sdk::Tensor& tensor)
      : sizes(tensor.sizes.begin(), tensor.sizes.end()),
        operand{KR_ROLE_INPUT, tensor.dtype, Dims(tensor.strides.begin(), tensor.strides.end()),
                tensor.slot} {}

  int spatial_rank() const { return static_cast<int>(sizes.size()) - 2; }
  Dims plane() const { return {sizes.begin() + 2, sizes.end()}; }
  bool is_wide() const { return Space(sizes, {operand}).is_wide(); }

  /// The sizes with `channels` last, the order in which neighbouring threads walk them.
  Dims by_position(int64_t channels) const {
    Dims order = sizes;
    order.erase(order.begin() + 1);
    order.push_back(channels);
    return order;
  }

  int bind(Pass& pass, bool writes) const {
    return pass.bind(operand, operand.extent(sizes), writes);
  }

  /// The offset of an element whose spatial coordinates are `prefix`1, `prefix`2, ...
  Text at(Pass& pass, std::string_view first, std::string_view second,
          std::string_view prefix) const {
    Text sum = fmt::format("({}) * {}", first, pass.index(operand.strides[0]));
    sum += fmt::format(" + ({}) * {}", second, pass.index(operand.strides[1]));
    for (int d = 1; d <= spatial_rank(); ++d)
      sum += fmt::format(" + {}{} * {}", prefix, d, pass.index(operand.strides[d + 1]));
    return sum;
  }

  Dims sizes;
  Operand operand;
};

inline Image channels_last_output(const sdk::Call& call, int index) {
  std::vector<int> order(call.output(index).rank());
  std::ranges::iota(order, 0);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return call.output(index, order);
}

/// How windows slide. Their taps have the coordinates `t1`, `t2`, ...
struct Sliding {
  Sliding(const sdk::Call& call, int first_argument)
      : stride(call.integers(first_argument)),
        padding(call.integers(first_argument + 1)),
        dilation(call.integers(first_argument + 2)) {}

  /// From the window `o1`... to the input `i1`..., and whether that is `inside`.
  void find_input(Pass& pass, const Image& input) const {
    pass.line("bool inside = true;");
    for (int d = 0; d < input.spatial_rank(); ++d) {
      pass.line(
          "Index i{0} = o{0} * {1} + t{0} * {2} - {3};\ninside = inside && i{0} >= 0 && i{0} < "
          "{4};",
          d + 1, pass.index(stride[d]), pass.index(dilation[d]), pass.index(padding[d]),
          pass.index(input.sizes[d + 2]));
    }
  }

  /// From the input `i1`... to the window `o1`... that has it at this tap, if one is `inside`.
  void find_output(Pass& pass, const Image& output) const {
    pass.line("bool inside = true;");
    for (int d = 0; d < output.spatial_rank(); ++d) {
      const int axis = d + 1;
      pass.line("Index o{0} = i{0} + {1} - t{0} * {2};\ninside = inside && o{0} >= 0;", axis,
                pass.index(padding[d]), pass.index(dilation[d]));
      pass.divide(fmt::format("max(o{}, TO(Index, 0))", axis), stride[d], fmt::format("o{}", axis),
                  fmt::format("between{}", axis));
      pass.line("inside = inside && between{0} == 0 && o{0} < {1};", axis,
                pass.index(output.sizes[d + 2]));
    }
  }

  /// Whether the padded coordinates need 64 bits.
  bool is_wide() const {
    return std::ranges::any_of(std::array{stride, padding, dilation}, [](sdk::Integers values) {
      return std::ranges::max(values) > 1 << 12;
    });
  }

  sdk::Integers stride;
  sdk::Integers padding;
  sdk::Integers dilation;
};

}  // namespace keyrail::gpu

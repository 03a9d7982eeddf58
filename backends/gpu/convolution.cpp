// Each direction is one product per group, whose factors are read straight from the images.
#include "image.hpp"
#include "kernels.hpp"
#include "product.hpp"

namespace keyrail::gpu {
namespace {

/// The three tensors of a convolution, whichever of them is being computed. Within group `batch`,
/// an element is at sample `n`, input channel `ci` and output channel `co`.
struct Convolution {
  int64_t input_channels() const { return weight.sizes[1]; }
  int64_t output_channels() const { return weight.sizes[0] / groups; }
  int64_t taps() const { return sdk::product(weight.plane()); }
  static int64_t places(const Image& image) { return image.sizes[0] * sdk::product(image.plane()); }

  /// Splits `linear` into `n` and the coordinates `prefix`1...
  static void take_place(Pass& pass, const char* linear, const Image& image, const char* prefix) {
    Dims sizes = image.by_position(1);
    sizes.pop_back();
    pass.unravel(linear, sizes, prefix);
    pass.line("Index n = {}0;", prefix);
  }

  /// Splits `linear` into the tap `t1`... and `channel`, which runs fastest.
  void take_tap(Pass& pass, const char* linear, const char* channel, int64_t channels) const {
    Dims sizes = weight.by_position(channels);
    sizes[0] = 1;
    pass.unravel(linear, sizes, "t");
    pass.line("Index {} = t{};", channel, sizes.size() - 1);
  }

  Text in_input(Pass& pass) const {
    return input.at(pass, "n", "ci + batch * " + pass.index(input_channels()), "i");
  }
  Text in_output(Pass& pass) const {
    return output.at(pass, "n", "co + batch * " + pass.index(output_channels()), "o");
  }
  Text in_weight(Pass& pass) const {
    return weight.at(pass, "co + batch * " + pass.index(output_channels()), "ci", "t");
  }

  void read_input(Pass& pass) const {
    sliding.find_input(pass, input);
    pass.line("if (inside) x = {};", pass.load(input.bind(pass, false), in_input(pass)));
  }
  void read_weight(Pass& pass) const {
    pass.line("x = {};", pass.load(weight.bind(pass, false), in_weight(pass)));
  }

  sdk::KernelPtr plan(sdk::Device& device, const sdk::Call& call, Product product) const {
    if (input.operand.dtype == KR_BOOL) return nullptr;
    auto kernel = plan_for(device, call);
    product.type = sdk::widened(input.operand.dtype);
    product.is_wide = input.is_wide() || output.is_wide() || weight.is_wide() || sliding.is_wide();
    plan_product(*kernel, product);
    return kernel;
  }

  Image input;
  Image weight;
  Image output;
  Sliding sliding;
  int64_t groups;
};

}  // namespace

sdk::KernelPtr prepare_convolution_forward(sdk::Device& device, const sdk::Call& call) {
  const Convolution c{
      call.tensor(0), call.tensor(1), channels_last_output(call, 0), {call, 3}, call.integer(6)};
  const auto left = [&](Pass& pass) {
    Convolution::take_place(pass, "row", c.output, "o");
    c.take_tap(pass, "depth", "ci", c.input_channels());
    c.read_input(pass);
  };
  const auto right = [&](Pass& pass) {
    c.take_tap(pass, "depth", "ci", c.input_channels());
    pass.line("Index co = column;");
    c.read_weight(pass);
  };
  const auto output = [&](Pass& pass) {
    Convolution::take_place(pass, "row", c.output, "o");
    pass.line("Index co = column;");
    if (call.has(2)) {
      const Image bias = call.tensor(2);
      const Text at = fmt::format("(co + batch * {}) * {}", pass.index(c.output_channels()),
                                  pass.index(bias.operand.strides[0]));
      pass.line("total0 = {};", combine(KR_COMBINE_SUM, bias.operand.dtype, "total0",
                                        pass.load(bias.bind(pass, false), at)));
    }
    pass.line("{}", pass.store(c.output.bind(pass, true), c.in_output(pass), "total0"));
  };
  return c.plan(device, call,
                {c.groups,
                 Convolution::places(c.output),
                 c.output_channels(),
                 c.taps() * c.input_channels(),
                 {},
                 {},
                 c.input.operand.strides[1] == 1,
                 true,
                 left,
                 right,
                 output});
}

sdk::KernelPtr prepare_convolution_backward_input(sdk::Device& device, const sdk::Call& call) {
  const Convolution c{
      channels_last_output(call, 0), call.tensor(1), call.tensor(0), {call, 3}, call.integer(6)};
  const auto left = [&](Pass& pass) {
    Convolution::take_place(pass, "row", c.input, "i");
    c.take_tap(pass, "depth", "co", c.output_channels());
    c.sliding.find_output(pass, c.output);
    pass.line("if (inside) x = {};", pass.load(c.output.bind(pass, false), c.in_output(pass)));
  };
  const auto right = [&](Pass& pass) {
    c.take_tap(pass, "depth", "co", c.output_channels());
    pass.line("Index ci = column;");
    c.read_weight(pass);
  };
  const auto output = [&](Pass& pass) {
    Convolution::take_place(pass, "row", c.input, "i");
    pass.line("Index ci = column;\n{}",
              pass.store(c.input.bind(pass, true), c.in_input(pass), "total0"));
  };
  return c.plan(device, call,
                {c.groups,
                 Convolution::places(c.input),
                 c.input_channels(),
                 c.taps() * c.output_channels(),
                 {},
                 {},
                 c.output.operand.strides[1] == 1,
                 false,
                 left,
                 right,
                 output});
}

sdk::KernelPtr prepare_convolution_backward_weight(sdk::Device& device, const sdk::Call& call) {
  const Convolution c{call.tensor(1), call.output(0), call.tensor(0), {call, 3}, call.integer(6)};
  const auto left = [&](Pass& pass) {
    Convolution::take_place(pass, "depth", c.output, "o");
    pass.line("Index co = row;\nx = {};", pass.load(c.output.bind(pass, false), c.in_output(pass)));
  };
  const auto right = [&](Pass& pass) {
    Convolution::take_place(pass, "depth", c.output, "o");
    c.take_tap(pass, "column", "ci", c.input_channels());
    c.read_input(pass);
  };
  const auto output = [&](Pass& pass) {
    c.take_tap(pass, "column", "ci", c.input_channels());
    pass.line("Index co = row;\n{}",
              pass.store(c.weight.bind(pass, true), c.in_weight(pass), "total0"));
  };
  return c.plan(device, call,
                {c.groups,
                 c.output_channels(),
                 c.taps() * c.input_channels(),
                 Convolution::places(c.output),
                 {},
                 {},
                 c.output.operand.strides[1] != 1,
                 c.input.operand.strides[1] != 1,
                 left,
                 right,
                 output});
}

}  // namespace keyrail::gpu

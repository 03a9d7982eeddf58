// One thread per element of the result, which loops over the taps of a window.
#include "image.hpp"
#include "kernels.hpp"

namespace keyrail::gpu {
namespace {

bool suits(const sdk::Tensor& tensor, sdk::Integers kernel) {
  return tensor.dtype != KR_BOOL && std::ranges::max(kernel) <= kLongestLoop &&
         sdk::product(kernel) <= kLongestLoop;
}

/// Declares the thread's element of `image` as `prefix`0 (the sample), `prefix`1... and `channel`.
int64_t take_elements(Pass& pass, const Image& image, const char* prefix) {
  const int64_t groups = pass.take_threads(sdk::product(image.sizes));
  pass.unravel("id", image.by_position(image.sizes[1]), prefix);
  pass.line("Index channel = {}{};", prefix, image.spatial_rank() + 1);
  return groups;
}

void open_tap_loop(Pass& pass, sdk::Integers kernel) {
  Dims sizes(kernel.begin(), kernel.end());
  sizes.insert(sizes.begin(), 1);
  pass.line("for (Index tap = 0; tap < {}; ++tap) {{", pass.index(sdk::product(kernel)));
  pass.unravel("tap", sizes, "t");
}

/// Of the input element `i1`... in its flattened plane.
Text flat_position(Pass& pass, const Image& input) {
  Text position = "i1";
  for (int d = 2; d <= input.spatial_rank(); ++d)
    position = fmt::format("({}) * {} + i{}", position, pass.index(input.sizes[d + 1]), d);
  return "TO(i64, " + position + ")";
}

}  // namespace

sdk::KernelPtr prepare_max_pool_forward(sdk::Device& device, const sdk::Call& call) {
  if (!suits(call.tensor(0), call.integers(1))) return nullptr;
  const Image input = call.tensor(0);
  const Image output = call.output(0);
  const Image indices = call.output(1);
  const Sliding sliding(call, 2);
  const char* type = value_type(input.operand.dtype);

  auto plan = plan_for(device, call);
  Pass pass(*plan, input.is_wide() || output.is_wide() || sliding.is_wide());
  const int64_t groups = take_elements(pass, output, "o");
  // A dilated window may hold nothing but padding; then the index lies past the plane.
  pass.line("i64 none = {};\ni64 winner = none;",
            pass.constant(KR_INT64, {.integer = sdk::product(input.plane())}));
  pass.line("{0} best = TO({0}, {1});", type,
            sdk::is_floating(input.operand.dtype) ? "as_f32(0xff800000u)" : "0");
  open_tap_loop(pass, call.integers(1));
  sliding.find_input(pass, input);
  pass.line("if (inside) {{\n{} x = {};", type,
            pass.load(input.bind(pass, false), input.at(pass, "o0", "channel", "i")));
  pass.line("if (winner == none || x > best || x != x) {{ best = x; winner = {}; }}\n}}\n}}",
            flat_position(pass, input));
  pass.line("{}",
            pass.store(output.bind(pass, true), output.at(pass, "o0", "channel", "o"), "best"));
  pass.line("{}",
            pass.store(indices.bind(pass, true), indices.at(pass, "o0", "channel", "o"), "winner"));
  pass.finish(groups);
  return plan;
}

sdk::KernelPtr prepare_max_pool_backward(sdk::Device& device, const sdk::Call& call) {
  if (!suits(call.tensor(0), call.integers(3))) return nullptr;
  const Image grad = call.tensor(0);
  const Image indices = call.tensor(1);
  const Image input = call.output(0);
  const Sliding sliding(call, 4);
  const kr_dtype dtype = grad.operand.dtype;

  auto plan = plan_for(device, call);
  Pass pass(*plan, input.is_wide() || grad.is_wide() || indices.is_wide() || sliding.is_wide());
  const int64_t groups = take_elements(pass, input, "i");
  pass.line("{0} total = TO({0}, 0);\ni64 position = {1};", value_type(dtype),
            flat_position(pass, input));
  open_tap_loop(pass, call.integers(3));
  sliding.find_output(pass, grad);
  pass.line("if (inside) if ({} == position) {{",
            pass.load(indices.bind(pass, false), indices.at(pass, "i0", "channel", "o")));
  pass.line("total = {};\n}}\n}}",
            combine(KR_COMBINE_SUM, dtype, "total",
                    pass.load(grad.bind(pass, false), grad.at(pass, "i0", "channel", "o"))));
  pass.line("{}",
            pass.store(input.bind(pass, true), input.at(pass, "i0", "channel", "i"), "total"));
  pass.finish(groups);
  return plan;
}

}  // namespace keyrail::gpu

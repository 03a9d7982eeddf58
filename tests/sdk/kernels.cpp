// What backend.yaml adds to the template.
#include <algorithm>
#include <backend_stubs.hpp>

#include "reference/memory.hpp"

namespace scaffold_backend {
namespace {

float* floats(sdk::Launch launch, int slot) {
  return reinterpret_cast<float*>(reference::locate(launch.buffer(slot)));
}

}  // namespace

void Kernels::echo_shape(sdk::Shapes shapes) {
  shapes.set_result(0, std::array<std::int64_t, 1>{9}, KR_FLOAT32);
  shapes.set_result(1, shapes.argument(0).tensor().sizes(), KR_FLOAT32);
}

// Writes one number for each argument, and asks for a transposed second result.
sdk::KernelPtr Kernels::echo(sdk::Device& /*device*/, sdk::Tensor self, sdk::Tensor other,
                             std::int64_t count, sdk::Integers list, std::optional<double> real,
                             bool flag, std::string_view text, kr_dtype dtype, sdk::Scalar number,
                             sdk::Output numbers, sdk::Output turned) {
  turned.prefer_order(std::array{1, 0});
  const auto as_floats = [](auto... each) { return std::array{static_cast<float>(each)...}; };
  const auto known = as_floats(self.numel(), other.present(), count, sdk::product(list),
                               real.value_or(-1), flag, text.size(), dtype);
  return sdk::make_kernel([known, number, slot = numbers.slot](sdk::Launch launch) {
    *std::copy(known.begin(), known.end(), floats(launch, slot)) = number.value<float>(launch);
  });
}

void Kernels::scaled_cube_shape(sdk::Shapes shapes) {
  const sdk::TensorRef self = shapes.argument(0).tensor();
  if (self.sizes().size() != 1) throw sdk::Error(KR_VALUE_ERROR, "takes only vectors");
  shapes.set_result(0, self.sizes(), self.dtype());
}

sdk::KernelPtr Kernels::scaled_cube(sdk::Device& /*device*/, sdk::Tensor self, sdk::Scalar factor,
                                    sdk::Output result) {
  if (self.dtype != KR_FLOAT32) return nullptr;
  return sdk::make_kernel([factor, from = self.slot, to = result.slot, count = self.numel(),
                           stride = self.strides[0]](sdk::Launch launch) {
    for (std::int64_t i = 0; i < count; ++i) {
      const float x = floats(launch, from)[i * stride];
      floats(launch, to)[i] = factor.value<float>(launch) * x * x * x;
    }
  });
}

void Kernels::scaled_cube_derivative(sdk::Backward backward) {
  const sdk::TensorRef square = sdk::call("square", {backward.argument(0).tensor()});
  const sdk::TensorRef slope = sdk::call("mul.Scalar", {square, 3 * backward.argument(1).real()});
  backward.give(0, sdk::call("mul.Tensor", {backward.grad(), slope}));
}

// These two keep the built-in computation.
sdk::KernelPtr Kernels::floor(sdk::Device& /*device*/, sdk::Tensor /*self*/,
                              sdk::Output /*result*/) {
  return nullptr;
}
sdk::KernelPtr Kernels::exp(sdk::Device& /*device*/, sdk::Tensor /*self*/, sdk::Output /*result*/) {
  return nullptr;
}

// A straight-through estimator, which cannot be mistaken for the built-in zero.
void Kernels::floor_derivative(sdk::Backward backward) { backward.give(0, backward.grad()); }

void Kernels::exp_derivative(sdk::Backward backward) {
  backward.give(0, sdk::call("mul.Tensor", {backward.grad(), backward.result()}));
}

}  // namespace scaffold_backend

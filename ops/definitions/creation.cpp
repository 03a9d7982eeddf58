#include <cmath>
#include <keyrail/core/device_impl.hpp>
#include <keyrail/plugins/settings.hpp>

#include "generated/definitions.hpp"

namespace keyrail {
namespace {

int64_t count_steps(Scalar start, Scalar end, Scalar step) {
  const double steps = (end - start).to<double>() / step.to<double>();
  check(std::isfinite(steps) && steps >= 0 && steps < 0x1p62,
        "cannot go from {} to {} in steps of {}", start, end, step);
  if (is_floating(dtype_for({start, end, step}))) return static_cast<int64_t>(std::ceil(steps));
  // Whole numbers may be too large for a double, and their distance for an int64.
  const bool rises = step.to<int64_t>() > 0;
  const auto along = [&](std::uint64_t difference) { return rises ? difference : -difference; };
  const std::uint64_t distance = along(end.to<std::uint64_t>() - start.to<std::uint64_t>());
  return distance == 0 ? 0
                       : static_cast<int64_t>((distance - 1) / along(step.to<std::uint64_t>()) + 1);
}

bool has_same_bytes(const Tensor& a, const Tensor& b) {
  return a.dtype() == b.dtype() && a.sizes() == b.sizes() && a.strides() == b.strides() &&
         is_dense(a.sizes(), a.strides());
}

void transfer(const Tensor& target, const Tensor& source) {
  target.impl().storage->bump_version();
  copy_bytes(target.device(), target.impl().buffer(), source.device(), source.impl().buffer(),
             target.nbytes());
}

}  // namespace

Tensor allocate(IntList sizes, IntList strides, std::optional<DType> dtype,
                std::optional<Device> device) {
  return Tensor(TensorImpl::allocate(sizes, strides, dtype.value_or(default_dtype()),
                                     device ? *device : default_device()));
}

DType dtype_for(Span<Scalar> numbers) {
  DType dtype = bool_;
  for (const Scalar& number : numbers) dtype = promote_types(dtype, number.dtype());
  return is_floating(dtype) ? default_dtype() : dtype;
}

Tensor compose_arange(Scalar start, Scalar end, Scalar step, std::optional<DType> dtype,
                      std::optional<Device> device) {
  const DType natural = dtype_for({start, end, step, 0});
  return _sequence_(empty(count_steps(start, end, step), dtype.value_or(natural), device), start,
                    step);
}

Tensor compose_linspace(Scalar start, Scalar end, int64_t steps, std::optional<DType> dtype,
                        std::optional<Device> device) {
  const double step = steps > 1 ? (end - start).to<double>() / static_cast<double>(steps - 1) : 0;
  Tensor result = _sequence_(empty(steps, dtype, device), start.to<double>(), step);
  if (steps > 1) result[-1].fill_(end);  // exactly
  return result;
}

void copy_between_devices(const Tensor& self, const Tensor& src) {
  if (has_same_bytes(self, src)) return transfer(self, src);
  // Only dense bytes can cross. Convert on the host's side, where every dtype exists.
  const DType dtype = src.device().has_host_memory() ? self.dtype() : src.dtype();
  Tensor packed = src;
  if (dtype != src.dtype() || !is_dense(src.sizes(), src.strides())) packed = _to_copy(src, dtype);
  if (has_same_bytes(self, packed)) return transfer(self, packed);
  const Tensor arrived = allocate(packed.sizes(), packed.strides(), dtype, self.device());
  transfer(arrived, packed);
  self.copy_(arrived);
}

}  // namespace keyrail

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
  if (is_inexact(dtype_for({start, end, step}))) return static_cast<int64_t>(std::ceil(steps));
  // Whole numbers may be too large for a double, and their distance for an int64.
  const bool rises = step.to<int64_t>() > 0;
  const auto along = [&](std::uint64_t difference) { return rises ? difference : -difference; };
  const std::uint64_t distance = along(end.to<std::uint64_t>() - start.to<std::uint64_t>());
  return distance == 0 ? 0
                       : static_cast<int64_t>((distance - 1) / along(step.to<std::uint64_t>()) + 1);
}

/// Each part stays where it is, or takes as many steps as the other.
Tensor complex_range(Scalar start, Scalar end, Scalar step, DType part_dtype,
                     std::optional<Device> device) {
  std::optional<int64_t> count;
  const auto agrees = [&](double first, double last, double gap) {
    if (gap == 0) return first == last;
    const int64_t own = count_steps(first, last, gap);
    return std::exchange(count, own).value_or(own) == own;
  };
  check(agrees(start.real(), end.real(), step.real()) &&
            agrees(start.imag(), end.imag(), step.imag()) && count,
        "cannot go from {} to {} in steps of {}", start, end, step);
  const auto part = [&](double first, double gap) -> Tensor {
    return _sequence_(empty(*count, part_dtype, device), first, gap);
  };
  return complex(part(start.real(), step.real()), part(start.imag(), step.imag()));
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
  return default_dtype_for(dtype);
}

Scalar as_element(Scalar number, DType dtype) {
  if (is_complex(dtype)) return number;
  const DType kind = is_floating(dtype) ? float64 : dtype == bool_ ? bool_ : int64;
  return {convert_scalar(number, kind, true), kind};
}

Tensor compose_arange(Scalar start, Scalar end, Scalar step, std::optional<DType> dtype,
                      std::optional<Device> device) {
  const DType wanted = dtype.value_or(dtype_for({start, end, step, 0}));
  if (is_complex(wanted)) return complex_range(start, end, step, real_dtype(wanted), device);
  check<TypeError>(wanted != bool_, "does not take {}", wanted);
  const Tensor result = empty(count_steps(start, end, step), wanted, device);
  if (result.is_floating_point()) return _sequence_(result, start, step);
  return _sequence_(result, as_element(start, int64), as_element(step, int64));
}

Tensor compose_linspace(Scalar start, Scalar end, int64_t steps, std::optional<DType> dtype,
                        std::optional<Device> device) {
  if (const DType wanted = dtype.value_or(dtype_for({start, end, 0.0})); is_complex(wanted)) {
    return complex(linspace(start.real(), end.real(), steps, real_dtype(wanted), device),
                   linspace(start.imag(), end.imag(), steps, real_dtype(wanted), device));
  }
  const Tensor result = empty(steps, dtype, device);
  const auto first = as_element(start, result.dtype()).to<double>();
  const auto last = steps > 1 ? as_element(end, result.dtype()).to<double>() : first;
  const double step = steps > 1 ? (last - first) / static_cast<double>(steps - 1) : 0;
  return _interpolation_(result, first, last, step, steps - 1);
}

void compose_resize(const Tensor& self, IntList size) {
  if (size == self.sizes()) return;
  TensorImpl& target = self.impl();
  check<Error>(!keys_of(target).has(Key::kAutograd), "cannot resize a tensor that requires grad");
  const int64_t numel = element_count(size);
  const int64_t room = target.storage->bytes() / target.element_size - target.offset;
  const Geometry geometry{size, contiguous_strides(size), target.offset};
  if (numel <= room) {
    static_cast<Geometry&>(target) = geometry;
    target.numel = numel;
    target.storage->bump_version();
    return;
  }
  const Tensor grown = allocate(size, geometry.strides, self.dtype(), self.device());
  if (room > 0) grown.as_strided(room, 1).copy_(self.as_strided(room, 1));
  target.assign_elements(grown.impl());
}

void copy_between_devices(const Tensor& self, const Tensor& src, bool /*non_blocking*/) {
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

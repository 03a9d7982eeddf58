// The parts of the extension module, and what they share.
#pragma once

#include <nanobind/nanobind.h>

#include <keyrail/ops/tensor.hpp>

namespace keyrail::python {

namespace nb = nanobind;

void bind_errors(nb::module_& module);
void bind_settings(nb::module_& module);
nb::class_<Tensor> bind_tensor(nb::module_& module);
void bind_dlpack(nb::module_& module, nb::class_<Tensor>& tensor);
void bind_indexing(nb::class_<Tensor>& tensor);
void bind_operators(nb::module_& module, nb::class_<Tensor>& tensor);
void bind_autograd(nb::module_& module, nb::class_<Tensor>& tensor);
void bind_extensions(nb::module_& module, nb::class_<Tensor>& tensor);
void bind_transforms(nb::module_& module);
void bind_capture(nb::module_& module);
void bind_optimizers(nb::module_& module);
void bind_schedules(nb::module_& module);

/// From a `catch` block of a function that Python calls directly.
void set_python_error() noexcept;

/// Shares the memory of anything that has `__dlpack__`, where that is safe, and else copies it.
Tensor from_dlpack(nb::handle array);

/// A copy of a number, of nested sequences of numbers, or of an array.
Tensor copy_of_data(nb::handle data, std::optional<DType> dtype, std::optional<Device> device);

/// Below this many elements an operator ends sooner than another thread could make use of the GIL.
inline constexpr int64_t kLongWork = 2048;

decltype(auto) without_gil_if(bool is_long, auto work) {
  if (!is_long) return work();
  const nb::gil_scoped_release released;
  return work();
}

using ReleasesGil = nb::call_guard<nb::gil_scoped_release>;

}  // namespace keyrail::python

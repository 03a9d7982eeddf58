// Python's numbers and tensors, as Keyrail's, and back.
#pragma once

#include "bindings.hpp"

namespace keyrail::python {

/// Set when the class is bound. It has no subclasses, so one comparison tells a tensor.
inline PyTypeObject* tensor_type = nullptr;

inline const Tensor* as_tensor(nb::handle value) {
  return Py_TYPE(value.ptr()) == tensor_type ? nb::inst_ptr<Tensor>(value) : nullptr;
}

/// None for an undefined tensor.
nb::object to_python(Tensor tensor);
nb::object to_python(Scalar number);
nb::tuple to_python(IntList list);

/// A bool, int, float or complex. If `lenient`, also NumPy's numbers and a 0-dim tensor without
/// history.
std::optional<Scalar> as_number(nb::handle value, bool lenient);

/// The items of a list or tuple.
std::optional<Span<PyObject*>> as_sequence(nb::handle value);

/// A Device, or its name.
std::optional<Device> as_device(nb::handle value);

}  // namespace keyrail::python

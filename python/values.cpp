#include "values.hpp"

#include <nanobind/stl/string_view.h>

namespace keyrail::python {

nb::object to_python(Tensor tensor) {
  if (!tensor.defined()) return nb::none();
  nb::object object = nb::inst_alloc(reinterpret_cast<PyObject*>(tensor_type));
  new (nb::inst_ptr<Tensor>(object)) Tensor(std::move(tensor));
  nb::inst_mark_ready(object);
  return object;
}

nb::object to_python(Scalar number) {
  if (number.is_complex()) return nb::steal(PyComplex_FromDoubles(number.real(), number.imag()));
  if (number.dtype() == float64) return nb::float_(number.to<double>());
  if (number.dtype() == bool_) return nb::bool_(number.to<bool>());
  return nb::int_(number.to<int64_t>());
}

nb::tuple to_python(IntList list) {
  auto tuple = nb::steal<nb::tuple>(PyTuple_New(std::ssize(list)));
  for (std::size_t i = 0; i < list.size(); ++i)
    PyTuple_SET_ITEM(tuple.ptr(), i, nb::int_(list[i]).release().ptr());
  return tuple;
}

std::optional<Scalar> as_number(nb::handle value, bool lenient) {
  PyObject* object = value.ptr();
  if (PyBool_Check(object)) return object == Py_True;
  if (PyLong_Check(object)) {
    int overflow = 0;
    const int64_t integer = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow != 0) throw ValueError("an integer does not fit in 64 bits");
    return integer;
  }
  if (PyFloat_Check(object)) return PyFloat_AS_DOUBLE(object);
  if (PyComplex_Check(object))
    return Scalar::complex(PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object));
  if (!lenient) return std::nullopt;
  if (const Tensor* tensor = as_tensor(value)) {
    if (tensor->dim() > 0 || tensor->requires_grad()) return std::nullopt;
    return tensor->item();
  }
  const nb::object rank = nb::getattr(value, "ndim", nb::none());
  if (!rank.equal(nb::int_(0)) || !nb::hasattr(value, "item")) return std::nullopt;
  return as_number(value.attr("item")(), false);
}

std::optional<Span<PyObject*>> as_sequence(nb::handle value) {
  PyObject* object = value.ptr();
  if (!PyList_Check(object) && !PyTuple_Check(object)) return std::nullopt;
  return Span<PyObject*>(PySequence_Fast_ITEMS(object), PySequence_Fast_GET_SIZE(object));
}

std::optional<Device> as_device(nb::handle value) {
  if (nb::isinstance<nb::str>(value)) return Device(nb::cast<std::string_view>(value));
  if (nb::isinstance<Device>(value)) return nb::cast<Device>(value);
  return std::nullopt;
}

}  // namespace keyrail::python

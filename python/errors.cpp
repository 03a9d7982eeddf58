// Each of Keyrail's errors is a keyrail.Error, and also the built-in exception that fits it.
#include "bindings.hpp"

namespace keyrail::python {
namespace {

struct {
  PyObject *any, *value, *type, *index, *memory;
} classes;

PyObject* class_of(const Error& error) {
  if (dynamic_cast<const ValueError*>(&error) != nullptr) return classes.value;
  if (dynamic_cast<const TypeError*>(&error) != nullptr) return classes.type;
  if (dynamic_cast<const IndexError*>(&error) != nullptr) return classes.index;
  return dynamic_cast<const OutOfMemoryError*>(&error) != nullptr ? classes.memory : classes.any;
}

}  // namespace

void set_python_error() noexcept {
  try {
    throw;
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const Error& error) {
    PyErr_SetString(class_of(error), error.what());
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(classes.any, error.what());
  }
}

void bind_errors(nb::module_& module) {
  const auto define = [&](const std::string& name, nb::handle bases) {
    const std::string full_name = "keyrail._native." + name;
    PyObject* type = PyErr_NewException(full_name.c_str(), bases.ptr(), nullptr);
    module.attr(name.c_str()) = nb::handle(type);
    return type;
  };
  classes.any = define("Error", PyExc_RuntimeError);
  const auto also = [](nb::handle builtin) {
    return nb::make_tuple(nb::handle(classes.any), builtin);
  };
  classes.value = define("InvalidValueError", also(PyExc_ValueError));
  classes.type = define("InvalidTypeError", also(PyExc_TypeError));
  classes.index = define("OutOfRangeError", also(PyExc_IndexError));
  classes.memory = define("OutOfMemoryError", also(PyExc_MemoryError));
  nb::register_exception_translator([](const std::exception_ptr& exception, void* /*payload*/) {
    try {
      std::rethrow_exception(exception);
    } catch (const Error&) {
      set_python_error();
    }
  });
}

}  // namespace keyrail::python

// The Tensor class but for its operators: metadata, and values to and from Python's own.
#include <nanobind/stl/complex.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <keyrail/core/check.hpp>
#include <keyrail/core/pending_work.hpp>
#include <keyrail/ops/ops.hpp>
#include <keyrail/plugins/settings.hpp>
#include <memory>

#include "values.hpp"

namespace keyrail::python {
namespace {

using namespace nb::literals;

Literal to_literal(nb::handle data, int depth) {
  check(depth <= KR_MAX_RANK, "tensor: the lists nest more than {} deep", int{KR_MAX_RANK});
  if (const std::optional<Scalar> number = as_number(data, true)) {
    Literal literal(0);
    literal.number = number;
    return literal;
  }
  check<TypeError>(PySequence_Check(data.ptr()) != 0 && !nb::isinstance<nb::str>(data),
                   "tensor: cannot make an element of a {}", nb::inst_name(data).c_str());
  Literal rows(std::initializer_list<Literal>{});
  for (const nb::handle item : data) rows.items.push_back(to_literal(item, depth + 1));
  return rows;
}

Tensor make_tensor(nb::handle data, std::optional<DType> dtype, std::optional<Device> device,
                   bool requires_grad) {
  return copy_of_data(data, dtype, device).requires_grad_(requires_grad);
}

template <class T>
nb::object nest(const T*& next, IntList sizes) {
  if (sizes.empty()) return nb::cast(*next++);
  nb::list rows;
  for (int64_t i = 0; i < sizes[0]; ++i) rows.append(nest(next, sizes.drop_first(1)));
  return rows;
}

template <class T>
nb::object to_list(const Tensor& tensor) {
  const auto elements = std::make_unique<T[]>(tensor.numel());
  from_blob(elements.get(), tensor.sizes(), dtype_of<T>()).copy_(tensor.detach());
  const T* next = elements.get();
  return nest(next, tensor.sizes());
}

nb::object item(const Tensor& tensor) {
  const bool may_wait =
      !tensor.device().has_host_memory() || PendingWork::has_writer(*tensor.impl().storage);
  return to_python(without_gil_if(may_wait, [&] { return tensor.item(); }));
}

void bind_metadata(nb::class_<Tensor>& type) {
  const auto sizes = [](const Tensor& self) { return to_python(self.sizes()); };
  type.def_prop_ro("shape", sizes, nb::sig("def shape(self) -> tuple[int, ...]"))
      .def("size", sizes, nb::sig("def size(self) -> tuple[int, ...]"))
      .def("size", &Tensor::size, "dim"_a)
      .def(
          "stride", [](const Tensor& self) { return to_python(self.strides()); },
          nb::sig("def stride(self) -> tuple[int, ...]"))
      .def("stride", &Tensor::stride, "dim"_a)
      .def_prop_ro("ndim", &Tensor::dim)
      .def_prop_ro("dtype", &Tensor::dtype)
      .def_prop_ro("device", &Tensor::device)
      .def_prop_ro("nbytes", &Tensor::nbytes)
      .def("dim", &Tensor::dim)
      .def("numel", &Tensor::numel)
      .def("storage_offset", &Tensor::storage_offset)
      .def("element_size", &Tensor::element_size)
      .def("is_contiguous", &Tensor::is_contiguous)
      .def("is_floating_point", &Tensor::is_floating_point)
      .def("is_complex", &Tensor::is_complex)
      .def("__hash__", [](nb::handle self) { return reinterpret_cast<std::intptr_t>(self.ptr()); })
      .def("__len__", [](const Tensor& self) {
        check<TypeError>(self.dim() > 0, "a 0-dim tensor has no length");
        return self.size(0);
      });
  type.def_prop_ro("T", [](const Tensor& self) {
    Dims reversed;
    for (int64_t d = self.dim(); d-- > 0;) reversed.push_back(d);
    return self.permute(reversed);
  });
  type.def_prop_ro("mT", [](const Tensor& self) { return self.transpose(-2, -1); });
  type.def_prop_ro("mH", &Tensor::adjoint);
  type.def_prop_ro("real", &Tensor::real).def_prop_ro("imag", &Tensor::imag);
}

void bind_values(nb::class_<Tensor>& type) {
  type.def("item", item, nb::sig("def item(self) -> typing.Any"))
      .def(
          "tolist",
          [](const Tensor& self) {
            if (self.is_complex()) return to_list<std::complex<double>>(self);
            if (self.is_floating_point()) return to_list<double>(self);
            return self.dtype() == bool_ ? to_list<bool>(self) : to_list<int64_t>(self);
          },
          nb::sig("def tolist(self) -> typing.Any"))
      .def("__bool__", [](const Tensor& self) { return nb::bool_(item(self)); })
      .def("__int__", [](const Tensor& self) { return nb::int_(item(self)); })
      .def("__float__", [](const Tensor& self) { return nb::float_(item(self)); })
      .def("__complex__", &Tensor::item<std::complex<double>>)
      .def("__index__",
           [](const Tensor& self) {
             check<TypeError>(!self.is_inexact() && self.numel() == 1,
                              "{}{} cannot serve as an index", self.dtype(), self.sizes());
             return self.item<int64_t>();
           })
      .def("__repr__", [](const Tensor& self) { return to_string(self); })
      .def("__format__", [](const Tensor& self, const nb::str& format) {
        const nb::object shown = self.dim() == 0 ? item(self) : nb::cast(to_string(self));
        return nb::str(shown.attr("__format__")(format));
      });
}

}  // namespace

Tensor copy_of_data(nb::handle data, std::optional<DType> dtype, std::optional<Device> device) {
  if (!nb::hasattr(data, "__dlpack__")) return tensor(to_literal(data, 0), dtype, device);
  return _to_copy(from_dlpack(data), dtype, device ? device : default_device());
}

nb::class_<Tensor> bind_tensor(nb::module_& module) {
  nb::class_<Tensor> type(module, "Tensor", nb::is_final(), nb::pooled());
  tensor_type = reinterpret_cast<PyTypeObject*>(type.ptr());
  bind_metadata(type);
  bind_values(type);
  module.def("tensor", make_tensor, "data"_a, "dtype"_a = nb::none(), "device"_a = nb::none(),
             "requires_grad"_a = false,
             nb::sig("def tensor(data: object, dtype: DType | None = None, "
                     "device: Device | str | None = None, requires_grad: bool = False) -> Tensor"),
             "A copy of a number, of nested sequences of numbers, or of an array.");
  return type;
}

}  // namespace keyrail::python

// tensor[subscripts], on the C++ library's own.
#include <algorithm>
#include <keyrail/core/check.hpp>
#include <keyrail/ops/indexing.hpp>
#include <keyrail/ops/ops.hpp>
#include <keyrail/plugins/settings.hpp>

#include "values.hpp"

namespace keyrail::python {
namespace {

using Subscripts = SmallVector<Index, 4>;

Slice to_slice(nb::handle slice) {
  Py_ssize_t start = 0;
  Py_ssize_t stop = 0;
  Py_ssize_t step = 0;
  if (PySlice_Unpack(slice.ptr(), &start, &stop, &step) < 0) throw nb::python_error();
  return {start, stop, step};
}

Index to_subscript(nb::handle item) {
  if (const Tensor* tensor = as_tensor(item)) return *tensor;
  if (PySlice_Check(item.ptr())) return to_slice(item);
  if (item.is_none()) return kNewAxis;
  if (item.is(Py_Ellipsis)) return kEllipsis;
  if (const std::optional<Scalar> number = as_number(item, true)) {
    check<IndexError>(number->dtype() != float64, "a float cannot serve as a subscript");
    return number->dtype() == bool_ ? Index(number->to<bool>()) : Index(number->to<int64_t>());
  }
  const Tensor positions = copy_of_data(item, std::nullopt, cpu_device());
  return positions.numel() == 0 && positions.is_floating_point() ? positions.to(int64) : positions;
}

Subscripts to_subscripts(nb::handle key) {
  if (!nb::isinstance<nb::tuple>(key)) return {to_subscript(key)};
  Subscripts subscripts;
  for (const nb::handle item : nb::borrow<nb::tuple>(key)) subscripts.push_back(to_subscript(item));
  return subscripts;
}

nb::object get(const Tensor& self, nb::handle key) {
  const Subscripts subscripts = to_subscripts(key);
  const bool copies = std::ranges::any_of(
      subscripts, [](const Index& each) { return each.as<Tensor>() != nullptr; });
  return to_python(without_gil_if(copies, [&] { return get_items(self, subscripts); }));
}

void set(const Tensor& self, nb::handle key, nb::handle value) {
  const Subscripts subscripts = to_subscripts(key);
  const auto write = [&](const auto& source) {
    without_gil_if(self.numel() > kLongWork, [&] { set_items(self, subscripts, source); });
  };
  if (const Tensor* tensor = as_tensor(value)) return write(*tensor);
  if (const std::optional<Scalar> number = as_number(value, true)) return write(*number);
  write(copy_of_data(value, self.dtype(), self.device()));
}

}  // namespace

void bind_indexing(nb::class_<Tensor>& tensor) {
  using namespace nb::literals;
  tensor.def("__getitem__", get, "key"_a.none(),
             nb::sig("def __getitem__(self, key: object, /) -> Tensor"));
  tensor.def("__setitem__", set, "key"_a.none(), "value"_a);
  tensor.def(
      "__iter__",
      [](const Tensor& self) {
        check<TypeError>(self.dim() > 0, "a 0-dim tensor cannot be iterated");
        nb::list rows;
        for (Tensor& row : self.unbind(0)) rows.append(to_python(std::move(row)));
        return nb::iter(rows);
      },
      nb::sig("def __iter__(self) -> collections.abc.Iterator[Tensor]"));
}

}  // namespace keyrail::python

// Sharing memory with other array libraries.
#include <nanobind/ndarray.h>

#include <algorithm>
#include <keyrail/core/check.hpp>
#include <keyrail/dispatcher/registry.hpp>
#include <keyrail/ops/native.hpp>
#include <keyrail/ops/ops.hpp>

#include "values.hpp"

namespace keyrail::python {
namespace {

nb::dlpack::dtype to_dlpack(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  Code code = is_floating(dtype) ? Code::Float : Code::Int;
  if (is_complex(dtype)) code = Code::Complex;
  if (dtype == bool_) code = Code::Bool;
  if (dtype == uint8) code = Code::UInt;
  if (dtype == bfloat16) code = Code::Bfloat;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

template <class Array>
Tensor borrow(const Array& array) {
  struct Owner final : Loan {
    explicit Owner(Array array) : array(std::move(array)) {}
    Array array;
  };
  const DType* dtype = std::ranges::find(kAllDTypes, array.dtype(), to_dlpack);
  check<TypeError>(dtype != std::end(kAllDTypes), "from_dlpack: there is no such dtype here");
  const IntList sizes(array.shape_ptr(), array.ndim());
  Dims strides = IntList(array.stride_ptr(), array.ndim());
  auto* data = static_cast<char*>(const_cast<void*>(static_cast<const void*>(array.data())));
  Dims backwards;
  for (std::size_t d = 0; d < sizes.size(); ++d) {
    if (strides[d] >= 0) continue;
    if (sizes[d] > 1) {
      backwards.push_back(static_cast<int64_t>(d));
      data += (sizes[d] - 1) * strides[d] * size_of(*dtype);
    }
    strides[d] = -strides[d];
  }
  const Tensor tensor = from_blob(data, sizes, strides, *dtype, new Owner(array));
  return backwards.empty() ? tensor : Tensor(call("flip", {tensor, IntList(backwards)})[0]);
}

/// An object of nanobind's that speaks the protocol for `tensor`, and keeps it alive.
nb::object exporter(const Tensor& tensor) {
  if (tensor.requires_grad()) throw nb::buffer_error("the tensor requires grad; detach it first");
  if (!tensor.device().has_host_memory())
    throw nb::buffer_error("only host memory can be shared; move the tensor with to('cpu')");
  const kr_buffer buffer = native_view(tensor, Access::kRead).buffer;
  const std::vector<std::size_t> sizes(tensor.sizes().begin(), tensor.sizes().end());
  return nb::ndarray<nb::array_api>(static_cast<char*>(buffer.handle) + buffer.offset, sizes.size(),
                                    sizes.data(), to_python(tensor.detach()),
                                    tensor.strides().data(), to_dlpack(tensor.dtype()),
                                    nb::device::cpu::value)
      .cast();
}

}  // namespace

Tensor from_dlpack(nb::handle array) {
  if (const Tensor* own = as_tensor(array)) return own->detach();
  if (nb::ndarray<nb::device::cpu> shared; nb::try_cast(array, shared, false))
    return borrow(shared);
  nb::ndarray<nb::device::cpu, nb::ro> read_only;
  check<TypeError>(nb::try_cast(array, read_only, false),
                   "from_dlpack: this {} exports no array in host memory",
                   nb::inst_name(array).c_str());
  return borrow(read_only).clone();
}

void bind_dlpack(nb::module_& module, nb::class_<Tensor>& tensor) {
  using namespace nb::literals;
  module.def("from_dlpack", from_dlpack, "array"_a,
             "A tensor on an array's memory. It is a copy if that is read-only or runs backwards.");
  module.def(
      "borrow_unchanging",
      [](nb::handle array) {
        Tensor tensor = from_dlpack(array);
        tensor.impl().storage->conceal();
        return tensor;
      },
      "array"_a,
      "As from_dlpack, for memory that nothing writes, so that capture can defer reading it.");
  tensor.def(
      "__dlpack__",
      [](const Tensor& self, nb::handle /*stream*/, nb::handle max_version, nb::handle dl_device,
         nb::handle copy) {
        const Tensor source = copy.is(Py_True) ? self.to("cpu").clone() : self;
        return exporter(source).attr("__dlpack__")("max_version"_a = max_version,
                                                   "dl_device"_a = dl_device);
      },
      nb::kw_only(), "stream"_a = nb::none(), "max_version"_a = nb::none(),
      "dl_device"_a = nb::none(), "copy"_a = nb::none());
  tensor.def(
      "__dlpack_device__",
      [](const Tensor& self) {
        constexpr int kExtensionDevice = 12;
        const bool on_host = self.device().has_host_memory();
        return to_python({on_host ? nb::device::cpu::value : kExtensionDevice, 0});
      },
      nb::sig("def __dlpack_device__(self) -> tuple[int, int]"));
  const auto to_numpy = [](nb::handle self) {
    return nb::module_::import_("numpy").attr("from_dlpack")(self);
  };
  tensor.def("numpy", to_numpy, nb::sig("def numpy(self) -> typing.Any"));
  tensor.def(
      "__array__",
      [=](nb::handle self, const nb::args& args, const nb::kwargs& kwargs) {
        return nb::module_::import_("numpy").attr("asarray")(to_numpy(self), *args, **kwargs);
      },
      nb::sig("def __array__(self, *args: typing.Any, **kwargs: typing.Any) -> typing.Any"));
}

}  // namespace keyrail::python

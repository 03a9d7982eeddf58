// tensor[index], on the C++ library's indexing.
#include "values.hpp"

namespace keyrail::python {

void bind_indexing(nb::class_<Tensor>& tensor) {
  tensor.def("__getitem__", [](const Tensor& self, int64_t index) { return self[index]; });
}

}  // namespace keyrail::python

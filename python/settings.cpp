// Dtypes, devices, random generators and the settings of the process.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <keyrail/ops/autocast.hpp>
#include <keyrail/ops/world.hpp>
#include <keyrail/plugins/settings.hpp>

#include "bindings.hpp"

namespace keyrail::python {

void bind_settings(nb::module_& module) {
  nb::enum_<DType> dtypes(module, "DType");
  for (const DType dtype : kAllDTypes)
    dtypes.value(dtype == bool_ ? "bool_" : std::string(to_string(dtype)).c_str(), dtype);
  const auto name = [](DType dtype) { return "keyrail." + std::string(to_string(dtype)); };
  dtypes.def("__repr__", name).def("__str__", name);
  dtypes.def_prop_ro("is_floating_point", &is_floating).def_prop_ro("itemsize", &size_of);
  dtypes.def_prop_ro("is_complex", &is_complex);

  nb::class_<Device>(module, "Device", nb::is_final())
      .def(nb::init_implicit<std::string_view>(), nb::arg("name"))
      .def_prop_ro("type", &Device::backend)
      .def_prop_ro("index", &Device::index)
      .def("synchronize", &Device::synchronize, ReleasesGil())
      .def("__str__", [](Device self) { return to_string(self); })
      .def("__repr__", [](Device self) { return "Device('" + to_string(self) + "')"; })
      .def("__hash__", [](Device self) { return reinterpret_cast<std::intptr_t>(&self.impl()); })
      .def(
          "__eq__",
          [](Device self, nb::handle other) {
            return nb::isinstance<Device>(other) && self == nb::cast<Device>(other);
          },
          nb::arg("other").none());

  nb::class_<Generator>(module, "Generator", nb::is_final())
      .def(nb::init<std::uint64_t>(), nb::arg("seed") = 0)
      .def("manual_seed", &Generator::manual_seed, nb::arg("seed"));
  module.def("manual_seed", &manual_seed, nb::arg("seed"));

  module.def("get_default_device", &default_device);
  module.def("set_default_device", &set_default_device, nb::arg("device"),
             nb::sig("def set_default_device(device: Device | str) -> None"));
  module.def("get_default_dtype", &default_dtype);
  module.def("set_default_dtype", &set_default_dtype, nb::arg("dtype"));
  module.def("get_autocast_dtype", &autocast_dtype);
  module.def("set_autocast_dtype", &set_autocast_dtype, nb::arg("dtype").none());
  module.def("get_rank", &distributed::rank, ReleasesGil());
  module.def("get_world_size", &distributed::world_size, ReleasesGil());
  module.def("get_num_threads", &thread_count);
  module.def("set_num_threads", &set_thread_count, nb::arg("count"));
}

}  // namespace keyrail::python

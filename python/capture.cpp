#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <keyrail/capture/capture.hpp>

#include "bindings.hpp"

namespace keyrail::python {
namespace {

/// The plans of one function. The function itself stays in Python, whose collector can see it.
class Plans : public CapturedBase {
 public:
  nb::object call(const nb::callable& function, const nb::tuple& args,
                  const nb::dict& kwargs) const {
    nb::object result;
    std::optional<nb::gil_scoped_release> released;  // for the plan, which runs as `run` ends
    const auto body = [&] {
      result = function(*args, **kwargs);
      released.emplace();
    };
    run(body);
    released.reset();
    return result;
  }
};

}  // namespace

void bind_capture(nb::module_& module) {
  using Part = CaptureReport::Part;
  nb::class_<Part>(module, "CapturePart")
      .def_ro("operators", &Part::operators)
      .def_ro("kernels", &Part::kernels)
      .def_ro("arena_bytes", &Part::arena_bytes)
      .def_ro("miss", &Part::miss)
      .def_ro("split", &Part::split)
      .def_ro("text", &Part::text)
      .def_ro("graphviz", &Part::graphviz);
  nb::class_<CaptureReport>(module, "CaptureReport")
      .def_ro("calls", &CaptureReport::calls)
      .def_ro("hits", &CaptureReport::hits)
      .def_ro("misses", &CaptureReport::misses)
      .def_ro("plans", &CaptureReport::plans)
      .def_ro("planning_seconds", &CaptureReport::planning_seconds)
      .def_ro("last_call", &CaptureReport::last_call)
      .def("__str__", [](const CaptureReport& self) { return to_string(self); });
  nb::class_<Plans>(module, "Plans")
      .def(nb::init<>())
      .def("report", [](const Plans& self) { return self.report(); })
      .def("call", &Plans::call,
           nb::sig("def call(self, function: collections.abc.Callable[..., typing.Any], args: "
                   "tuple[typing.Any, ...], kwargs: dict[str, typing.Any], /) -> typing.Any"));
}

}  // namespace keyrail::python

// Forward mode and the function transforms, on lists. keyrail/func.py puts trees around them.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <keyrail/autograd/forward.hpp>
#include <keyrail/core/check.hpp>
#include <keyrail/func/flat.hpp>

#include "callbacks.hpp"

namespace keyrail::python {
namespace {

using autograd::DualLevel;

template <auto kTransform, class... Rest>
auto on_lists(ListFunction function, Rest... rest) {
  return kTransform(nested(std::move(function)), rest...);
}

}  // namespace

void bind_transforms(nb::module_& module) {
  using namespace func::flat;
  using List = const Tensors&;
  module.def("value_and_grad", on_lists<value_and_grad, List>, ReleasesGil());
  module.def("vjp", on_lists<vjp, List>, ReleasesGil());
  module.def("jvp", on_lists<jvp, List, List>, ReleasesGil());
  module.def("vmap", on_lists<vmap, List, const std::vector<func::BatchDim>&, int64_t>,
             ReleasesGil());
  module.def("jacrev", on_lists<jacrev, List>, ReleasesGil());
  module.def("jacfwd", on_lists<jacfwd, List>, ReleasesGil());
  module.def("looped_counts", func::looped_counts);

  module.def("open_dual_level", [] { open_scope(std::make_shared<DualLevel>()); });
  module.def("make_dual", [](const Tensor& primal, const Tensor& tangent) {
    check<Error>(DualLevel::innermost() != nullptr, "make_dual: there is no dual_level");
    return DualLevel::innermost()->make_dual(primal, tangent);
  });
  module.def("unpack_dual", [](const Tensor& dual) {
    const DualLevel* level = DualLevel::innermost();
    return level != nullptr ? Tensors{level->primal(dual), level->tangent(dual)}
                            : Tensors{dual, Tensor()};
  });
}

}  // namespace keyrail::python

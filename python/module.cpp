#include "bindings.hpp"

NB_MODULE(_native, module) {
  using namespace keyrail::python;
  nb::set_leak_warnings(false);  // Python need not free what is still alive at exit
  bind_errors(module);
  bind_settings(module);
  nb::class_<keyrail::Tensor> tensor = bind_tensor(module);
  bind_dlpack(module, tensor);
  bind_indexing(tensor);
  bind_autograd(module, tensor);
  bind_extensions(module, tensor);
  bind_transforms(module);
  bind_capture(module);
  bind_optimizers(module);
  bind_schedules(module);
  bind_operators(module, tensor);
}

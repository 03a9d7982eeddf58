// The reference backend, except that the test program can make any call fail.
#include <dlfcn.h>
#include <keyrail/sdk/plugin.h>

#include "countdown.hpp"

namespace {

const kr_backend& reference() {
  void* const entry = dlsym(dlopen(KEYRAIL_REFERENCE, RTLD_NOW), "keyrail_plugin");
  return *reinterpret_cast<decltype(&keyrail_plugin)>(entry)();
}

template <auto kFunction, class... Arguments>
kr_status flaky(Arguments... arguments) {
  static const auto sound = reference().*kFunction;
  return keyrail_plugin_call_is_due() ? kr_status{KR_ERROR, "injected"} : sound(arguments...);
}

}  // namespace

const kr_backend* keyrail_plugin() {
  static kr_backend table = reference();
  table.allocate = flaky<&kr_backend::allocate>;
  table.upload = flaky<&kr_backend::upload>;
  table.download = flaky<&kr_backend::download>;
  table.synchronize = flaky<&kr_backend::synchronize>;
  table.prepare_primitive = flaky<&kr_backend::prepare_primitive>;
  table.launch = flaky<&kr_backend::launch>;
  return &table;
}

#pragma once

#include <keyrail/core/device.hpp>
#include <keyrail/plugins/plugins.hpp>

namespace keyrail::test {

/// Device 0 or 1 of a backend that has no kernels, and memory that the host cannot touch.
inline Device opaque_device(int index = 0) {
  return {load_plugin(KEYRAIL_TEST_PLUGINS "/libkeyrail_opaque.so") + ":" + std::to_string(index)};
}

}  // namespace keyrail::test

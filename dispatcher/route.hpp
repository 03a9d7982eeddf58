#pragma once

#include <keyrail/dispatcher/lowering.hpp>
#include <keyrail/plugins/plugin_device.hpp>

namespace keyrail {

/// How every call with one signature runs: the outcome of its shape rule and the fallback chain.
struct Route {
  enum class Kind : std::uint8_t {
    kKernel,       ///< allocate the outputs and launch; no kernel means there is nothing to fill
    kCpuFallback,  ///< the same, but the kernel is the CPU's and runs on copies
    kDecomposition,
    kFunctionalForm,  ///< compute new tensors, then copy them to the written arguments
    kMoveScalars,     ///< bring 0-dim CPU tensors to the device, and start again
  };

  struct Output {
    Geometry geometry;
    int64_t numel;
    int64_t bytes;
    DType dtype;
  };

  explicit Route(Device device) : device(device) {}

  Kind kind = Kind::kKernel;
  std::optional<kr_primitive_kind> primitive;  ///< none for a native kernel
  bool lacks_dtype = false;                    ///< why it falls back
  Device device;
  Kernel kernel;
  SmallVector<int, 4> buffers;  ///< the Place of each of the kernel's buffers, or -1
  SmallVector<ScalarUse, 2> scalars;
  std::vector<Output> outputs;
};

/// Runs the shape rule, and walks the fallback chain until a backend accepts.
Route plan_route(const Operator& op, Span<Arg> args);

}  // namespace keyrail

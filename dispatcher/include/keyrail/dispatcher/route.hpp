#pragma once

#include <keyrail/dispatcher/lowering.hpp>
#include <keyrail/plugins/plugin_device.hpp>

namespace keyrail {

/// How every call with one signature runs: the outcome of its shape rule and the fallback chain.
struct Route : Counted {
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

  /// The tensor behind one of the kernel's buffers.
  struct Layout {
    Dims sizes;
    Dims strides;
    DType dtype;
  };

  Route(const Operator& op, Device device);
  void destroy() noexcept { delete this; }

  bool is_map() const { return primitive && primitive->kind == KR_MAP; }

  /// How many bytes into its tensor one of the kernel's buffers begins.
  int64_t shift_of(std::size_t buffer, const TensorImpl& tensor) const {
    return (imaginary >> buffer & 1) != 0 ? tensor.element_size / 2 : 0;
  }

  Kind kind = Kind::kKernel;
  bool lacks_dtype = false;  ///< why it falls back
  const Operator& op;
  Device device;
  std::uint64_t serial;  ///< no other route has had it
  Kernel kernel;
  SmallVector<int, 4> buffers;  ///< the Place of each of the kernel's buffers, or -1
  std::uint64_t imaginary = 0;  ///< a bit for each buffer that is the imaginary part of its Place
  SmallVector<ScalarUse, 2> scalars;
  std::vector<Output> outputs;
  std::vector<Layout> layouts;           ///< per buffer
  std::unique_ptr<Primitive> primitive;  ///< null for a native kernel
};

/// Runs the shape rule, and walks the fallback chain until a backend accepts.
Ref<Route> plan_route(const Operator& op, Span<Arg> args);

/// Offers a simplified primitive to the route's device alone. True if the route now has a kernel.
bool adopt_primitive(Route& route, Primitive primitive);

}  // namespace keyrail

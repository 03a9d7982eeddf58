// Kernels with typed parameters, as `keyrail stubs` declares them.
#pragma once

#include <array>
#include <concepts>
#include <keyrail/sdk/backend.hpp>
#include <utility>

namespace keyrail::sdk {

/// A `Scalar` argument. Its value comes with each launch, so one kernel serves every value.
struct Scalar {
  int slot;
  kr_dtype dtype;  ///< bool, int64 or float64, as the caller wrote it

  template <class T>
  T value(Launch launch) const {
    const kr_scalar scalar = launch.scalar(slot);
    return is_floating(dtype) ? static_cast<T>(scalar.real) : static_cast<T>(scalar.integer);
  }
};

/// A result that the host allocates. Like a Tensor, it borrows from the call being prepared.
class Output : public Tensor {
 public:
  Output(const Call& call, int index) : Tensor(call.output(index)), call_(call), index_(index) {}

  /// Asks for its dimensions to lie in `order`, outermost first. `strides` then holds the answer.
  void prefer_order(std::span<const int> order) const { call_.output(index_, order); }

 private:
  Call call_;
  int index_;
};

/// Reads a kernel's parameter. Outputs are numbered on from the last argument.
template <class T>
T parameter(const Call& call, int position) {
  if constexpr (std::same_as<T, Output>) {
    return {call, position - call.raw().argument_count};
  } else if constexpr (std::same_as<T, Tensor>) {
    return call.tensor(position);
  } else if constexpr (std::same_as<T, Scalar>) {
    return {call.scalar_slot(position), static_cast<kr_dtype>(call.integer(position))};
  } else if constexpr (std::same_as<T, Integers>) {
    return call.integers(position);
  } else if constexpr (std::same_as<T, std::string_view>) {
    return call.string(position);
  } else if constexpr (std::same_as<T, double>) {
    return call.real(position);
  } else if constexpr (std::integral<T>) {
    return static_cast<T>(call.integer(position));
  } else {
    return call.has(position) ? T(parameter<typename T::value_type>(call, position)) : std::nullopt;
  }
}

template <class... Parameters>
KernelPtr call_typed(KernelPtr (*prepare)(Device&, Parameters...), Device& device,
                     const Call& call) {
  // A newer host may have added a parameter, which this kernel would not honour.
  if (call.raw().argument_count + call.raw().output_count != sizeof...(Parameters)) return nullptr;
  return [&]<int... kPosition>(std::integer_sequence<int, kPosition...>) {
    return prepare(device, parameter<Parameters>(call, kPosition)...);
  }(std::make_integer_sequence<int, sizeof...(Parameters)>());
}

/// An `Operator::prepare` for a function that takes the device, the arguments, then the outputs.
template <auto kPrepare>
KernelPtr typed(Device& device, const Call& call) {
  return call_typed(kPrepare, device, call);
}

/// A kernel that calls `body(Launch)`. `body` must own what it uses: slots and sizes, not Tensors'
/// spans.
template <class Body>
KernelPtr make_kernel(Body body) {
  struct Adapter final : Kernel {
    explicit Adapter(Body body) : body(std::move(body)) {}
    void launch(Launch launch) override { body(launch); }
    Body body;
  };
  return std::make_unique<Adapter>(std::move(body));
}

}  // namespace keyrail::sdk

// Between typed C++ and the one form that calls take inside the dispatcher.
#pragma once

#include <keyrail/dispatcher/operator.hpp>
#include <keyrail/ops/tensor.hpp>

namespace keyrail {

/// A Tensor adds nothing to its handle but methods.
inline const Tensor& as_tensor(const TensorHandle& handle) {
  return static_cast<const Tensor&>(handle);
}

template <class T>
inline constexpr bool kIsOptional = false;
template <class T>
inline constexpr bool kIsOptional<std::optional<T>> = true;

/// Reads an argument as the C++ type of its parameter.
template <class T>
decltype(auto) unbox(const Arg& arg) {
  if constexpr (kIsOptional<T>) {
    return arg.is_none() ? T() : T(unbox<typename T::value_type>(arg));
  } else if constexpr (std::same_as<T, Tensor>) {
    return as_tensor(arg.tensor());
  } else if constexpr (std::same_as<T, TensorList>) {
    return TensorList(static_cast<const Tensor*>(arg.tensors().data()), arg.tensors().size());
  } else if constexpr (std::same_as<T, Scalar>) {
    return arg.scalar();
  } else if constexpr (std::is_arithmetic_v<T>) {
    return arg.scalar().to<T>();
  } else if constexpr (std::same_as<T, IntList>) {
    return arg.ints();
  } else if constexpr (std::same_as<T, Span<double>>) {
    return arg.floats();
  } else if constexpr (std::same_as<T, std::string_view>) {
    return arg.string();
  } else if constexpr (std::same_as<T, DType>) {
    return arg.dtype();
  } else if constexpr (std::same_as<T, Device>) {
    return arg.device();
  } else {
    static_assert(std::same_as<T, Generator*>, "no schema has this type");
    return arg.generator();
  }
}

/// Appends what a typed function returned.
inline void box(Results& results, Tensor tensor) { results.push_back(std::move(tensor)); }
inline void box(Results& results, Tensors tensors) {
  for (Tensor& tensor : tensors) box(results, std::move(tensor));
}
template <class... T>
void box(Results& results, std::tuple<T...> tensors) {
  std::apply([&](T&... tensor) { (box(results, std::move(tensor)), ...); }, tensors);
}

/// Calls `op`, trusting `args` to match its schema, and returns the results as `Return`: void, a
/// Tensor, a tuple of them or Tensors.
template <class Return>
Return call_typed(const Operator& op, Span<Arg> args);

/// Throws unless the operator takes `count` arguments.
void check_arity(const Call& call, std::size_t count);

/// Adapts a function whose parameters match an operator's, for `make_handler`.
template <class Return, class... Parameters>
auto typed(Return (*function)(Parameters...)) {
  return [function](const Call& call) {
    check_arity(call, sizeof...(Parameters));
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      const auto run = [&] {
        return function(unbox<std::remove_cvref_t<Parameters>>(call.args[I])...);
      };
      if constexpr (std::is_void_v<Return>) {
        run();
      } else {
        box(call.results, run());
      }
    }(std::index_sequence_for<Parameters...>());
  };
}

}  // namespace keyrail

// Tensors from the program's own memory.
#pragma once

#include <initializer_list>
#include <keyrail/ops/tensor.hpp>

namespace keyrail {

/// A contiguous CPU tensor on memory that the caller keeps alive.
Tensor from_blob(void* data, IntList sizes, DType dtype);

/// The same with strides, in elements. `loan` is deleted with the last tensor that uses the memory,
/// or at once if this throws.
Tensor from_blob(void* data, IntList sizes, IntList strides, DType dtype, Loan* loan = nullptr);

/// Calls `deleter(data)` when the last tensor that uses the memory dies, or at once if this throws.
template <std::invocable<void*> Deleter>
Tensor from_blob(void* data, IntList sizes, IntList strides, DType dtype, Deleter deleter) {
  struct Owner final : Loan {
    Owner(void* data, Deleter deleter) : data(data), deleter(std::move(deleter)) {}
    ~Owner() override { deleter(data); }
    void* data;
    Deleter deleter;
  };
  return from_blob(data, sizes, strides, dtype, new Owner(data, std::move(deleter)));
}

template <std::invocable<void*> Deleter>
Tensor from_blob(void* data, IntList sizes, DType dtype, Deleter deleter) {
  return from_blob(data, sizes, contiguous_strides(sizes), dtype, std::move(deleter));
}

/// A number, or braces around numbers or further braces.
struct Literal {
  template <class T>
    requires std::is_arithmetic_v<T> || ComplexNumber<T>
  Literal(T value) : number(value) {}
  Literal(std::initializer_list<Literal> list) : items(list) {}

  std::optional<Scalar> number;
  std::vector<Literal> items;
};

/// `tensor({{1, 2}, {3, 4}})`. Integers give int64, and any floating number the default dtype.
Tensor tensor(const Literal& values, std::optional<DType> dtype = {},
              std::optional<Device> device = {});

/// A 1-dim copy of `count` elements.
Tensor tensor(const void* data, int64_t count, DType source, DType dtype,
              std::optional<Device> device);

/// A 1-dim copy, of the vector's own element type unless `dtype` says otherwise.
template <class T>
  requires(!std::same_as<T, bool>)
Tensor tensor(const std::vector<T>& values, std::optional<DType> dtype = {},
              std::optional<Device> device = {}) {
  return tensor(values.data(), std::ssize(values), dtype_of<T>(), dtype.value_or(dtype_of<T>()),
                device);
}

}  // namespace keyrail

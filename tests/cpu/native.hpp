// Calling the plugin's native operators.
#pragma once

#include <variant>
#include <vector>

#include "cpu/harness.hpp"

namespace keyrail::test {

/// None, a tensor, an int or bool, a float, or an int[].
using Argument = std::variant<std::monostate, Array, std::int64_t, double, Sizes>;

/// A float32 tensor with random strides, of numbers between -1 and 1.
Array random_tensor(const Sizes& sizes);
/// An output with random strides, and zeros to add the expected values to.
Array zeros(const Sizes& sizes, kr_dtype dtype = KR_FLOAT32);
Sizes channels_last_strides(Sizes sizes);

inline double at(const Array& array, const Sizes& position) {
  return array.get(array.offset_of(position)).real;
}
inline void add(Array& array, const Sizes& position, double term) {
  array.set(array.offset_of(position), {.real = at(array, position) + term});
}

/// Expects every plugin to accept the call, and to give `outputs` to within `tolerance`.
void expect_native(const char* name, const std::vector<Argument>& arguments,
                   const std::vector<Array>& outputs, double tolerance);

}  // namespace keyrail::test

// The ABI's element types as C++ types.
#pragma once

#include <keyrail/sdk/program.h>

#include <cstdint>
#include <keyrail/sdk/error.hpp>
#include <keyrail/sdk/half.hpp>
#include <string>
#include <type_traits>

namespace keyrail::sdk {

/// For `DeviceInfo`: every type and every instruction.
inline constexpr std::uint64_t kAllDtypes = (std::uint64_t{1} << KR_DTYPE_COUNT) - 1;
inline constexpr std::uint64_t kAllOpcodes = (std::uint64_t{1} << KR_OPCODE_COUNT) - 1;

/// A bool in memory, where any byte but 0 is true. A C++ `bool` may only hold 0 or 1.
struct Bool {
  std::uint8_t byte;

  Bool() = default;
  explicit constexpr Bool(bool value) : byte(value ? 1 : 0) {}

  constexpr operator bool() const { return byte != 0; }
};

/// Calls `visitor.operator()<T>()` with the T that holds an element of `dtype`:
///
///     visit_dtype(dtype, [&]<class T>() { std::fill_n(static_cast<T*>(data), count, T{}); });
template <class Visitor>
constexpr decltype(auto) visit_dtype(kr_dtype dtype, Visitor&& visitor) {
  switch (dtype) {  // NOLINT(bugprone-branch-clone): the template arguments differ
    case KR_BOOL: return visitor.template operator()<Bool>();
    case KR_UINT8: return visitor.template operator()<std::uint8_t>();
    case KR_INT8: return visitor.template operator()<std::int8_t>();
    case KR_INT16: return visitor.template operator()<std::int16_t>();
    case KR_INT32: return visitor.template operator()<std::int32_t>();
    case KR_INT64: return visitor.template operator()<std::int64_t>();
    case KR_FLOAT16: return visitor.template operator()<Float16>();
    case KR_BFLOAT16: return visitor.template operator()<BFloat16>();
    case KR_FLOAT32: return visitor.template operator()<float>();
    case KR_FLOAT64: return visitor.template operator()<double>();
    default: throw Error(KR_VALUE_ERROR, "unknown dtype " + std::to_string(dtype));
  }
}

/// Bytes per element.
constexpr std::int64_t size_of(kr_dtype dtype) {
  return visit_dtype(dtype, []<class T>() { return std::int64_t{sizeof(T)}; });
}

constexpr bool is_floating(kr_dtype dtype) { return dtype >= KR_FLOAT16 && dtype <= KR_FLOAT64; }

/// The type that an element has once a program has loaded it.
constexpr kr_dtype widened(kr_dtype dtype) {
  if (dtype == KR_UINT8 || dtype == KR_INT8 || dtype == KR_INT16) return KR_INT32;
  return dtype == KR_FLOAT16 || dtype == KR_BFLOAT16 ? KR_FLOAT32 : dtype;
}

/// `widened`, for C++ types.
template <class T>
using Widened = std::conditional_t<std::is_same_v<T, Bool>, bool, decltype(+T{})>;

/// A constant or run-time scalar as a value of type T.
template <class T>
constexpr T scalar_as(kr_scalar scalar) {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(scalar.real);
  } else {
    return static_cast<T>(scalar.integer);
  }
}

}  // namespace keyrail::sdk

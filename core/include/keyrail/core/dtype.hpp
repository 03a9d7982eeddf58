#pragma once

#include <keyrail/sdk/program.h>

#include <cstdint>
#include <keyrail/sdk/half.hpp>
#include <string_view>
#include <type_traits>

namespace keyrail {

enum class DType : std::uint8_t {
  bool_ = KR_BOOL,
  uint8 = KR_UINT8,
  int8 = KR_INT8,
  int16 = KR_INT16,
  int32 = KR_INT32,
  int64 = KR_INT64,
  float16 = KR_FLOAT16,
  bfloat16 = KR_BFLOAT16,
  float32 = KR_FLOAT32,
  float64 = KR_FLOAT64,
  complex64 = KR_COMPLEX64,
  complex128 = KR_COMPLEX128,
};
using enum DType;

inline constexpr DType kRealDTypes[] = {bool_, uint8,   int8,     int16,   int32,
                                        int64, float16, bfloat16, float32, float64};
inline constexpr DType kAllDTypes[] = {bool_,   uint8,    int8,    int16,   int32,     int64,
                                       float16, bfloat16, float32, float64, complex64, complex128};

/// `std::complex`, without its heavy header.
template <class T>
concept ComplexNumber =
    std::is_floating_point_v<typename T::value_type> && requires(T number) { number.imag(); };

constexpr bool is_floating(DType dtype) { return dtype >= float16 && dtype <= float64; }
constexpr bool is_complex(DType dtype) { return dtype >= complex64; }

/// Floating or complex: the dtypes that have gradients.
constexpr bool is_inexact(DType dtype) { return dtype >= float16; }

/// The dtype of a complex one's parts. Any other stays.
constexpr DType real_dtype(DType dtype) {
  return !is_complex(dtype) ? dtype : dtype == complex64 ? float32 : float64;
}

/// The least complex dtype that holds `dtype`.
constexpr DType complex_dtype(DType dtype) {
  return real_dtype(dtype) == float64 ? complex128 : complex64;
}

/// Calls `function` with a value of the C++ type of `dtype`, or of its parts if it is complex.
template <class Function>
constexpr decltype(auto) visit_dtype(DType dtype, Function&& function) {
  switch (dtype) {
    case bool_: return function(bool{});
    case uint8: return function(std::uint8_t{});
    case int8: return function(std::int8_t{});
    case int16: return function(std::int16_t{});
    case int32: return function(std::int32_t{});
    case int64: return function(std::int64_t{});
    case float16: return function(Float16{});
    case bfloat16: return function(BFloat16{});
    case float32:
    case complex64: return function(float{});
    case float64:
    case complex128: break;
  }
  return function(double{});
}

template <class T>
consteval DType dtype_of() {
  if constexpr (ComplexNumber<T>) return complex_dtype(dtype_of<typename T::value_type>());
  for (const DType dtype : kRealDTypes) {
    if (visit_dtype(dtype, []<class U>(U) { return std::is_same_v<U, std::remove_cv_t<T>>; })) {
      return dtype;
    }
  }
  throw "this C++ type is no element type";
}

constexpr std::int64_t size_of(DType dtype) {
  const auto part = visit_dtype(dtype, [](auto element) { return std::int64_t{sizeof element}; });
  return is_complex(dtype) ? 2 * part : part;
}

/// Promotion never goes down this ladder.
enum class DTypeKind : std::uint8_t { kBool, kInteger, kFloating, kComplex };

constexpr DTypeKind kind_of(DType dtype) {
  if (is_inexact(dtype)) return is_complex(dtype) ? DTypeKind::kComplex : DTypeKind::kFloating;
  return dtype == bool_ ? DTypeKind::kBool : DTypeKind::kInteger;
}

/// The type that arithmetic on `dtype` runs in.
constexpr DType widened(DType dtype) {
  if (dtype == float16 || dtype == bfloat16) return float32;
  return dtype == uint8 || dtype == int8 || dtype == int16 ? int32 : dtype;
}

constexpr DType promote_types(DType a, DType b) {
  const DType low = a < b ? a : b;
  const DType high = a < b ? b : a;
  if (low == uint8 && high == int8) return int16;
  if (low == float64 && high == complex64) return complex128;
  return low == float16 && high == bfloat16 ? float32 : high;
}

/// Promotion with an operand that counts only where it is of a higher kind, as a number does.
constexpr DType promote_weakly(DType strong, DType weak) {
  if (kind_of(weak) <= kind_of(strong)) return strong;
  return is_floating(strong) ? complex_dtype(strong) : weak;
}

/// Whether a result of type `from` may be written to a tensor of type `to`.
constexpr bool can_cast(DType from, DType to) { return kind_of(from) <= kind_of(to); }

std::string_view to_string(DType dtype);

/// What factories make, and what integers turn into under `exp` or `/`. It starts as float32.
DType default_dtype();
void set_default_dtype(DType dtype);

/// The dtype of a tensor that is made from a number of the dtype `wide`.
inline DType default_dtype_for(DType wide) {
  if (!is_inexact(wide)) return wide;
  return is_complex(wide) ? complex_dtype(default_dtype()) : default_dtype();
}

}  // namespace keyrail

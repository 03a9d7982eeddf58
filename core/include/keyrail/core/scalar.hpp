#pragma once

#include <concepts>
#include <keyrail/core/dtype.hpp>
#include <limits>
#include <string>
#include <utility>

namespace keyrail {

/// A number passed to an operator: a bool, an int64 or a double.
class Scalar {
 public:
  constexpr Scalar(std::same_as<bool> auto value) : value_{.integer = value}, dtype_(bool_) {}
  template <std::integral T>
  requires(!std::same_as<T, bool>) constexpr Scalar(T value)
      : value_{.integer = static_cast<std::int64_t>(value)}, dtype_(int64) {}
  constexpr Scalar(std::floating_point auto value)
      : value_{.real = static_cast<double>(value)}, dtype_(float64) {}
  constexpr Scalar(Float16 value) : Scalar(float{value}) {}
  constexpr Scalar(BFloat16 value) : Scalar(float{value}) {}
  constexpr Scalar(kr_scalar value, DType dtype) : value_(value), dtype_(dtype) {}

  /// bool, int64 or float64.
  constexpr DType dtype() const { return dtype_; }
  constexpr kr_scalar raw() const { return value_; }

  template <class T>
  constexpr T to() const {
    return dtype_ == float64 ? static_cast<T>(value_.real) : static_cast<T>(value_.integer);
  }

  /// Whether `to<T>()` keeps the whole part.
  template <std::integral T>
  constexpr bool fits() const {
    using Limits = std::numeric_limits<T>;
    if (dtype_ != float64) return std::cmp_equal(+to<T>(), value_.integer);
    return value_.real - Limits::min() > -1 && value_.real < static_cast<double>(Limits::max()) + 1;
  }

  // In double, for the formulas of derivatives.
  friend constexpr Scalar operator-(Scalar a, Scalar b) { return a.to<double>() - b.to<double>(); }
  friend constexpr Scalar operator-(Scalar a) { return -a.to<double>(); }

  friend constexpr bool operator==(Scalar a, Scalar b) {
    if (a.dtype_ == float64 || b.dtype_ == float64) return a.to<double>() == b.to<double>();
    return a.value_.integer == b.value_.integer;
  }

 private:
  kr_scalar value_;
  DType dtype_;
};

std::string to_string(Scalar scalar);

}  // namespace keyrail

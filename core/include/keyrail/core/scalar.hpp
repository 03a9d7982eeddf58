#pragma once

#include <concepts>
#include <keyrail/core/dtype.hpp>
#include <limits>
#include <string>
#include <utility>

namespace keyrail {

/// A number passed to an operator: a bool, an int64, a double or a pair of doubles.
class Scalar {
 public:
  constexpr Scalar(std::same_as<bool> auto value) : Scalar({.integer = value}, bool_) {}
  template <std::integral T>
    requires(!std::same_as<T, bool>)
  constexpr Scalar(T value) : Scalar({.integer = static_cast<std::int64_t>(value)}, int64) {}
  constexpr Scalar(std::floating_point auto value)
      : Scalar({.real = static_cast<double>(value)}, float64) {}
  constexpr Scalar(Float16 value) : Scalar(float{value}) {}
  constexpr Scalar(BFloat16 value) : Scalar(float{value}) {}
  constexpr Scalar(const ComplexNumber auto& value) : Scalar(complex(value.real(), value.imag())) {}
  constexpr Scalar(kr_scalar value, DType dtype) : parts_{value, {.real = 0}}, dtype_(dtype) {}

  static constexpr Scalar complex(double real, double imag) {
    Scalar number({.real = real}, complex128);
    number.parts_[1].real = imag;
    return number;
  }

  /// bool, int64, float64 or complex128.
  constexpr DType dtype() const { return dtype_; }
  constexpr bool is_complex() const { return dtype_ == complex128; }
  constexpr kr_scalar raw() const { return parts_[0]; }
  constexpr const kr_scalar* parts() const { return parts_; }

  constexpr double real() const {
    return is_inexact(dtype_) ? parts_[0].real : static_cast<double>(parts_[0].integer);
  }
  constexpr double imag() const { return parts_[1].real; }
  constexpr Scalar conj() const { return is_complex() ? complex(real(), -imag()) : *this; }

  /// Refuses to drop an imaginary part.
  template <class T>
  constexpr T to() const {
    if constexpr (ComplexNumber<T>) {
      using Part = typename T::value_type;
      return {static_cast<Part>(real()), static_cast<Part>(imag())};
    } else {
      if (is_complex() && imag() != 0) fail_not_real();
      return is_inexact(dtype_) ? static_cast<T>(raw().real) : static_cast<T>(raw().integer);
    }
  }

  /// Whether `to<T>()` keeps the whole part.
  template <std::integral T>
  constexpr bool fits() const {
    using Limits = std::numeric_limits<T>;
    if (!is_inexact(dtype_)) return std::cmp_equal(+to<T>(), raw().integer);
    return real() - Limits::min() > -1 && real() < static_cast<double>(Limits::max()) + 1;
  }

  // In double, for the formulas of derivatives.
  friend constexpr Scalar operator-(const Scalar& a, const Scalar& b) {
    const double real = a.real() - b.real();
    return a.is_complex() || b.is_complex() ? complex(real, a.imag() - b.imag()) : Scalar(real);
  }
  friend constexpr Scalar operator-(const Scalar& a) {
    return a.is_complex() ? complex(-a.real(), -a.imag()) : Scalar(-a.real());
  }

  friend constexpr bool operator==(const Scalar& a, const Scalar& b) {
    if (!is_inexact(a.dtype_) && !is_inexact(b.dtype_)) return a.raw().integer == b.raw().integer;
    return a.real() == b.real() && a.imag() == b.imag();
  }

 private:
  [[noreturn]] void fail_not_real() const;

  kr_scalar parts_[2];
  DType dtype_;
};

std::string to_string(Scalar scalar);

}  // namespace keyrail

// The language of `map` formulas: C++ expressions on Values, which record a program as they run.
#pragma once

#include <keyrail/sdk/plugin.h>

#include <keyrail/core/scalar.hpp>
#include <keyrail/core/small_vector.hpp>
#include <optional>

namespace keyrail::program {

class Builder;

/// One element's worth of a formula. Mixed types promote, and a C++ number takes the type of the
/// Value that it meets. A complex Value is two real ones. Functions that are analytic take it, and
/// the others refuse it, `abs` too: so a formula is either right for complex numbers or an error.
class Value {
 public:
  template <class T>
    requires std::is_arithmetic_v<T>
  Value(T number) : constant_(number), type_(Scalar(number).dtype()) {}

  DType type() const { return type_; }
  bool is_floating() const { return is_inexact(type_); }  ///< complex too
  bool is_complex() const { return keyrail::is_complex(type_); }

  /// Known while the program is built.
  const std::optional<Scalar>& constant() const { return constant_; }
  bool is(Scalar number) const { return constant_ == number; }

  /// Null for a C++ number.
  Builder* builder() const { return builder_; }

 private:
  friend class Builder;
  Value(Builder* builder, int id, DType type, std::optional<Scalar> constant)
      : builder_(builder), id_(id), constant_(constant), type_(type) {}

  Builder* builder_ = nullptr;
  int id_ = -1;
  int imaginary_id_ = -1;
  std::optional<Scalar> constant_;
  DType type_;
};

using Values = SmallVector<Value, 4>;

Value cast(const Value& x, DType type);
Value where(const Value& condition, const Value& yes, const Value& no);
Value zeros_like(const Value& x);

Value complex(const Value& real, const Value& imag);

/// These take real values too.
Value real(const Value& x);
Value imag(const Value& x);
Value conj(const Value& x);
Value modulus(const Value& x);
Value squared_modulus(const Value& x);

Value operator+(const Value& a, const Value& b);
Value operator-(const Value& a, const Value& b);
Value operator*(const Value& a, const Value& b);
Value operator/(const Value& a, const Value& b);  ///< integers truncate
Value operator-(const Value& x);
Value fmod(const Value& a, const Value& b);
Value abs(const Value& x);
Value minimum(const Value& a, const Value& b);
Value maximum(const Value& a, const Value& b);

Value operator==(const Value& a, const Value& b);
Value operator!=(const Value& a, const Value& b);
Value operator<(const Value& a, const Value& b);
Value operator<=(const Value& a, const Value& b);
inline Value operator>(const Value& a, const Value& b) { return b < a; }
inline Value operator>=(const Value& a, const Value& b) { return b <= a; }
Value isnan(const Value& x);

Value operator&(const Value& a, const Value& b);
Value operator|(const Value& a, const Value& b);
Value operator^(const Value& a, const Value& b);
Value operator~(const Value& x);
Value operator<<(const Value& x, const Value& count);
Value operator>>(const Value& x, const Value& count);  ///< shifts zeros in
Value multiply_high(const Value& a, const Value& b);

/// These leave an integer as it is.
Value floor(const Value& x);
Value trunc(const Value& x);
Value round(const Value& x);

Value sqrt(const Value& x);
Value exp(const Value& x);
Value expm1(const Value& x);
Value log(const Value& x);
Value log1p(const Value& x);
Value sin(const Value& x);
Value cos(const Value& x);
Value sinh(const Value& x);
Value cosh(const Value& x);
Value asinh(const Value& x);
Value tanh(const Value& x);
Value erf(const Value& x);
Value atan2(const Value& y, const Value& x);
Value pow(const Value& base, const Value& exponent);

/// A float's bits as an integer, or the reverse.
Value bitcast(const Value& x);

/// The magnitude of `x` with the sign bit of `sign`.
Value copysign(const Value& x, const Value& sign);

/// True for the normal powers of two, zero and infinity, of either sign.
Value has_no_fraction_bits(const Value& x);

/// Makes the call fail where `condition` does not hold. A "{}" in `message` shows `culprit`.
void require(const Value& condition, const char* message, kr_code code = KR_VALUE_ERROR,
             const std::optional<Value>& culprit = std::nullopt);

}  // namespace keyrail::program

// What the formulas of the operator table may use beside operators.
#pragma once

#include <keyrail/core/dtype.hpp>
#include <limits>
#include <numbers>
#include <string_view>

namespace keyrail {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kHalfRoot2 = std::numbers::sqrt2 / 2;
inline constexpr double kInverseRootPi = std::numbers::inv_sqrtpi;
inline constexpr double kInverseRoot2Pi = kHalfRoot2 * kInverseRootPi;
inline constexpr double kLn2 = std::numbers::ln2;
inline constexpr double kLn10 = std::numbers::ln10;

/// Stands for the logarithm of 0 where -inf would make derivatives NaN.
inline constexpr double kImpossible = -1e30;

/// In its "tanh" form GELU is x * sigmoid(x * (kGeluLinear + kGeluCubic * x * x)).
inline constexpr double kGeluLinear = 4 * kInverseRoot2Pi;
inline constexpr double kGeluCubic = kGeluLinear * 0.044715;

/// The distance from 1 to the next number that arithmetic on `dtype` can give.
constexpr double epsilon_of(DType dtype) {
  return real_dtype(dtype) == float64 ? std::numeric_limits<double>::epsilon()
                                      : std::numeric_limits<float>::epsilon();
}

/// Throws unless `approximate` is "tanh" or "none".
bool is_tanh_form(std::string_view approximate);

}  // namespace keyrail

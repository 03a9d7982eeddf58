// C++ operators on tensors. Each is elementwise, comparisons included.
#pragma once

#include <keyrail/ops/functions.hpp>

namespace keyrail {

#define KEYRAIL_BINARY(symbol, function)                                                     \
  inline Tensor operator symbol(const Tensor& a, const Tensor& b) { return function(a, b); } \
  inline Tensor operator symbol(const Tensor& a, Scalar b) { return function(a, b); }

#define KEYRAIL_ASSIGNING(symbol, method)                                                        \
  inline const Tensor& operator symbol(const Tensor& a, const Tensor& b) { return a.method(b); } \
  inline const Tensor& operator symbol(const Tensor& a, Scalar b) { return a.method(b); }

#define KEYRAIL_MIRRORED(symbol, function, mirror) \
  KEYRAIL_BINARY(symbol, function)                 \
  inline Tensor operator symbol(Scalar a, const Tensor& b) { return mirror(b, a); }

KEYRAIL_MIRRORED(+, add, add)
KEYRAIL_MIRRORED(-, sub, rsub)
KEYRAIL_MIRRORED(*, mul, mul)
KEYRAIL_MIRRORED(/, div, _rdiv)
KEYRAIL_BINARY(%, remainder)
KEYRAIL_MIRRORED(&, bitwise_and, bitwise_and)
KEYRAIL_MIRRORED(|, bitwise_or, bitwise_or)
KEYRAIL_MIRRORED(^, bitwise_xor, bitwise_xor)
KEYRAIL_MIRRORED(==, eq, eq)
KEYRAIL_MIRRORED(!=, ne, ne)
KEYRAIL_MIRRORED(<, lt, gt)
KEYRAIL_MIRRORED(<=, le, ge)
KEYRAIL_MIRRORED(>, gt, lt)
KEYRAIL_MIRRORED(>=, ge, le)
KEYRAIL_ASSIGNING(+=, add_)
KEYRAIL_ASSIGNING(-=, sub_)
KEYRAIL_ASSIGNING(*=, mul_)
KEYRAIL_ASSIGNING(/=, div_)
KEYRAIL_ASSIGNING(%=, remainder_)
KEYRAIL_ASSIGNING(&=, bitwise_and_)
KEYRAIL_ASSIGNING(|=, bitwise_or_)
KEYRAIL_ASSIGNING(^=, bitwise_xor_)

#undef KEYRAIL_BINARY
#undef KEYRAIL_ASSIGNING
#undef KEYRAIL_MIRRORED

inline Tensor operator-(const Tensor& x) { return neg(x); }
inline Tensor operator~(const Tensor& x) { return bitwise_not(x); }

}  // namespace keyrail

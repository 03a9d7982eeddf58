#include "program/complex.hpp"

#include <keyrail/core/check.hpp>
#include <keyrail/ops/formula_terms.hpp>

#include "program/special/special.hpp"

namespace keyrail::program {
namespace {

/// A real number that was promoted. Leaving its 0 out saves work, and keeps 0 * inf from arising.
bool is_real(const Value& z) { return imag(z).is(0); }

Value add(const Value& a, const Value& b) {
  return complex(real(a) + real(b), is_real(a)   ? imag(b)
                                    : is_real(b) ? imag(a)
                                                 : imag(a) + imag(b));
}

Value subtract(const Value& a, const Value& b) {
  return complex(real(a) - real(b), is_real(b)   ? imag(a)
                                    : is_real(a) ? -imag(b)
                                                 : imag(a) - imag(b));
}

Value multiply(const Value& a, const Value& b) {
  if (is_real(b)) return complex(real(a) * real(b), is_real(a) ? imag(a) : imag(a) * real(b));
  if (is_real(a)) return multiply(b, a);
  return complex(real(a) * real(b) - imag(a) * imag(b), real(a) * imag(b) + imag(a) * real(b));
}

/// Scales the divisor so that its square cannot overflow.
Value divide(const Value& a, const Value& b) {
  if (is_real(b)) return complex(real(a) / real(b), is_real(a) ? imag(a) : imag(a) / real(b));
  const Value size = maximum(abs(real(b)), abs(imag(b)));
  const auto scaled = [&](const Value& part, double at_zero) {
    return where(abs(part) == size, where(size == 0, at_zero, copysign(1, part)), part / size);
  };
  const Value x = scaled(real(b), 1);
  const Value y = scaled(imag(b), 0);
  return divide(multiply(a, complex(x / (x * x + y * y), -y / (x * x + y * y))),
                cast(size, a.type()));
}

Value root(const Value& z) {
  const Value large = sqrt(0.5 * abs(real(z)) + 0.5 * modulus(z));
  const Value height = abs(imag(z));
  const Value small = where((height == 0) | (height == kInfinity), height, height / (2 * large));
  return complex(where(real(z) < 0, small, large),
                 copysign(where(real(z) < 0, large, small), imag(z)));
}

Value exponential(const Value& z) {
  const Value size = exp(real(z));
  return complex(size * cos(imag(z)), where(imag(z) == 0, imag(z), size * sin(imag(z))));
}

Value exponential_minus_one(const Value& z) {
  const Value half_sine = sin(0.5 * imag(z));
  return complex(expm1(real(z)) * cos(imag(z)) - 2 * half_sine * half_sine, imag(exponential(z)));
}

Value logarithm_of_one_plus(const Value& z) {
  const Value near = 0.5 * log1p(real(z) * (2 + real(z)) + imag(z) * imag(z));
  return complex(where(squared_modulus(z) < 0.25, near, log(modulus(z + 1))), angle(z + 1));
}

Value hyperbolic_tangent(const Value& z) {
  // Beyond this the result is +-1, and the square below would overflow.
  const double reach = z.type() == complex64 ? 43 : 350;
  const Value x = minimum(maximum(real(z), -reach), reach);
  const Value cosine = cos(imag(z));
  const Value divisor = sinh(x) * sinh(x) + cosine * cosine;
  return complex(sinh(x) * cosh(x) / divisor, sin(imag(z)) * cosine / divisor);
}

Value power(const Value& base, const Value& exponent) {
  const Value general = exponential(multiply(exponent, log(base)));
  return where(exponent == 0, 1, where((base == 0) & (real(exponent) > 0), 0, general));
}

}  // namespace

Value apply_to_complex(kr_opcode opcode, const Value& a, const Value& b) {
  const Value x = real(a);
  const Value y = imag(a);
  switch (opcode) {
    case KR_OP_ADD: return add(a, b);
    case KR_OP_SUB: return subtract(a, b);
    case KR_OP_MUL: return multiply(a, b);
    case KR_OP_DIV: return divide(a, b);
    case KR_OP_NEG: return complex(-x, is_real(a) ? y : -y);
    case KR_OP_EQ: return (x == real(b)) & (y == imag(b));
    case KR_OP_NE: return (x != real(b)) | (y != imag(b));
    case KR_OP_SQRT: return root(a);
    case KR_OP_EXP: return exponential(a);
    case KR_OP_EXPM1: return exponential_minus_one(a);
    case KR_OP_LOG: return complex(log(modulus(a)), angle(a));
    case KR_OP_LOG1P: return logarithm_of_one_plus(a);
    case KR_OP_SIN: return complex(sin(x) * cosh(y), cos(x) * sinh(y));
    case KR_OP_COS: return complex(cos(x) * cosh(y), -sin(x) * sinh(y));
    case KR_OP_TANH: return hyperbolic_tangent(a);
    case KR_OP_POW: return power(a, b);
    default: fail<TypeError>("does not take complex numbers");
  }
}

Value conj(const Value& x) { return x.is_complex() ? complex(real(x), -imag(x)) : x; }

Value modulus(const Value& x) { return x.is_complex() ? hypot(real(x), imag(x)) : abs(x); }

Value squared_modulus(const Value& x) {
  return x.is_complex() ? real(x) * real(x) + imag(x) * imag(x) : x * x;
}

Value angle(const Value& z) { return atan2(imag(z), real(z)); }

Value polar(const Value& modulus, const Value& angle) {
  return complex(modulus * cos(angle), modulus * sin(angle));
}

Value times_i(const Value& z) { return complex(-imag(z), real(z)); }
Value divided_by_i(const Value& z) { return complex(imag(z), -real(z)); }

// The next three are in Kahan's forms, whose two square roots put the branch cuts in their places.

Value complex_asin(const Value& z) {
  const Value below = sqrt(1 - z);
  const Value above = sqrt(1 + z);
  return complex(atan2(real(z), real(below * above)), asinh(imag(conj(below) * above)));
}

Value complex_acos(const Value& z) {
  const Value below = sqrt(1 - z);
  const Value above = sqrt(1 + z);
  return complex(2 * atan2(real(below), real(above)), asinh(imag(conj(above) * below)));
}

Value complex_acosh(const Value& z) {
  const Value below = sqrt(z - 1);
  const Value above = sqrt(z + 1);
  return complex(asinh(real(conj(below) * above)), 2 * atan2(imag(below), real(above)));
}

Value complex_atanh(const Value& z) { return 0.5 * (log1p(z) - log1p(-z)); }

}  // namespace keyrail::program

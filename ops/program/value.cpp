#include "program/value.hpp"

#include <algorithm>
#include <cmath>
#include <keyrail/core/check.hpp>
#include <numbers>

#include "program/builder.hpp"
#include "program/complex.hpp"

namespace keyrail::program {
namespace {

Builder& builder_of(Span<Value> values) {
  for (const Value& value : values) {
    if (value.builder() != nullptr) return *value.builder();
  }
  fail<Error>("a formula applies a program function to C++ numbers alone");
}

Value convert(Builder& builder, const Value& x, DType type) {
  if (x.constant()) return builder.constant(*x.constant(), type);
  if (x.type() == type) return x;
  if (is_complex(type)) {
    const DType part = real_dtype(type);
    return builder.pair(convert(builder, real(x), part), convert(builder, imag(x), part));
  }
  if (x.is_complex()) return type == bool_ ? x != 0 : convert(builder, real(x), type);
  return builder.emit(KR_OP_CAST, type, {x});
}

/// Brings `values` to their common type, which is at least `least`.
Values unify(Builder& builder, Span<Value> values, DType least) {
  DType type = least;
  bool wants_floating = false;
  for (const Value& value : values) {
    if (value.builder() != nullptr) type = promote_types(type, value.type());
    wants_floating = wants_floating || value.is_floating();
  }
  if (wants_floating && !is_inexact(type)) type = std::max(real_dtype(builder.type()), float32);
  Values unified;
  for (const Value& value : values) unified.push_back(convert(builder, value, type));
  return unified;
}

/// Constants of a formula are small, so double holds them and their sums exactly enough.
std::optional<Scalar> fold(kr_opcode opcode, Span<Value> values) {
  for (const Value& value : values) {
    if (!value.constant() || std::abs(value.constant()->to<double>()) > 0x1p15) return std::nullopt;
  }
  const auto a = values.front().constant()->to<double>();
  const auto b = values.back().constant()->to<double>();
  switch (opcode) {
    case KR_OP_ADD: return a + b;
    case KR_OP_SUB: return a - b;
    case KR_OP_MUL: return a * b;
    case KR_OP_NEG: return -a;
    case KR_OP_EQ: return a == b;
    case KR_OP_NE: return a != b;
    case KR_OP_LT: return a < b;
    case KR_OP_LE: return a <= b;
    default: return std::nullopt;
  }
}

Value apply(kr_opcode opcode, Span<Value> values, DType least = int32) {
  Builder& builder = builder_of(values);
  const Values x = unify(builder, values, least);
  if (x[0].is_complex()) return apply_to_complex(opcode, x[0], x.back());
  const DType type = opcode >= KR_OP_EQ && opcode <= KR_OP_LE ? bool_ : x[0].type();
  if (const std::optional<Scalar> folded = fold(opcode, x)) return builder.constant(*folded, type);
  if ((opcode == KR_OP_MUL || opcode == KR_OP_DIV) && x[1].is(1)) return x[0];
  if (opcode == KR_OP_MUL && x[0].is(1)) return x[1];
  if (opcode == KR_OP_ADD && is_floating(type)) {
    for (const int side : {1, 0}) {
      const Values factors = builder.factors_of(x[side]);
      if (!factors.empty())
        return builder.emit(KR_OP_FMA, type, {factors[0], factors[1], x[1 - side]});
    }
  }
  return builder.emit(opcode, type, x);
}

Value apply_floating(kr_opcode opcode, Span<Value> values) {
  return apply(opcode, values, float32);
}

Value apply_bitwise(kr_opcode opcode, Span<Value> values) {
  for (const Value& value : values) {
    check<TypeError>(!value.is_floating(), "bitwise operators take no floating values");
  }
  const bool has_number = std::ranges::any_of(values, [](const Value& v) { return !v.builder(); });
  return apply(opcode, values, has_number ? int32 : bool_);
}

Value integer_power(const Value& base, const Value& exponent) {
  Builder& builder = builder_of({base, exponent});
  Values x = unify(builder, {base, exponent}, int32);
  const DType type = x[0].type();
  x.push_back(builder.constant(1, type));
  const auto take_bit = [](const Values& v) {
    return Values{v[0] * v[0], v[1] >> 1, where((v[1] & 1) == 1, v[2] * v[0], v[2])};
  };
  // Most exponents end within the bits before the loop. Once one has ended no variable changes, so
  // a backend may stop.
  constexpr int kFirstBits = 4;
  Values state = x;
  for (int bit = 0; bit < kFirstBits; ++bit) state = take_bit(state);
  const int bits = 8 * static_cast<int>(size_of(type)) - 1 - kFirstBits;
  const Value power = builder.repeat(bits, state, [&](const Values& v) {
    Values next = take_bit(v);
    next[0] = where(next[1] == 0, v[0], next[0]);
    return next;
  })[2];
  // A negative power truncates to 0 unless the base is 1 or -1, where only its parity counts.
  return where(x[1] < 0, where(abs(x[0]) == 1, power, 0), power);
}

}  // namespace

Value cast(const Value& x, DType type) { return convert(builder_of({x}), x, widened(type)); }

Value where(const Value& condition, const Value& yes, const Value& no) {
  check<TypeError>(condition.type() == bool_, "the mask or condition must be bool");
  Builder& builder = builder_of({condition});
  const bool both_numbers = yes.builder() == nullptr && no.builder() == nullptr;
  const Values x = unify(builder, {yes, no}, both_numbers ? real_dtype(builder.type()) : bool_);
  if (condition.constant()) return condition.is(0) ? x[1] : x[0];
  if (x[0].is_complex()) {
    return complex(where(condition, real(x[0]), real(x[1])),
                   where(condition, imag(x[0]), imag(x[1])));
  }
  return builder.emit(KR_OP_SELECT, x[0].type(), {condition, x[0], x[1]});
}

Value zeros_like(const Value& x) { return builder_of({x}).constant(0, x.type()); }

Value complex(const Value& real, const Value& imag) {
  Builder& builder = builder_of({real, imag});
  const Values parts = unify(builder, {real, imag}, float32);
  check<TypeError>(!parts[0].is_complex(), "the parts of a complex number must be real");
  return builder.pair(parts[0], parts[1]);
}

Value real(const Value& x) { return x.is_complex() ? x.builder()->part(x, false) : x; }
Value imag(const Value& x) { return x.is_complex() ? x.builder()->part(x, true) : zeros_like(x); }

Value operator+(const Value& a, const Value& b) { return apply(KR_OP_ADD, {a, b}); }
Value operator-(const Value& a, const Value& b) { return apply(KR_OP_SUB, {a, b}); }
Value operator*(const Value& a, const Value& b) { return apply(KR_OP_MUL, {a, b}); }
Value operator/(const Value& a, const Value& b) { return apply(KR_OP_DIV, {a, b}); }
Value operator-(const Value& x) { return apply(KR_OP_NEG, {x}); }
Value fmod(const Value& a, const Value& b) { return apply(KR_OP_REM, {a, b}); }
Value abs(const Value& x) { return apply(KR_OP_ABS, {x}); }
Value minimum(const Value& a, const Value& b) { return apply(KR_OP_MIN, {a, b}); }
Value maximum(const Value& a, const Value& b) { return apply(KR_OP_MAX, {a, b}); }

Value operator==(const Value& a, const Value& b) { return apply(KR_OP_EQ, {a, b}); }
Value operator!=(const Value& a, const Value& b) { return apply(KR_OP_NE, {a, b}); }
Value operator<(const Value& a, const Value& b) { return apply(KR_OP_LT, {a, b}); }
Value operator<=(const Value& a, const Value& b) { return apply(KR_OP_LE, {a, b}); }
Value isnan(const Value& x) { return apply(KR_OP_NE, {x, x}); }

Value operator&(const Value& a, const Value& b) { return apply_bitwise(KR_OP_AND, {a, b}); }
Value operator|(const Value& a, const Value& b) { return apply_bitwise(KR_OP_OR, {a, b}); }
Value operator^(const Value& a, const Value& b) { return apply_bitwise(KR_OP_XOR, {a, b}); }
Value operator~(const Value& x) { return apply_bitwise(KR_OP_NOT, {x}); }
Value operator<<(const Value& x, const Value& count) { return apply(KR_OP_SHL, {x, count}); }
Value operator>>(const Value& x, const Value& count) { return apply(KR_OP_SHR, {x, count}); }
Value multiply_high(const Value& a, const Value& b) { return apply(KR_OP_MULHI, {a, b}); }

Value floor(const Value& x) { return x.is_floating() ? apply(KR_OP_FLOOR, {x}) : x; }
Value trunc(const Value& x) { return x.is_floating() ? apply(KR_OP_TRUNC, {x}) : x; }
Value round(const Value& x) { return x.is_floating() ? apply(KR_OP_ROUND, {x}) : x; }

Value sqrt(const Value& x) { return apply_floating(KR_OP_SQRT, {x}); }
Value exp(const Value& x) { return apply_floating(KR_OP_EXP, {x}); }
Value expm1(const Value& x) { return apply_floating(KR_OP_EXPM1, {x}); }
Value log(const Value& x) { return apply_floating(KR_OP_LOG, {x}); }
Value log1p(const Value& x) { return apply_floating(KR_OP_LOG1P, {x}); }
Value sin(const Value& x) { return apply_floating(KR_OP_SIN, {x}); }
Value cos(const Value& x) { return apply_floating(KR_OP_COS, {x}); }
Value tanh(const Value& x) { return apply_floating(KR_OP_TANH, {x}); }
// These two square e^(|x| / 2), since e^|x| overflows before they do.
Value sinh(const Value& x) {
  if (x.is_complex()) return divided_by_i(sin(times_i(x)));
  const Value rise = expm1(0.5 * abs(x));
  const Value inverse = 1 / (rise + 1);
  const Value difference = rise + where(rise < 1, rise * inverse, 1 - inverse);
  return copysign(difference * (0.5 * (rise + 1 + inverse)), x);
}

Value cosh(const Value& x) {
  if (x.is_complex()) return cos(times_i(x));
  const Value root = exp(0.5 * abs(x));
  const Value half = 0.5 * root * root;
  return half + 0.25 / half;
}

// Far from 0 it is log(2 |x|), and the square would overflow.
Value asinh(const Value& x) {
  if (x.is_complex()) return divided_by_i(complex_asin(times_i(x)));
  const Value size = abs(x);
  const Value is_far = size > 0x1p28;
  const Value near = size + size * size / (1 + sqrt(1 + size * size));
  return copysign(log1p(where(is_far, size - 1, near)) + where(is_far, std::numbers::ln2, 0), x);
}

Value erf(const Value& x) { return apply_floating(KR_OP_ERF, {x}); }
Value atan2(const Value& y, const Value& x) { return apply_floating(KR_OP_ATAN2, {y, x}); }

Value pow(const Value& base, const Value& exponent) {
  if (exponent.is(0)) return zeros_like(base) + 1;
  if (exponent.is(1)) return base;
  if (exponent.is(2)) return base * base;
  if (exponent.is(3)) return base * base * base;
  if (exponent.is(4)) return pow(base * base, 2);
  if (!base.is_floating() && !exponent.is_floating()) return integer_power(base, exponent);
  if (exponent.is(0.5)) return sqrt(base);
  if (exponent.is(-0.5)) return 1 / sqrt(base);
  if (exponent.is(-1)) return 1 / base;
  if (exponent.is(-2)) return 1 / (base * base);
  return apply_floating(KR_OP_POW, {base, exponent});
}

Value bitcast(const Value& x) {
  const bool is_wide = size_of(x.type()) == 8;
  const DType type = x.is_floating() ? (is_wide ? int64 : int32) : (is_wide ? float64 : float32);
  return builder_of({x}).emit(KR_OP_BITCAST, type, {x});
}

Value copysign(const Value& x, const Value& sign) {
  Builder& builder = builder_of({x, sign});
  const Values v = unify(builder, {x, sign}, float32);
  return where(bitcast(v[1]) < 0, -abs(v[0]), abs(v[0]));
}

Value has_no_fraction_bits(const Value& x) {
  return (bitcast(x) << (x.type() == float64 ? 12 : 9)) == 0;
}

void require(const Value& condition, const char* message, kr_code code,
             const std::optional<Value>& culprit) {
  if (!condition.is(1)) builder_of({condition}).emit_check(condition, message, code, culprit);
}

}  // namespace keyrail::program

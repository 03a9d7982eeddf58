// Complex arithmetic as real instructions. Branch cuts and signed zeros are those of C.
#pragma once

#include "program/value.hpp"

namespace keyrail::program {

/// What an instruction means for complex values of one type. One that takes one value ignores `b`.
Value apply_to_complex(kr_opcode opcode, const Value& a, const Value& b);

Value angle(const Value& z);
Value polar(const Value& modulus, const Value& angle);

// Unlike products with i, these keep infinities and the signs of zeros.
Value times_i(const Value& z);
Value divided_by_i(const Value& z);

Value complex_asin(const Value& z);
Value complex_acos(const Value& z);
Value complex_acosh(const Value& z);
Value complex_atanh(const Value& z);

}  // namespace keyrail::program

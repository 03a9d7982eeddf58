// Formulas that are too long for the table.
#pragma once

#include <string_view>

#include "program/distributions.hpp"
#include "program/draw.hpp"
#include "program/special/special.hpp"
#include "program/value.hpp"

namespace keyrail::program {

/// `rounding` is "trunc" or "floor". An integer division by zero is an error.
Value divide(const Value& a, const Value& b, std::string_view rounding);

/// With the sign of `a`. An integer division by zero is an error.
Value truncated_remainder(const Value& a, const Value& b);

/// With the sign of `b`. An integer division by zero is an error.
Value floored_remainder(const Value& a, const Value& b);

int significant_bits(DType dtype);
double largest_finite(DType dtype);

/// `index`, from the end if it is negative. One that is out of range for `size` is an error.
Value checked_position(const Value& index, int64_t size);

}  // namespace keyrail::program

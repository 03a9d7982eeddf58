// Formulas that are too long for the table.
#pragma once

#include <string_view>

#include "program/value.hpp"

namespace keyrail::program {

/// `rounding` is "trunc" or "floor". An integer division by zero is an error.
Value divide(const Value& a, const Value& b, std::string_view rounding);

/// With the sign of `a`. An integer division by zero is an error.
Value truncated_remainder(const Value& a, const Value& b);

/// With the sign of `b`. An integer division by zero is an error.
Value floored_remainder(const Value& a, const Value& b);

double largest_finite(DType dtype);

/// `index`, from the end if it is negative. One that is out of range for `size` is an error.
Value checked_position(const Value& index, int64_t size);

/// The random bits of one element: Philox 4x32-10 of (index, counter) under the key `seed`.
class Draw {
 public:
  Draw(const Value& seed, const Value& counter, const Value& index);

  /// In [0, 1), on a grid that `dtype` holds exactly. `which` picks one of two independent values.
  Value uniform(DType dtype, int which = 0) const;
  Value normal(DType dtype) const;

  /// At most 31 bits, as an int32.
  Value bits(int count) const { return words_[0] >> (32 - count); }

  /// In [0, count), and of its type. An int32 is much faster.
  Value below(const Value& count) const;

 private:
  Value pair(int which) const;

  Values words_;
};

}  // namespace keyrail::program

#pragma once

#include "program/value.hpp"

namespace keyrail::program {

/// The random bits of one element: Philox 4x32-10 of (index, counter) under the key `seed`.
class Draw {
 public:
  Draw(const Value& seed, const Value& counter, const Value& index);

  /// In [0, 1), on a grid that `dtype` holds exactly. `which` picks one of two independent values.
  Value uniform(DType dtype, int which = 0) const;
  Value normal(DType dtype) const;

  /// A third uniform float32, independent of the other two and of a normal float32.
  Value spare() const { return cast(words_[1] >> 8, float32) * 0x1p-24; }

  /// In (0, 1/2], and on a finer grid than `uniform` near 0, for a distribution with long tails.
  /// `coin` is independent of it, and picks the tail.
  Value tail(DType dtype) const;
  Value coin() const { return words_[3] < 0; }
  Value exponential(DType dtype) const;

  /// At most 31 bits, as an int32.
  Value bits(int count) const { return words_[0] >> (32 - count); }

  /// In [0, count), and of its type. An int32 is faster; an int64 is unsigned, with 0 for 2^64.
  Value below(const Value& count) const;

 private:
  Value pair(int which) const;

  Values words_;
};

}  // namespace keyrail::program

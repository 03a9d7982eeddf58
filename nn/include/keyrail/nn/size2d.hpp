#pragma once

#include <keyrail/core/dims.hpp>

namespace keyrail::nn {

/// A height and a width, written `{3, 5}`, or `3` for both.
class Size2d {
 public:
  constexpr Size2d(int64_t both) : Size2d(both, both) {}
  constexpr Size2d(int64_t height, int64_t width) : values_{height, width} {}

  constexpr int64_t height() const { return values_[0]; }
  constexpr int64_t width() const { return values_[1]; }
  constexpr operator IntList() const { return {values_, std::size_t{2}}; }

 private:
  int64_t values_[2];
};

}  // namespace keyrail::nn

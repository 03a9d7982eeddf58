#pragma once

#include <array>
#include <concepts>
#include <keyrail/core/dims.hpp>

namespace keyrail::nn {

/// A number for each of `Rank` spatial dimensions, written `{3, 5}`, or `3` for all.
template <int Rank>
class Extent {
 public:
  constexpr Extent(int64_t all) { values_.fill(all); }

  template <std::integral... Numbers>
    requires(Rank > 1 && sizeof...(Numbers) == Rank)
  constexpr Extent(Numbers... each) : values_{static_cast<int64_t>(each)...} {}

  constexpr int64_t operator[](std::size_t dim) const { return values_[dim]; }
  constexpr operator IntList() const { return {values_.data(), values_.size()}; }

 private:
  std::array<int64_t, Rank> values_{};
};

}  // namespace keyrail::nn

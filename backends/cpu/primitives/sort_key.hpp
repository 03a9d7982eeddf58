// Every type is turned into unsigned keys, so one ordering serves all.
#pragma once

#include <bit>
#include <cmath>
#include <compare>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace keyrail::cpu {

struct Entry {
  std::uint64_t key;
  std::int64_t position;

  auto operator<=>(const Entry&) const = default;
};

/// An unsigned number that orders as `value` does, with both zeros equal and NaN last.
template <class T>
std::uint64_t key_of(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    constexpr Bits kSign = Bits{1} << (8 * sizeof(T) - 1);
    if (std::isnan(value)) return std::numeric_limits<Bits>::max();
    const auto bits = std::bit_cast<Bits>(value == 0 ? T{0} : value);
    const Bits negative =
        Bits{0} - bits / kSign;  // all ones or none: a branch would be a coin toss
    return bits ^ (negative | kSign);
  } else {
    return static_cast<std::uint64_t>(value) -
           static_cast<std::uint64_t>(std::numeric_limits<T>::min());
  }
}

}  // namespace keyrail::cpu

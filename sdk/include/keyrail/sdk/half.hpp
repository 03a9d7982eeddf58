// The two 16-bit floating types, as storage: arithmetic happens in float.
#pragma once

#include <bit>
#include <cstdint>

namespace keyrail {

/// IEEE 754 binary16.
struct Float16 {
  std::uint16_t bits;

  Float16() = default;
  explicit constexpr Float16(float value) : bits(narrow(value)) {}

  constexpr operator float() const {
    const std::uint32_t sign = (bits & 0x8000U) << 16;
    const std::uint32_t shifted = (bits & 0x7fffU) << 13;
    if (shifted >= 0x0f800000U) return std::bit_cast<float>(sign | shifted | 0x7f800000U);
    // Multiplying moves the exponent's bias, and normalizes subnormals on the way.
    const float magnitude = std::bit_cast<float>(shifted) * 0x1p112F;
    return std::bit_cast<float>(sign | std::bit_cast<std::uint32_t>(magnitude));
  }

 private:
  static constexpr std::uint16_t narrow(float value) {
    const auto word = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t sign = (word >> 16) & 0x8000U;
    const std::uint32_t magnitude = word & 0x7fffffffU;
    if (magnitude > 0x7f800000U) return sign | 0x7e00U;
    if (magnitude >= 0x477ff000U) return sign | 0x7c00U;  // 65520 and above round to infinity
    if (magnitude < 0x38800000U) {
      // Beside 0.5 a float's last place is 2^-24, a subnormal's unit, so the addition rounds.
      return sign | (std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) & 0x7ffU);
    }
    const std::uint32_t rounded = magnitude + 0xfffU + ((magnitude >> 13) & 1U);
    return sign | ((rounded - (112U << 23)) >> 13);
  }
};

/// The upper half of a float.
struct BFloat16 {
  std::uint16_t bits;

  BFloat16() = default;
  explicit constexpr BFloat16(float value) : bits(narrow(std::bit_cast<std::uint32_t>(value))) {}

  constexpr operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

 private:
  static constexpr std::uint16_t narrow(std::uint32_t word) {
    if ((word & 0x7fffffffU) > 0x7f800000U) return (word >> 16) | 0x40U;
    return (word + 0x7fffU + ((word >> 16) & 1U)) >> 16;
  }
};

}  // namespace keyrail

#include <gtest/gtest.h>

#include <cmath>
#include <keyrail/sdk/half.hpp>

namespace keyrail {
namespace {

/// Every finite value survives a round trip, and the floats around each midpoint fall on its sides.
template <class T>
void expect_rounding_to_nearest_even(std::uint16_t infinity) {
  for (std::uint16_t bits = 0; bits + 1 < infinity; ++bits) {
    const float low = std::bit_cast<T>(bits);
    const float high = std::bit_cast<T>(static_cast<std::uint16_t>(bits + 1));
    const float middle = low + (high - low) / 2;
    ASSERT_EQ(T(low).bits, bits);
    ASSERT_EQ(T(-low).bits, bits | 0x8000);
    ASSERT_EQ(T(std::nextafter(middle, low)).bits, bits);
    ASSERT_EQ(T(std::nextafter(middle, high)).bits, bits + 1);
    ASSERT_EQ(T(middle).bits, bits + bits % 2);
  }
  EXPECT_EQ(T(INFINITY).bits, infinity);
  EXPECT_TRUE(std::isnan(float{T(NAN)}));
}

TEST(Half, Float16RoundsToNearestEven) {
  expect_rounding_to_nearest_even<Float16>(0x7c00);
  EXPECT_EQ(float{std::bit_cast<Float16>(std::uint16_t{1})}, 0x1p-24F);
  EXPECT_EQ(float{Float16(65519.0F)}, 65504);
  EXPECT_EQ(float{Float16(65520.0F)}, INFINITY);
}

TEST(Half, BFloat16RoundsToNearestEven) { expect_rounding_to_nearest_even<BFloat16>(0x7f80); }

}  // namespace
}  // namespace keyrail

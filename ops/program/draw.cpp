#include "program/draw.hpp"

#include <numbers>

#include "program/functions.hpp"

namespace keyrail::program {
namespace {

constexpr int32_t word(std::uint32_t bits) { return static_cast<int32_t>(bits); }

/// The high half of the unsigned product of two int64.
Value wide_multiply_high(const Value& a, const Value& b) {
  constexpr int64_t kLow = 0xffffffff;
  const Value first = (a >> 32) * (b & kLow) + ((a & kLow) * (b & kLow) >> 32);
  const Value second = (a & kLow) * (b >> 32) + (first & kLow);
  return (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32);
}

}  // namespace

// The rounds are written out. Unlike a loop's variables the keys are then the same for all
// elements, and what feeds only unused words is dropped.
Draw::Draw(const Value& seed, const Value& counter, const Value& index) {
  constexpr int32_t kFirst = word(0xD2511F53);
  constexpr int32_t kSecond = word(0xCD9E8D57);
  const auto halves = [](const Value& wide) {
    return Values{cast(wide, int32), cast(wide >> 32, int32)};
  };
  words_ = halves(index);
  words_.append(halves(counter));
  Values key = halves(seed);
  for (int round = 0; round < 10; ++round) {
    const Values v = words_;
    words_ = {multiply_high(v[2], kSecond) ^ (v[1] ^ key[0]), v[2] * kSecond,
              multiply_high(v[0], kFirst) ^ (v[3] ^ key[1]), v[0] * kFirst};
    key = {key[0] + word(0x9E3779B9), key[1] + word(0xBB67AE85)};
  }
}

Value Draw::pair(int which) const {
  const Value high = cast(words_[2UL * which], int64);
  return (high << 32) | (cast(words_[2UL * which + 1], int64) & 0xffffffffLL);
}

Value Draw::below(const Value& count) const {
  // The whole part of a fraction of two words times the count. The second can only add a carry.
  if (count.type() == int64) {
    const Value low = pair(0) * count;
    const Value added = (pair(1) >> 32) * (count >> 32);  // leaves a bias below 2^-30
    const Value carry = ((low & added) | ((low | added) & ~(low + added))) >> 63;
    return where(count == 0, pair(0), wide_multiply_high(pair(0), count) + carry);
  }
  const Value low = words_[0] * count;
  const Value carry = (low & ~(low + multiply_high(words_[1], count))) >> 31;
  return multiply_high(words_[0], count) + carry;
}

Value Draw::uniform(DType dtype, int which) const {
  const int bits = significant_bits(dtype);
  const Value steps = bits > 32 ? pair(which) >> (64 - bits) : words_[2UL * which] >> (32 - bits);
  return cast(steps, dtype) * (1.0 / static_cast<double>(1LL << bits));
}

Value Draw::tail(DType dtype) const {
  const DType type = widened(dtype);
  const Value fraction = (cast(words_[1] >> 1, type) + 0.5) * 0x1p-31;
  return (cast(words_[0] >> 1, type) + fraction) * 0x1p-32;
}

Value Draw::exponential(DType dtype) const {
  return -where(coin(), log(tail(dtype)), log1p(-tail(dtype)));
}

Value Draw::normal(DType dtype) const {
  const Value radius = sqrt(-2 * log(1 - uniform(widened(dtype), 0)));
  return radius * cos(2 * std::numbers::pi * uniform(widened(dtype), 1));
}

}  // namespace keyrail::program

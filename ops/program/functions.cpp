#include "program/functions.hpp"

#include <keyrail/core/check.hpp>
#include <numbers>

#include "program/builder.hpp"

namespace keyrail::program {
namespace {

void require_divisor(const Value& b) {
  if (!b.is_floating()) require(b != 0, "integer division by zero");
}

/// Where truncating and flooring a / b disagree.
Value needs_step_down(const Value& remainder, const Value& b) {
  return (remainder != 0) & ((remainder < 0) ^ (b < 0));
}

constexpr int32_t word(std::uint32_t bits) { return static_cast<int32_t>(bits); }

int significant_bits(DType dtype) {
  if (dtype == bfloat16) return 8;
  if (dtype == float16) return 11;
  return dtype == float64 ? 53 : 24;
}

}  // namespace

Value truncated_remainder(const Value& a, const Value& b) {
  require_divisor(b);
  return fmod(a, b);
}

Value floored_remainder(const Value& a, const Value& b) {
  const Value remainder = truncated_remainder(a, b);
  return where(needs_step_down(remainder, b), remainder + b, remainder);
}

Value divide(const Value& a, const Value& b, std::string_view rounding) {
  check(rounding == "trunc" || rounding == "floor",
        "the rounding mode must be 'trunc' or 'floor', not '{}'", rounding);
  require_divisor(b);
  if (rounding == "trunc") return trunc(a / b);
  const Value remainder = fmod(a, b);
  // Taking the remainder off first keeps a quotient just under a whole number from rounding up.
  const Value quotient = round((a - remainder) / b) - cast(needs_step_down(remainder, b), a.type());
  return a.is_floating() ? where(b == 0, a / b, copysign(quotient, a / b)) : quotient;
}

Draw::Draw(const Value& seed, const Value& counter, const Value& index) {
  Values state;
  for (const Value& wide : {index, counter, seed}) {
    state.append({cast(wide, int32), cast(wide >> 32, int32)});
  }
  words_ = seed.builder()->repeat(10, state, [](const Values& v) {
    constexpr int32_t kFirst = word(0xD2511F53);
    constexpr int32_t kSecond = word(0xCD9E8D57);
    return Values{multiply_high(v[2], kSecond) ^ v[1] ^ v[4],
                  v[2] * kSecond,
                  multiply_high(v[0], kFirst) ^ v[3] ^ v[5],
                  v[0] * kFirst,
                  v[4] + word(0x9E3779B9),
                  v[5] + word(0xBB67AE85)};
  });
}

Value Draw::pair(int which) const {
  const Value high = cast(words_[2UL * which], int64);
  return (high << 32) | (cast(words_[2UL * which + 1], int64) & 0xffffffffLL);
}

Value Draw::uniform(DType dtype, int which) const {
  const int bits = significant_bits(dtype);
  const Value steps = bits > 32 ? pair(which) >> (64 - bits) : words_[2UL * which] >> (32 - bits);
  return cast(steps, dtype) * (1.0 / static_cast<double>(1LL << bits));
}

Value Draw::normal(DType dtype) const {
  const Value radius = sqrt(-2 * log(1 - uniform(widened(dtype), 0)));
  return radius * cos(2 * std::numbers::pi * uniform(widened(dtype), 1));
}

}  // namespace keyrail::program

#include "program/functions.hpp"

#include <cmath>
#include <keyrail/core/check.hpp>
#include <map>
#include <mutex>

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

/// Programs only borrow their messages, so those that name a size are kept for good, up to a bound.
const char* range_message(int64_t size) {
  constexpr std::size_t kMostMessages = 4096;
  static constinit std::mutex mutex;
  static auto& messages = *new std::map<int64_t, std::string>;
  const std::lock_guard lock(mutex);
  if (messages.size() == kMostMessages && !messages.contains(size))
    return "index {} is out of range";
  return messages.emplace(size, fmt::format("index {{}} is out of range for size {}", size))
      .first->second.c_str();
}

}  // namespace

int significant_bits(DType dtype) {
  if (dtype == bfloat16) return 8;
  if (dtype == float16) return 11;
  return dtype == float64 ? 53 : 24;
}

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

double largest_finite(DType dtype) {
  const int exponent = dtype == float16 ? 16 : dtype == float64 ? 1024 : 128;
  return std::ldexp(1 - std::ldexp(1.0, -significant_bits(dtype)), exponent);
}

Value checked_position(const Value& index, int64_t size) {
  check(size >= 0, "the size {} is negative", size);
  require((index >= -size) & (index < size), range_message(size), KR_INDEX_ERROR, index);
  return where(index < 0, index + size, index);
}

}  // namespace keyrail::program

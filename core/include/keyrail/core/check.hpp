// Throwing with a formatted message. This needs fmt, so <keyrail/keyrail.hpp> leaves it out.
#pragma once

#include <fmt/core.h>

#include <keyrail/core/device.hpp>
#include <keyrail/core/dims.hpp>
#include <keyrail/core/dtype.hpp>
#include <keyrail/core/error.hpp>
#include <keyrail/core/scalar.hpp>

namespace keyrail {

template <class E = ValueError, class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(fmt::format_string<Args...> format,
                                                 Args&&... args) {
  throw E(fmt::vformat(format, fmt::make_format_args(args...)));
}

/// Throws unless `condition` holds. The message is only formatted on failure.
template <class E = ValueError, class... Args>
void check(bool condition, fmt::format_string<Args...> format, Args&&... args) {
  if (!condition) [[unlikely]]
    fail<E>(format, static_cast<Args&&>(args)...);
}

/// Prints "keyrail: " and `message` as one line of standard error.
void warn(std::string_view message);

struct FormatWithToString {
  static constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  static auto format(const auto& value, fmt::format_context& context) {
    return fmt::format_to(context.out(), "{}", to_string(value));
  }
};

}  // namespace keyrail

template <>
struct fmt::formatter<keyrail::DType> : keyrail::FormatWithToString {};
template <>
struct fmt::formatter<keyrail::Device> : keyrail::FormatWithToString {};
template <>
struct fmt::formatter<keyrail::IntList> : keyrail::FormatWithToString {};
template <>
struct fmt::formatter<keyrail::Dims> : keyrail::FormatWithToString {};
template <>
struct fmt::formatter<keyrail::Scalar> : keyrail::FormatWithToString {};

#include <cstdio>
#include <keyrail/core/check.hpp>
#include <keyrail/core/error.hpp>
#include <utility>

namespace keyrail {

Error::Error(std::string cause) : message_(std::move(cause)) {}

void Error::blame(std::string_view name) {
  const std::string prefix = fmt::format("{}: ", name);
  message_.replace(0, cause_start_, prefix);
  cause_start_ = prefix.size();
}

void warn(std::string_view message) {
  std::fputs(fmt::format("keyrail: {}\n", message).c_str(), stderr);
}

}  // namespace keyrail

#include <fmt/core.h>

#include <keyrail/core/scalar.hpp>

namespace keyrail {

std::string to_string(Scalar scalar) {
  if (scalar.dtype() == float64) return fmt::format("{}", scalar.to<double>());
  if (scalar.dtype() == bool_) return fmt::format("{}", scalar.to<bool>());
  return std::to_string(scalar.to<std::int64_t>());
}

}  // namespace keyrail

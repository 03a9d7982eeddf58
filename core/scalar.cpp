#include <fmt/core.h>

#include <keyrail/core/check.hpp>
#include <keyrail/core/scalar.hpp>

namespace keyrail {

void Scalar::fail_not_real() const { fail<TypeError>("{} is no real number", *this); }

std::string to_string(Scalar scalar) {
  if (scalar.is_complex()) return fmt::format("{}{:+}j", scalar.real(), scalar.imag());
  if (scalar.dtype() == float64) return fmt::format("{}", scalar.to<double>());
  if (scalar.dtype() == bool_) return fmt::format("{}", scalar.to<bool>());
  return std::to_string(scalar.to<std::int64_t>());
}

}  // namespace keyrail

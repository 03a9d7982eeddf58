#include <bit>
#include <cmath>

#include "generated/definitions.hpp"
#include "program/functions.hpp"

namespace keyrail {
namespace {

void check_positive(double value, std::string_view name) {
  check(value > 0, "'{}' must be positive, not {}", name, value);
}

/// The number up to which `dtype` holds every integer.
int64_t last_counted(DType dtype) {
  return visit_dtype(dtype, [&]<class T>(T) -> int64_t {
    if constexpr (std::is_integral_v<T>) return std::numeric_limits<T>::max();
    return int64_t{1} << program::significant_bits(dtype);
  });
}

/// One less than the distance between the elements of `dtype` near `number`.
int64_t lost_bits(int64_t number, DType dtype) {
  if (!is_floating(dtype)) return 0;
  const int width = std::bit_width<std::uint64_t>(number < 0 ? ~number : number);
  return (int64_t{1} << std::max(width - program::significant_bits(dtype), 0)) - 1;
}

}  // namespace

void compose_exponential(const Tensor& self, double lambd, Generator* generator) {
  check_positive(lambd, "lambd");
  check_floating(self);
  const auto [seed, counter] = next_state(generator);
  _exponential_(self, seed, counter, 1 / lambd);
}

// The trial in which an exponential wait ends.
void compose_geometric(const Tensor& self, double p, Generator* generator) {
  check(p > 0 && p < 1, "'p' must lie strictly between 0 and 1, not {}", p);
  check<TypeError>(self.dtype() != bool_, "does not take bool");
  const Tensor waits = empty_like(self, self.dtype() == float64 ? float64 : float32);
  waits.exponential_(-std::log1p(-p), generator).ceil_().clamp_min_(1);
  if (self.is_floating_point()) {
    self.copy_(waits);
  } else {
    self.copy_(waits.clamp_max_(0x1p62).to(int64).clamp_max_(last_counted(self.dtype())));
  }
}

void compose_cauchy(const Tensor& self, double median, double sigma, Generator* generator) {
  check_positive(sigma, "sigma");
  check_floating(self);
  const auto [seed, counter] = next_state(generator);
  _cauchy_(self, seed, counter, median, sigma);
}

void compose_log_normal(const Tensor& self, double mean, double std, Generator* generator) {
  check_positive(std, "std");
  check_floating(self);
  const auto [seed, counter] = next_state(generator);
  _log_normal_(self, seed, counter, mean, std);
}

Tensor compose_normal_draws(const Tensor& mean, const Tensor& std, Generator* generator) {
  const auto [seed, counter] = next_state(generator);
  return _normal_draws(mean, std, seed, counter);
}

Tensor compose_poisson(const Tensor& self, Generator* generator) {
  const auto [seed, counter] = next_state(generator);
  return _poisson(self, seed, counter);
}

Tensor compose_standard_gamma(const Tensor& self, Generator* generator) {
  const auto [seed, counter] = next_state(generator);
  return _gamma_draws(self, seed, counter);
}

void compose_random_integers(const Tensor& self, int64_t from, std::optional<int64_t> to,
                             Generator* generator) {
  const DType dtype = self.dtype();
  check(!to || from < *to, "[{}, {}) is empty", from, to.value_or(0));
  const int64_t given_last = to ? *to - 1 : last_counted(dtype);
  for (const int64_t bound : {from, given_last}) {
    convert_scalar(bound, dtype, true);
    check(dtype > uint8 || (bound >= 0 && bound <= last_counted(dtype)), "{} does not fit in {}",
          bound, dtype);
  }
  // With ends that the dtype holds, no draw is rounded out of the range.
  const int64_t last = given_last & ~lost_bits(given_last, dtype);
  const int64_t step_up = from > last ? 0 : (~from + std::uint64_t{1}) & lost_bits(from, dtype);
  check(from <= last && from + step_up <= last, "{} holds no integer from {} to {}", dtype, from,
        given_last);
  const int64_t first = from + step_up;
  const std::uint64_t span = static_cast<std::uint64_t>(last) - first;
  const auto [seed, counter] = next_state(generator);
  _integers_(self, seed, counter, first, span + 1, span < INT32_MAX);
}

}  // namespace keyrail

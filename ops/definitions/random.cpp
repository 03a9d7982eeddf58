#include <cmath>

#include "generated/definitions.hpp"

namespace keyrail {
namespace {

void check_probability(double p) { check(p >= 0 && p <= 1, "{} is no probability", p); }

}  // namespace

void compose_uniform(const Tensor& self, double from, double to, Generator* generator) {
  check(from <= to && std::isfinite(to - from), "[{}, {}) is no finite range", from, to);
  if (self.is_complex()) return compose_uniform(self.view_as_real(), from, to, generator);
  const auto [seed, counter] = next_state(generator);
  _uniform_(self, seed, counter, from, to);
}

void compose_normal(const Tensor& self, double mean, double std, Generator* generator) {
  check(std >= 0, "the standard deviation {} is negative", std);
  if (self.is_complex())
    return compose_normal(self.view_as_real(), mean, std * std::sqrt(0.5), generator);
  const auto [seed, counter] = next_state(generator);
  _normal_(self, seed, counter, mean, std);
}

void compose_bernoulli(const Tensor& self, double p, Generator* generator) {
  check_probability(p);
  const auto [seed, counter] = next_state(generator);
  _bernoulli_(self, seed, counter, std::llround(p * 0x1p24));
}

Tensor compose_randperm(int64_t n, std::optional<DType> dtype, std::optional<Device> device,
                        Generator* generator) {
  if (n > 0) convert_scalar(n - 1, dtype.value_or(int64), true);
  const auto [seed, counter] = next_state(generator);
  return _shuffle(_partners_(empty(n, int64, device), seed, counter, n <= INT32_MAX))
      .to(dtype.value_or(int64));
}

// Position i ends with what its partner held just before. That came from the nearest later position
// with the same partner, which in turn had it from the nearest later one to name it, and so on.
Tensor compose_shuffle(const Tensor& partners) {
  const int64_t n = partners.numel();
  const Tensor positions = arange(n, int64, partners.device());
  const Pair sorted = partners.sort();
  const Tensor& named = std::get<0>(sorted);
  const Tensor& namers = std::get<1>(sorted);
  const auto namer_at = [&](const Tensor& rank, const Tensor& wanted) {
    const Tensor inside = rank.clamp_max(n - 1);
    return where((rank < n) & (named.gather(0, inside) == wanted), namers.gather(0, inside), -1);
  };
  const Tensor ranks = empty_like(positions).scatter_(0, namers, positions);
  const Tensor giver = namer_at(ranks + 1, partners);
  // Of the positions that name one, only the first can be that one itself.
  Tensor origin = namer_at(searchsorted(named, positions) + (partners == positions), positions);
  origin = where(origin < 0, positions, origin);
  for (int64_t reach = 1; reach < n; reach *= 2) origin = origin.gather(0, origin);
  return where(giver < 0, partners, origin.gather(0, giver.clamp_min(0)));
}

Tensor compose_trials(const Tensor& self, Generator* generator) {
  const auto [seed, counter] = next_state(generator);
  return _trials(self, seed, counter);
}

Tensor compose_multinomial(const Tensor& self, int64_t num_samples, bool replacement,
                           Generator* generator) {
  check_floating(self);
  check(self.dim() == 1 || self.dim() == 2, "takes a vector or a matrix, not the shape {}",
        self.sizes());
  check(num_samples > 0 && self.size(-1) >= (replacement ? 1 : num_samples),
        "cannot draw {} of {} categories", num_samples, self.size(-1));
  const Tensor given = widen(self.detach());
  const Tensor weights = _relative_weights(given, given.amax(-1, true));
  if (!replacement) {
    const auto [seed, counter] = next_state(generator);
    return _top_positions(_race(weights, seed, counter), num_samples, -1, true);
  }
  const Tensor totals = weights.cumsum(-1);
  const Tensor points =
      rand(join(self.sizes().drop_last(1), num_samples), weights.dtype(), self.device(), generator);
  return searchsorted(totals, points.mul_(totals.narrow(-1, -1, 1)), false, true);
}

Pair compose_native_dropout(const Tensor& input, double p, std::optional<bool> train) {
  check_probability(p);
  if (!train.value_or(true)) return {input.clone(), ones_like(input, bool_)};
  const Tensor mask = empty_like(input, bool_).bernoulli_(1 - p);
  return {_masked_scale(input, mask, p < 1 ? 1 / (1 - p) : 0), mask};
}

Tensor compose_dropout(const Tensor& input, double p, bool train) {
  check_probability(p);
  return train && p > 0 ? std::get<0>(compose_native_dropout(input, p, true)) : input;
}

}  // namespace keyrail

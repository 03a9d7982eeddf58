#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <keyrail/sdk/kernel.hpp>
#include <limits>
#include <numeric>
#include <random>
#include <sstream>

#include "cpu/harness.hpp"

namespace keyrail::test {
namespace {

constexpr unsigned char kGuard = 0x5a;
constexpr std::int64_t kGuardElements = 20;

std::uint64_t random_bits() {
  static std::mt19937_64 engine(std::mt19937_64::default_seed + GTEST_FLAG_GET(random_seed));
  return engine();
}

bool is_close(double value, double expected, kr_dtype dtype, double ulps, double absolute) {
  if (std::isnan(expected) || std::isnan(value)) return std::isnan(expected) && std::isnan(value);
  if (value == expected) return true;
  if (std::isinf(expected)) return false;
  const double unit = dtype == KR_FLOAT64
                          ? std::max(std::ldexp(0x1p-52, std::ilogb(expected)), 0x1p-1074)
                          : std::max(std::ldexp(0x1p-23, std::ilogb(expected)), 0x1p-149);
  return std::abs(value - expected) <= std::max(ulps * unit, absolute);
}

}  // namespace

std::int64_t random_integer(std::int64_t low, std::int64_t high) {
  const std::uint64_t count = static_cast<std::uint64_t>(high) - low + 1;
  return static_cast<std::int64_t>(low + (count == 0 ? random_bits() : random_bits() % count));
}

double random_real(double low, double high) {
  return low + (high - low) * static_cast<double>(random_bits() >> 11U) * 0x1p-53;
}

void for_each_position(const Sizes& sizes, const std::function<void(const Sizes&)>& visit) {
  Sizes position(sizes.size());
  for (std::int64_t left = sdk::product(sizes); left > 0; --left) {
    visit(position);
    for (std::size_t d = sizes.size(); d-- > 0 && ++position[d] == sizes[d];) position[d] = 0;
  }
}

Sizes dense_strides(const Sizes& sizes) {
  Sizes strides(sizes.size());
  std::exclusive_scan(sizes.rbegin(), sizes.rend(), strides.rbegin(), std::int64_t{1},
                      std::multiplies{});
  return strides;
}

Sizes random_strides(const Sizes& sizes) {
  std::vector<std::size_t> order(sizes.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (random_integer(0, 2) == 0) {
    for (std::size_t i = 1; i < order.size(); ++i) {
      std::swap(order[i], order[random_integer(0, static_cast<std::int64_t>(i))]);
    }
  }
  Sizes strides(sizes.size());
  std::int64_t stride = pick({1, 1, 1, 1, 1, 2});
  for (const std::size_t d : order) {
    strides[d] = stride;
    stride = stride * sizes[d] + pick({0, 0, 0, 3});
  }
  return strides;
}

Sizes broadcast_some(Sizes strides) {
  for (std::int64_t& stride : strides) stride *= pick({0, 1, 1, 1});
  return strides;
}

Array::Array(kr_dtype dtype, kr_role role, Sizes sizes, Sizes strides)
    : dtype_(dtype),
      role_(role),
      sizes_(std::move(sizes)),
      strides_(std::move(strides)),
      lead_(random_integer(1, kGuardElements)) {
  std::int64_t span = 1;
  for (std::size_t d = 0; d < sizes_.size(); ++d) span += (sizes_[d] - 1) * strides_[d];
  if (role == KR_ROLE_INDEX) return;
  bytes_.assign((lead_ + span + kGuardElements) * sdk::size_of(dtype), kGuard);
}

kr_buffer Array::buffer() { return {bytes_.data(), lead_ * sdk::size_of(dtype_)}; }

std::int64_t Array::offset_of(const Sizes& position) const {
  return std::inner_product(position.begin(), position.end(), strides_.begin(), std::int64_t{0});
}

kr_scalar Array::get(std::int64_t offset) const {
  if (role_ == KR_ROLE_INDEX) return {.integer = offset};
  return sdk::visit_dtype(dtype_, [&]<class T>() -> kr_scalar {
    T element;
    std::memcpy(&element, &bytes_.at((lead_ + offset) * sizeof(T)), sizeof(T));
    if constexpr (std::is_floating_point_v<sdk::Widened<T>>) {
      return {.real = static_cast<sdk::Widened<T>>(element)};
    } else {
      return {.integer = static_cast<sdk::Widened<T>>(element)};
    }
  });
}

void Array::set(std::int64_t offset, kr_scalar value) {
  sdk::visit_dtype(dtype_, [&]<class T>() {
    const auto element = static_cast<T>(sdk::scalar_as<sdk::Widened<T>>(value));
    std::memcpy(&bytes_.at((lead_ + offset) * sizeof(T)), &element, sizeof(T));
  });
}

Array& Array::fill(std::int64_t low, std::int64_t high) {
  Sizes distinct = sizes_;
  for (std::size_t d = 0; d < sizes_.size(); ++d) distinct[d] = strides_[d] == 0 ? 1 : sizes_[d];
  for_each_position(distinct, [&](const Sizes& position) {
    kr_scalar value{.integer = random_integer(low, high)};
    if (sdk::is_floating(dtype_)) value.real = static_cast<double>(value.integer);
    set(offset_of(position), value);
  });
  return *this;
}

Array& Array::fill_reals(double low, double high) {
  for_each_position(sizes_, [&](const Sizes& position) {
    set(offset_of(position), {.real = random_real(low, high)});
  });
  return *this;
}

std::string Array::difference(const Array& expected, double ulps, double absolute) const {
  if (bytes_ == expected.bytes_) return {};
  const std::int64_t size = sdk::size_of(dtype_);
  for (std::int64_t i = 0; i * size < std::ssize(bytes_); ++i) {
    if (std::memcmp(&bytes_[i * size], &expected.bytes_[i * size], size) == 0) continue;
    const kr_scalar got = get(i - lead_);
    const kr_scalar wanted = expected.get(i - lead_);
    std::ostringstream text;
    text.precision(std::numeric_limits<double>::max_digits10);
    if (!sdk::is_floating(dtype_)) {
      text << "offset " << i - lead_ << " is " << got.integer << ", not " << wanted.integer;
    } else if (!is_close(got.real, wanted.real, dtype_, ulps, absolute)) {
      text << "offset " << i - lead_ << " is " << got.real << ", not " << wanted.real;
    } else {
      continue;
    }
    return text.str();
  }
  return {};
}

}  // namespace keyrail::test

// Softmax, layer normalization and batch normalization against their formulas in double precision.
#include <gtest/gtest.h>

#include <cmath>
#include <functional>

#include "cpu/native.hpp"

namespace keyrail::test {
namespace {

constexpr double kEpsilon = 1e-5;

double sum_of(std::int64_t count, const std::function<double(std::int64_t)>& term) {
  double sum = 0;
  for (std::int64_t i = 0; i < count; ++i) sum += term(i);
  return sum;
}

TEST(CpuSoftmax, ForwardAndBackward) {
  for (const Sizes& sizes : {Sizes{3, 2}, Sizes{5, 10}, Sizes{2, 1100}, Sizes{200, 67}}) {
    Array x(KR_FLOAT32, KR_ROLE_INPUT, sizes);
    x.fill_reals(995, 1000).set(1, {.real = -INFINITY});
    const Array g = random_tensor(sizes);
    Array y = Array(KR_FLOAT32, KR_ROLE_OUTPUT, sizes).fill(0, 0);
    Array log_y = y;
    Array dx = zeros(sizes);
    Array log_dx = zeros(sizes);
    for (std::int64_t i = 0; i < sizes[0]; ++i) {
      const auto power = [&](std::int64_t j) { return std::exp(at(x, {i, j}) - 1000); };
      const double total = sum_of(sizes[1], power);
      const double dot = sum_of(sizes[1], [&](auto j) { return at(g, {i, j}) * power(j) / total; });
      const double sum = sum_of(sizes[1], [&](auto j) { return at(g, {i, j}); });
      for (std::int64_t j = 0; j < sizes[1]; ++j) {
        const double share = power(j) / total;
        add(y, {i, j}, share);
        add(log_y, {i, j}, std::log(share));
        add(dx, {i, j}, share * (at(g, {i, j}) - dot));
        add(log_dx, {i, j}, at(g, {i, j}) - share * sum);
      }
    }
    expect_native("_softmax", {x, -1, 0}, {y}, 2e-7);
    expect_native("_log_softmax", {x, 1, 0}, {log_y}, 2e-6);
    expect_native("_softmax_backward_data", {g, y, 1, KR_FLOAT32}, {dx}, 2e-7);
    expect_native("_log_softmax_backward_data", {g, log_y, -1, KR_FLOAT32}, {log_dx}, 2e-6);
  }
}

/// Normalizes a matrix along dimension `dim`, with a weight and a bias for each column.
struct Normalized {
  Array g, weight, bias, y, mean, variance, rstd, dx, dweight, dbias;

  Normalized(const Array& x, int dim, const Sizes& statistics)
      : g(random_tensor(x.sizes())),
        weight(random_tensor({x.sizes()[1]})),
        bias(random_tensor(weight.sizes())),
        y(zeros(x.sizes())),
        mean(zeros(statistics)),
        variance(zeros(statistics)),
        rstd(zeros(statistics)),
        dx(zeros(x.sizes())),
        dweight(zeros(weight.sizes())),
        dbias(zeros(weight.sizes())) {
    const std::int64_t count = x.sizes()[dim];
    const auto average = [&](auto term) {
      return sum_of(count, term) / static_cast<double>(count);
    };
    for (std::int64_t line = 0; line < x.sizes()[1 - dim]; ++line) {
      const auto p = [&](std::int64_t i) { return dim == 0 ? Sizes{i, line} : Sizes{line, i}; };
      const double center = average([&](auto i) { return at(x, p(i)); });
      const double spread = average([&](auto i) { return std::pow(at(x, p(i)) - center, 2); });
      const double scale = 1 / std::sqrt(spread + kEpsilon);
      const auto unit = [&](std::int64_t i) { return (at(x, p(i)) - center) * scale; };
      const auto weighted = [&](std::int64_t i) { return at(g, p(i)) * at(weight, {p(i)[1]}); };
      const double level = average(weighted);
      const double slope = average([&](auto i) { return weighted(i) * unit(i); });
      add(mean, {line}, center);
      add(variance, {line}, spread);
      add(rstd, {line}, scale);
      for (std::int64_t i = 0; i < count; ++i) {
        const Sizes column{p(i)[1]};
        add(y, p(i), unit(i) * at(weight, column) + at(bias, column));
        add(dx, p(i), (weighted(i) - level - unit(i) * slope) * scale);
        add(dweight, column, at(g, p(i)) * unit(i));
        add(dbias, column, at(g, p(i)));
      }
    }
  }
};

TEST(CpuLayerNorm, ForwardAndBackward) {
  for (const Sizes& sizes : {Sizes{3, 7}, Sizes{2, 1100}, Sizes{141, 130}}) {
    const Array x = random_tensor(sizes);
    const Normalized n(x, 1, {sizes[0], 1});
    expect_native("_layer_norm_forward", {x, n.weight, n.bias, kEpsilon}, {n.y, n.mean, n.rstd},
                  2e-6);
    expect_native("_layer_norm_backward", {n.g, x, n.weight, n.mean, n.rstd, kEpsilon},
                  {n.dx, n.dweight, n.dbias}, 2e-5);
  }
}

TEST(CpuBatchNorm, ForwardAndBackward) {
  for (const Sizes& sizes : {Sizes{9, 1}, Sizes{40, 3}, Sizes{500, 75}}) {
    const Array x = Array(KR_FLOAT32, KR_ROLE_INPUT, sizes).fill_reals(-1, 1);
    const Normalized n(x, 0, {sizes[1]});
    expect_native("_batch_norm_forward", {x, n.weight, n.bias, kEpsilon}, {n.y, n.mean, n.variance},
                  1e-6);
    expect_native("_batch_norm_backward", {n.g, x, n.weight, n.mean, n.variance, kEpsilon},
                  {n.dx, n.dweight, n.dbias}, 1e-4);
  }
}

TEST(CpuBatchNorm, ALargeMeanDoesNotSwampTheVariance) {
  const Array x = Array(KR_FLOAT32, KR_ROLE_INPUT, {300, 5}).fill_reals(99999, 100001);
  const Normalized n(x, 0, {5});
  expect_native("_batch_norm_forward", {x, n.weight, n.bias, kEpsilon}, {n.y, n.mean, n.variance},
                1e-6);
}

}  // namespace
}  // namespace keyrail::test

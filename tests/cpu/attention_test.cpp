// Attention against its formulas in double precision.
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "cpu/native.hpp"

namespace keyrail::test {
namespace {

struct Shape {
  std::int64_t batches, heads, queries, keys, width, value_width;
  bool causal, masked;
};

void expect_attention(Shape shape) {
  constexpr double kScale = 0.375;
  const auto sizes = [&](std::int64_t rows, std::int64_t columns) {
    return Sizes{shape.batches, shape.heads, rows, columns};
  };
  const Array q = random_tensor(sizes(shape.queries, shape.width));
  const Array k = random_tensor(sizes(shape.keys, shape.width));
  const Array v = random_tensor(sizes(shape.keys, shape.value_width));
  const Array g = random_tensor(sizes(shape.queries, shape.value_width));
  Array mask = random_tensor(sizes(shape.queries, shape.keys));
  for_each_position(mask.sizes(), [&](const Sizes& p) {
    // One query sees nothing at all, and one nothing in the first block of keys.
    if (p[2] == 1 || (p[2] == 2 && p[3] < 130) || random_integer(0, 5) == 0)
      add(mask, p, -INFINITY);
  });
  Array out = zeros(g.sizes());
  Array logsumexp = zeros({shape.batches, shape.heads, shape.queries});
  std::vector gradients{zeros(q.sizes()), zeros(k.sizes()), zeros(v.sizes())};

  for_each_position(logsumexp.sizes(), [&](const Sizes& query) {
    const std::int64_t i = query[2];
    const auto p = [&](std::int64_t row, std::int64_t e) {
      return Sizes{query[0], query[1], row, e};
    };
    const auto dot = [&](const Array& a, const Array& b, std::int64_t j) {
      double sum = 0;
      for (std::int64_t e = 0; e < a.sizes()[3]; ++e) sum += at(a, p(i, e)) * at(b, p(j, e));
      return sum;
    };
    std::vector<double> weights(shape.causal ? std::min(i + 1, shape.keys) : shape.keys);
    for (std::int64_t j = 0; j < std::ssize(weights); ++j) {
      weights[j] = std::exp(dot(q, k, j) * kScale + (shape.masked ? at(mask, p(i, j)) : 0));
    }
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    if (total == 0) return;
    add(logsumexp, query, std::log(total));
    double expected = 0;
    for (std::int64_t j = 0; j < std::ssize(weights); ++j)
      expected += weights[j] / total * dot(g, v, j);
    for (std::int64_t j = 0; j < std::ssize(weights); ++j) {
      const double share = weights[j] / total;
      const double slope = share * (dot(g, v, j) - expected) * kScale;
      for (std::int64_t e = 0; e < shape.value_width; ++e) {
        add(out, p(i, e), share * at(v, p(j, e)));
        add(gradients[2], p(j, e), share * at(g, p(i, e)));
      }
      for (std::int64_t e = 0; e < shape.width; ++e) {
        add(gradients[0], p(i, e), slope * at(k, p(j, e)));
        add(gradients[1], p(j, e), slope * at(q, p(i, e)));
      }
    }
  });

  const Argument given_mask = shape.masked ? Argument(mask) : Argument();
  const std::int64_t causal = shape.causal ? 1 : 0;
  expect_native("_attention_forward", {q, k, v, given_mask, causal, kScale}, {out, logsumexp},
                2e-6);
  expect_native("_attention_backward", {g, q, k, v, given_mask, out, logsumexp, causal, kScale},
                gradients, 4e-6);
}

TEST(CpuAttention, Plain) {
  expect_attention({1, 1, 1, 1, 1, 1, false, false});
  expect_attention({2, 3, 5, 7, 70, 18, false, false});
}

TEST(CpuAttention, Causal) {
  expect_attention({1, 2, 150, 150, 3, 2, true, false});
  expect_attention({2, 1, 40, 9, 4, 4, true, false});
  expect_attention({1, 1, 17, 50, 4, 4, true, true});
}

TEST(CpuAttention, MaskedOverSeveralBlocksOfKeys) {
  expect_attention({1, 2, 35, 270, 3, 5, false, true});
}

}  // namespace
}  // namespace keyrail::test

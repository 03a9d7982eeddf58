#pragma once

#include <gtest/gtest.h>

#include <keyrail/ops/ops.hpp>

namespace keyrail::test {

inline testing::AssertionResult holds(const Tensor& actual, const Literal& values) {
  const DType dtype = actual.defined() && actual.is_complex() ? complex128 : float64;
  const Tensor expected = tensor(values, dtype, "cpu");
  if (actual.defined() && actual.sizes() == expected.sizes() &&
      allclose(actual.detach().to("cpu", dtype), expected, 1e-5, 1e-6, true)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << actual << "\nis not\n" << expected;
}

}  // namespace keyrail::test

/// Expects a tensor to have the shape and, to float32's precision, the values of a literal.
#define EXPECT_TENSOR(actual, ...) EXPECT_TRUE(::keyrail::test::holds(actual, __VA_ARGS__))

// Tensor and all that can be done with one.
#pragma once

#include <iosfwd>
#include <keyrail/ops/arithmetic.hpp>
#include <keyrail/ops/functions.hpp>
#include <keyrail/ops/host_data.hpp>
#include <keyrail/ops/indexing.hpp>
#include <keyrail/ops/tensor.hpp>
#include <string>

namespace keyrail {

/// As "tensor([[1., 2.], ...], dtype=float64)". Past 1000 elements it shows only the edges.
std::string to_string(const Tensor& tensor);
std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);
std::ostream& operator<<(std::ostream& stream, IntList values);
std::ostream& operator<<(std::ostream& stream, DType dtype);
std::ostream& operator<<(std::ostream& stream, Device device);
std::ostream& operator<<(std::ostream& stream, Scalar scalar);

/// The same shape and the same elements.
bool equal(const Tensor& a, const Tensor& b);

/// Whether |a - b| <= atol + rtol * |b| everywhere.
bool allclose(const Tensor& a, const Tensor& b, double rtol = 1e-5, double atol = 1e-8,
              bool equal_nan = false);

}  // namespace keyrail

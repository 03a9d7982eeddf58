#pragma once

#include "checks/case.hpp"

namespace keyrail::conform {

/// Sums of many terms may round more than one formula does.
inline double slack_for(const Row& row, DType dtype) {
  return row.is_elementwise ? 1 : widened(dtype) == dtype ? 8 : 3;
}

inline std::vector<Array> fetch_all(TensorList tensors) {
  std::vector<Array> arrays;
  for (const Tensor& tensor : tensors) arrays.push_back(fetch(tensor));
  return arrays;
}

/// Each element must match that of `expected` or, if given, of `precise`: the same result computed
/// in float64. Either will do, because rounding may fall either way at a jump such as floor's.
/// `slack` scales the tolerance. Returns what differs, or "".
std::string difference(const Array& actual, const Array& expected, const Array* precise = nullptr,
                       double slack = 1);

/// Fails with `what` unless `actual` has these elements, in row-major order.
void expect_values(const Tensor& actual, const std::vector<Number>& expected,
                   std::string_view what);

/// Fails unless `body`, and then waiting for the device, throws an error that holds each of
/// `words`.
void expect_error(Device device, Span<std::string_view> words, const std::function<void()>& body);

using Computation = std::function<std::vector<Array>(const Sample&, Device)>;

/// Runs `compute` on the device and the oracle, and fails if their results or errors disagree.
/// Returns false if both refuse the sample.
bool compare_with_oracle(const Context& context, const Sample& sample, DType dtype,
                         std::string_view what, double slack, const Computation& compute);

}  // namespace keyrail::conform

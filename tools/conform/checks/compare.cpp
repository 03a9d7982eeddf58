#include "checks/compare.hpp"

#include <cmath>

namespace keyrail::conform {
namespace {

Number tolerance_of(DType dtype) {
  switch (real_dtype(dtype)) {
    case float64: return 1e-12;
    case float32: return 4e-6;
    case float16: return 1e-3;
    case bfloat16: return 8e-3;
    default: return 0;
  }
}

/// Errors are relative, but a result near 0 may be what is left of terms of the usual size.
Number usual_size(const Array& array) {
  Number logarithms = 0;
  int count = 0;
  for (const Number value : array.values) {
    if (!std::isnormal(value)) continue;
    logarithms += std::log(std::abs(static_cast<double>(value)));
    ++count;
  }
  return count > 0 ? std::max<Number>(1, std::exp(logarithms / count)) : 1;
}

bool is_close(Number actual, Number expected, Number tolerance, Number floor) {
  if (actual == expected || (std::isnan(actual) && std::isnan(expected))) return true;
  return std::isfinite(expected) &&
         std::abs(actual - expected) <= tolerance * (std::abs(expected) + floor);
}

}  // namespace

std::string difference(const Array& actual, const Array& expected, const Array* precise,
                       double slack) {
  if (actual.dtype != expected.dtype || IntList(actual.sizes) != expected.sizes) {
    return fmt::format("is {}{}, not {}{}", actual.dtype, actual.sizes, expected.dtype,
                       expected.sizes);
  }
  if (actual.values == expected.values) return {};
  const Number tolerance = slack * tolerance_of(expected.dtype);
  const Number usual = usual_size(expected);
  for (std::size_t i = 0; i < actual.values.size(); ++i) {
    const Number value = actual.values[i];
    // A complex number is as accurate as its larger part.
    const Number floor =
        usual + (is_complex(expected.dtype) ? std::abs(expected.values[i ^ 1]) : 0);
    if (is_close(value, expected.values[i], tolerance, floor)) continue;
    if (precise != nullptr && is_close(value, precise->values[i], tolerance, floor)) continue;
    const int digits = expected.dtype == float64 || tolerance == 0 ? 19 : 9;
    return fmt::format("has {0:.{3}g} as element {1}, not {2:.{3}g}", value, i, expected.values[i],
                       digits);
  }
  return {};
}

void expect_values(const Tensor& actual, const std::vector<Number>& expected,
                   std::string_view what) {
  expect(actual.numel() == std::ssize(expected), "{} has the shape {}", what, actual.sizes());
  const std::string wrong = difference(fetch(actual), {actual.dtype(), actual.sizes(), expected});
  expect(wrong.empty(), "{} {}", what, wrong);
}

void expect_error(Device device, Span<std::string_view> words, const std::function<void()>& body) {
  try {
    body();
    device.synchronize();
  } catch (const Error& error) {
    for (const std::string_view word : words) {
      expect(std::string_view(error.what()).contains(word), "the error \"{}\" does not say \"{}\"",
             error.what(), word);
    }
    return;
  }
  fail<Failure>("there was no error that says \"{}\"", words.back());
}

bool compare_with_oracle(const Context& context, const Sample& sample, DType dtype,
                         std::string_view what, double slack, const Computation& compute) try {
  std::vector<Array> expected;
  try {
    expected = compute(sample, context.oracle);
  } catch (const Error& error) {
    // Which of several bad elements is met first is the backend's affair, so only the start counts.
    const std::string_view start =
        error.cause().substr(0, error.cause().find_first_of("-0123456789"));
    expect_error(context.device, {start}, [&] { compute(sample, context.device); });
    return false;
  }
  // This run is contiguous, so where the precision is the same it also checks the host's strides.
  const std::vector<Array> precise = compute(sample.widened(dtype), context.oracle);
  const bool is_narrow = is_inexact(dtype) && real_dtype(dtype) != float64;
  const std::vector<Array> actual = compute(sample, context.device);
  expect_guards_intact(context);
  expect(actual.size() == expected.size(), "there are {} results, not {}", actual.size(),
         expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const std::string wrong =
        difference(actual[i], is_narrow ? expected[i] : precise[i], &precise[i], slack);
    expect(wrong.empty(), "{} {} {}", what, i, wrong);
  }
  return true;
} catch (const std::exception& error) {
  fail<Failure>("{}{}", error.what(), to_string(sample));
}

}  // namespace keyrail::conform

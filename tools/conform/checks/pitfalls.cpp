// Faults that tensor libraries have shipped, each with the input that shows it and its right
// result.
#include <algorithm>
#include <cmath>
#include <keyrail/ops/ops.hpp>

#include "checks/compare.hpp"

namespace keyrail::conform {
namespace {

Tensor vector_of(const Context& context, DType dtype, const std::vector<Number>& values) {
  require_dtype(context, dtype);
  return place({dtype, std::ssize(values), values}, context.device);
}

Tensor ones_of(const Context& context, DType dtype, IntList sizes) {
  require_dtype(context, dtype);
  return ones(sizes, dtype, context.device);
}

void expect_element(const Tensor& element, Number expected, std::string_view what) {
  const Scalar value = element.item();
  const Number actual =
      element.is_floating_point() ? value.to<double>() : Number(value.to<int64_t>());
  expect(actual == expected, "{} is {}, not {}", what, actual, expected);
}

void strided_output(Context& context) {
  const Tensor x = vector_of(context, float32, {1, 2, 3, 4, 5, 6}).view({3, 2}).t();
  expect_values(x.addcdiv_(x * x, x.clone(), 2), {3, 9, 15, 6, 12, 18}, "addcdiv_ on a transpose");
}

void zero_stride(Context& context) {
  const Tensor product = ones_of(context, float32, {1, 32, 32})
                             .expand({32, 32, 32})
                             .bmm(ones_of(context, float32, {32, 32, 32}));
  expect_values(product, std::vector<Number>(32768, 32), "bmm of an expanded batch");
}

void ambiguous_layout(Context& context) {
  const Tensor image =
      place(Array::random(float32, {1, 1, 100, 100}, -1, 1, context.random), context.device);
  const Array filters = Array::random(float32, {64, 1, 3, 3}, -1, 1, context.random);
  expect_values(conv2d(image, place(filters, context.device, Layout::kChannelsLast)),
                fetch(conv2d(image, place(filters, context.device))).values,
                "conv2d with a channels-last weight");
}

void narrow_elements(Context& context) {
  const Tensor x = vector_of(context, int8, std::vector<Number>(8, 0));
  x.slice(0, 1, 2).fill_(-1);
  expect_values(x, {0, -1, 0, 0, 0, 0, 0, 0}, "a vector with one element written");
  x.slice(0, 0, 1).fill_(0);
  expect_values(x, {0, -1, 0, 0, 0, 0, 0, 0}, "a vector with the element before that written");
}

void overflow_in_formulas(Context& context) {
  expect_values(vector_of(context, float32, {100, -100}).tanh(), {1, -1}, "tanh");
  expect_values(vector_of(context, float32, {-13.24}).gelu("tanh"), {0}, "gelu");
  expect_values(vector_of(context, float32, {1000, 0}).softmax(0), {1, 0}, "softmax");
}

void coarse_builtins(Context& context) {
  expect_values(vector_of(context, float32, {-1}).pow(vector_of(context, float32, {1})), {-1},
                "pow(-1, 1)");
  expect_values(vector_of(context, float32, {1e6}).sin(), {-0.3499935}, "sin(1e6)");
}

void dropped_nan(Context& context) {
  const Tensor nans = vector_of(context, float32, std::vector<Number>(9, NAN));
  expect_values(nans.view({1, 1, 3, 3}).max_pool2d(3), {NAN}, "max_pool2d");
  expect_values(nans[0].relu(), {NAN}, "relu");
  expect_values(vector_of(context, float32, {1, NAN}).amax(), {NAN}, "amax");
}

void wide_integers(Context& context) {
  expect_values(vector_of(context, int64, {-(0x1p33L + 7)}).abs(), {8589934599}, "abs");
  expect_values(vector_of(context, int64, {-0x1p63L}).remainder(-1), {0},
                "remainder(INT64_MIN, -1)");
}

void narrowed_scalar(Context& context) {
  expect_element(vector_of(context, float16, {3388}) / 524288, float{Float16(0.006462F)},
                 "3388 / 524288");
}

void narrow_half_accumulator(Context& context) {
  expect_element(ones_of(context, float16, 4096).sum(), 4096, "a sum of 4096 ones");
  const Tensor row = ones_of(context, float16, {1, 4096});
  expect_element(row.mm(row.t()), 4096, "a product of 4096 ones");
}

void drifting_sum(Context& context) {
  const Tensor tenths = ones_of(context, float32, {1 << 19, 2}) * 0.1;
  const Number total = Number{0.1F} * (1 << 19);
  expect_values(tenths.sum(), {2 * total}, "a sum of 2^20 tenths");
  expect_values(tenths.sum(0), {total, total}, "a column sum of 2^19 tenths");
}

void narrow_accumulator(Context& context) {
  expect_element(ones_of(context, float32, 1 << 25).sum(), 1 << 25, "a sum of 2^25 ones");
}

void cancellation(Context& context) {
  expect_values(vector_of(context, float32, {10000, 10001, 10002}).var(), {1}, "var");
}

void long_scan(Context& context) {
  expect_element(ones_of(context, float32, 200000).cumsum(0)[-1], 200000,
                 "the end of a cumsum of ones");
}

void many_workgroups(Context& context) {
  require_dtype(context, uint8);
  const std::vector<std::uint8_t> bytes =
      full(34000000, 7, uint8, context.device).to_vector<std::uint8_t>();
  expect(std::count(bytes.begin(), bytes.end(), 7) == std::ssize(bytes),
         "fill_ left out some of 34 million bytes");
}

void binding_range(Context& context) {
  expect_element(ones_of(context, float32, 40000000).add_(1)[-1], 2, "the last element of 160 MB");
}

void offsets_past_32_bits(Context& context) try {
  require_dtype(context, int8);
  // Only a column is touched, so on most devices the rest is never really there.
  const Tensor whole = empty({65537, 65536}, int8, context.device);
  const Tensor column = whole.select(1, 65535).slice(0, 0, {}, 4096);
  column.copy_(arange(17, int8, context.device));
  expect_element(whole[-1][-1].neg(), -16, "an element 2^32 bytes into a tensor");
  expect_element(column.sum(), 136, "a sum across 2^32 bytes");
} catch (const OutOfMemoryError&) {
  throw NotApplicable("the device cannot allocate 4 GiB at once");
}

}  // namespace

void add_pitfall_cases(std::vector<Case>& cases) {
  using Checks = std::initializer_list<std::pair<const char*, void (*)(Context&)>>;
  const auto add = [&](Case::Weight weight, Checks checks) {
    for (const auto& [name, run] : checks)
      cases.push_back({"pitfall", name, weight, run, weight != Case::Weight::kHeavy});
  };
  add(Case::Weight::kEssential, {{"strided_output", strided_output},
                                 {"zero_stride", zero_stride},
                                 {"ambiguous_layout", ambiguous_layout},
                                 {"narrow_elements", narrow_elements},
                                 {"overflow_in_formulas", overflow_in_formulas},
                                 {"coarse_builtins", coarse_builtins},
                                 {"dropped_nan", dropped_nan},
                                 {"wide_integers", wide_integers},
                                 {"narrowed_scalar", narrowed_scalar},
                                 {"narrow_half_accumulator", narrow_half_accumulator},
                                 {"drifting_sum", drifting_sum},
                                 {"cancellation", cancellation},
                                 {"long_scan", long_scan}});
  add(Case::Weight::kHeavy, {{"narrow_accumulator", narrow_accumulator},
                             {"many_workgroups", many_workgroups},
                             {"binding_range", binding_range},
                             {"offsets_past_32_bits", offsets_past_32_bits}});
}

}  // namespace keyrail::conform

// The cases that follow from the operator table.
#include <algorithm>
#include <cmath>
#include <keyrail/capture/capture.hpp>
#include <keyrail/dispatcher/schema.hpp>

#include "checks/compare.hpp"
#include "samples/differentiation.hpp"
#include "samples/survey.hpp"

namespace keyrail::conform {
namespace {

using Form = Definition::Form;

void expect_gaps_intact(TensorList placed) {
  for (const Tensor& tensor : placed) {
    expect(gaps_are_intact(tensor),
           "memory between or beside the elements of an argument was written");
  }
}

/// The results, then each tensor argument as the call left it.
std::vector<Array> results_and_arguments(const Sample& sample, Device device) {
  const std::vector<Tensor> tensors = place(sample, device);
  std::vector<Tensor> all = call(*sample.op, sample, tensors, device);
  expect_gaps_intact(tensors);
  all.append_range(tensors);
  return fetch_all(all);
}

/// The results, copied so that each kernel has something to fuse with, then any gradients.
std::vector<Tensor> results_to_fuse(const Sample& sample, TensorList tensors, Device device,
                                    std::optional<std::uint64_t> gradient_seed) {
  std::vector<Tensor> results = call(*sample.op, sample, tensors, device);
  for (Tensor& result : results) result = result.clone();
  if (!gradient_seed) return results;
  for (const Tensor& gradient : gradients_of(sample, device, *gradient_seed))
    results.push_back(gradient);
  return results;
}

/// Null if the variant cannot hold these results.
std::optional<std::vector<Array>> run_variant(const Operator& variant, Sample sample,
                                              const std::vector<Array>& expected, Layout out_layout,
                                              Device device) {
  const bool is_out = variant.definition().form == Form::kOut;
  const bool is_in_place = !is_out && variant.definition().written != 0;
  if (is_in_place) {
    const TensorInput& self = *sample.tensors()[0];
    if (self.layout == Layout::kBroadcast || self.array.dtype != expected[0].dtype ||
        IntList(self.array.sizes) != expected[0].sizes) {
      return std::nullopt;
    }
  }
  std::vector<Tensor> tensors = place(sample, device);
  for (std::size_t i = 0; is_out && i < expected.size(); ++i) {
    const Number stale = is_inexact(expected[i].dtype) ? NAN : 1;  // shows if an output is read
    const Array filling(expected[i].dtype, expected[i].sizes,
                        std::vector<Number>(expected[i].values.size(), stale));
    tensors.push_back(place(filling, device, out_layout));
  }
  const std::vector<Tensor> results = call(variant, sample, tensors, device);
  expect_gaps_intact(tensors);
  if (is_out) return fetch_all(TensorList(tensors).last(expected.size()));
  return fetch_all(is_in_place ? TensorList(tensors).first(1) : TensorList(results));
}

}  // namespace

void require_some(int checked, DType dtype) {
  check<NotApplicable>(checked > 0, "the operator has no such sample in {}", dtype);
}

void require_dtype(const Context& context, DType dtype) {
  check<NotApplicable>(claims(context.device, dtype) || (dtype == float32 && !context.is_strict),
                       "the backend does not claim {}", dtype);
}

void check_values(Context& context, const Row& row, DType dtype) {
  require_dtype(context, dtype);
  int checked = 0;
  for (const Sample& sample : samples_of(row, dtype, Breadth::kAll, context.random)) {
    checked += compare_with_oracle(context, sample, dtype, "result or argument",
                                   slack_for(row, dtype), results_and_arguments);
  }
  require_some(checked, dtype);
}

void check_variants(Context& context, const Row& row, DType dtype) {
  require_dtype(context, dtype);
  int checked = 0;
  for (const Sample& sample : samples_of(row, dtype, Breadth::kLayouts, context.random)) {
    std::vector<Array> expected;
    try {
      expected = fetch_all(call(*row.op, sample, place(sample, context.device), context.device));
    } catch (const Error&) {
      continue;  // the value cases judge refusals
    }
    for (const Operator* variant : row.variants) try {
        const Layout out_layout =
            kAllLayouts[checked++ % (std::size(kAllLayouts) - 1)];  // never broadcast
        const auto actual = run_variant(*variant, sample, expected, out_layout, context.device);
        for (std::size_t i = 0; actual && i < expected.size(); ++i) {
          const std::string wrong =
              difference((*actual)[i], expected[i], nullptr, slack_for(row, dtype));
          expect(wrong.empty(), "result {} {}, with any out tensor {}", i, wrong,
                 to_string(out_layout));
        }
      } catch (const std::exception& error) {
        fail<Failure>("{} differs from {}: {}{}", variant->name(), row.op->name(), error.what(),
                      to_string(sample));
      }
  }
  require_some(checked, dtype);
}

void check_gradients(Context& context, const Row& row, DType dtype) {
  require_dtype(context, dtype);
  int checked = 0;
  for (const Sample& sample : samples_of(row, dtype, Breadth::kLayouts, context.random)) {
    if (differentiable_tensors(sample).empty()) continue;
    const std::uint64_t seed = context.random();
    checked += compare_with_oracle(
        context, sample, dtype, "gradient", 3 * slack_for(row, dtype),
        [&](const Sample& s, Device device) { return fetch_all(gradients_of(s, device, seed)); });
  }
  require_some(checked, dtype);
}

void check_captured(Context& context, const Row& row, DType dtype) {
  require_dtype(context, dtype);
  int checked = 0;
  for (const Sample& sample : samples_of(row, dtype, Breadth::kLayouts, context.random)) {
    const bool differentiates = dtype == float32 && !differentiable_tensors(sample).empty();
    const auto seed = differentiates ? std::optional(context.random()) : std::nullopt;
    const auto run = [&](const Sample& s, Device device) {
      const std::vector<Tensor> tensors = place(s, device);
      const auto captured = capture(results_to_fuse);
      const bool is_planned = device == context.device;
      if (is_planned) captured(s, place(s, device), device, seed);  // the next call has a plan
      std::vector<Tensor> all = is_planned ? captured(s, tensors, device, seed)
                                           : results_to_fuse(s, tensors, device, seed);
      expect_gaps_intact(tensors);
      all.append_range(tensors);
      return fetch_all(all);
    };
    checked += compare_with_oracle(context, sample, dtype, "result, gradient or argument",
                                   (differentiates ? 3 : 1) * slack_for(row, dtype), run);
  }
  require_some(checked, dtype);
}

void add_operator_cases(std::vector<Case>& cases) {
  for (const Row& row : table()) {
    const std::string suite = row.identifier();
    for (const DType dtype : kAllDTypes) {
      if (dtype == complex128) continue;  // its operands are float64, in the places of complex64's
      const auto add = [&](std::string_view kind, auto check) {
        cases.push_back({suite, fmt::format("{}_{}", kind, dtype),
                         dtype == float32 ? Case::Weight::kEssential : Case::Weight::kOrdinary,
                         [&row, dtype, check](Context& context) { check(context, row, dtype); }});
      };
      add("values", check_values);
      if (!row.variants.empty()) add("variants", check_variants);
      if (is_inexact(dtype)) add("gradients", check_gradients);
      add("captured", check_captured);
      if (dtype == float32) add("tangents", check_tangents);
      if (real_dtype(dtype) == float32) add("vmap", check_vmap);
    }
    cases.push_back({suite, "finite_differences", Case::Weight::kEssential,
                     [&row](Context& context) { check_by_differences(context, row, float64); }});
    cases.push_back({suite, "complex_differences", Case::Weight::kOrdinary,
                     [&row](Context& context) { check_by_differences(context, row, complex128); }});
  }
}

}  // namespace keyrail::conform

// Forward mode against the oracle's, and vmap against a loop.
#include <algorithm>
#include <keyrail/dispatcher/schema.hpp>
#include <keyrail/func/flat.hpp>
#include <keyrail/ops/ops.hpp>

#include "checks/compare.hpp"
#include "samples/differentiation.hpp"

namespace keyrail::conform {
namespace {

constexpr int kExamples = 3;

std::vector<Tensor> tangents_of(const Sample& sample, Device device, std::uint64_t seed) {
  std::vector<Tensor> tensors = place(sample, device);
  const std::vector<std::size_t> chosen = differentiable_tensors(sample);
  Tensors primals;
  for (const std::size_t i : chosen) primals.push_back(tensors[i]);
  const auto function = [&](TensorList duals) -> Tensors {
    for (std::size_t i = 0; i < chosen.size(); ++i) tensors[chosen[i]] = duals[i];
    return TensorList(call_differentiably(*sample.op, sample, tensors, device));
  };
  const Tensors tangents = func::flat::jvp(function, primals, cotangents_for(primals, seed)).second;
  return {tangents.begin(), tangents.end()};
}

/// The results, the arguments as the call left them, and any gradients.
Tensors all_that_comes_of(const Sample& sample, TensorList tensors, Device device) {
  Tensors all = TensorList(call(*sample.op, sample, tensors, device));
  for (const Tensor& tensor : tensors) all.push_back(tensor.clone());
  const std::vector<std::size_t> chosen = differentiable_tensors(sample);
  Tensors primals;
  for (const std::size_t i : chosen) primals.push_back(tensors[i]);
  if (primals.empty()) return all;
  const auto [values, pull_back] = func::flat::vjp(
      [&](TensorList inputs) -> Tensors {
        std::vector<Tensor> given(tensors.begin(), tensors.end());
        for (std::size_t i = 0; i < chosen.size(); ++i) given[chosen[i]] = inputs[i];
        return TensorList(call_differentiably(*sample.op, sample, given, device));
      },
      primals);
  all.append(pull_back(cotangents_for(values, 0)));
  return all;
}

/// The examples of a tensor hold its own values in other orders, and so stay in its domain.
Tensor example_of(const Sample& sample, const TensorInput& input, int example, Device device) {
  Array array = input.array;
  const bool is_sorted = sample.op->name().starts_with("searchsorted") && !is_floating(array.dtype);
  if (!array.values.empty() && !is_sorted)
    std::ranges::rotate(array.values, array.values.begin() + example % std::ssize(array.values));
  return place(array, device);
}

/// Per result, its examples stacked. None if they are refused, random or of different shapes.
std::optional<Tensors> by_loop(Sample& sample, Span<func::BatchDim> dims, Device device) try {
  std::vector<Tensors> columns;
  for (int example = 0; example < kExamples; ++example) {
    Tensors tensors;
    for (const TensorInput* input : sample.tensors())
      tensors.push_back(example_of(sample, *input, dims[tensors.size()] ? example : 0, device));
    const Tensors results = all_that_comes_of(sample, tensors, device);
    if (default_generator().state().counter != 0) return std::nullopt;
    columns.resize(results.size());
    for (std::size_t i = 0; i < results.size(); ++i) columns[i].push_back(results[i]);
  }
  Tensors stacked;
  for (const Tensors& column : columns) stacked.push_back(stack(column));
  device.synchronize();
  return stacked;
} catch (const Error&) {  // the value cases judge refusals
  return std::nullopt;
}

Tensors by_vmap(Sample& sample, Span<func::BatchDim> dims, Device device) {
  Tensors inputs;
  for (const TensorInput* input : sample.tensors()) {
    const func::BatchDim dim = dims[inputs.size()];
    Tensors examples;
    for (int i = 0; i < kExamples; ++i) examples.push_back(example_of(sample, *input, i, device));
    inputs.push_back(dim ? stack(examples, *dim) : examples[0]);
  }
  const auto function = [&](Tensors tensors) {
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      if (!dims[i]) tensors[i] = tensors[i].clone();  // may be written, unlike one from outside
    }
    return all_that_comes_of(sample, tensors, device);
  };
  return func::flat::vmap(function, inputs, dims, 0);
}

/// All tensors with examples along their first dimension, then each alone along its last.
std::vector<std::vector<func::BatchDim>> batchings_of(Sample& sample) {
  const std::size_t count = sample.tensors().size();
  if (count == 0 || std::ranges::contains(sample.op->schema().parameters, "seed", &Parameter::name))
    return {};
  std::vector<std::vector<func::BatchDim>> batchings = {std::vector<func::BatchDim>(count, 0)};
  constexpr std::string_view kSeeStorage[] = {"as_strided", "as_strided_scatter", "resize_",
                                              "view_as_complex"};
  if (std::ranges::contains(kSeeStorage, sample.op->name())) return batchings;
  for (std::size_t i = 0; i < count; ++i) batchings.emplace_back(count)[i] = -1;
  return batchings;
}

/// vmap refuses where values decide a shape.
bool is_due_refusal(const Operator& op, std::string_view message) {
  constexpr std::string_view kNames[] = {"index.Tensor", "masked_select", "nonzero",
                                         "one_hot",      "_unique2",      "unique_consecutive",
                                         "unique_dim"};
  return std::ranges::contains(kNames, op.name()) && message.contains("a value per example");
}

}  // namespace

void check_tangents(Context& context, const Row& row, DType dtype) {
  require_dtype(context, dtype);
  int checked = 0;
  for (const Sample& sample : samples_of(row, dtype, Breadth::kPlain, context.random)) {
    if (differentiable_tensors(sample).empty()) continue;
    const std::uint64_t seed = context.random();
    checked += compare_with_oracle(
        context, sample, dtype, "tangent", 3 * slack_for(row, dtype),
        [&](const Sample& s, Device device) { return fetch_all(tangents_of(s, device, seed)); });
  }
  require_some(checked, dtype);
}

void check_vmap(Context& context, const Row& row, DType dtype) {
  require_dtype(context, dtype);
  int checked = 0;
  for (Sample& sample : samples_of(row, dtype, Breadth::kPlain, context.random)) {
    for (const std::vector<func::BatchDim>& dims : batchings_of(sample)) {
      const std::optional<Tensors> expected = by_loop(sample, dims, context.device);
      if (!expected) continue;
      ++checked;
      try {
        const Tensors actual = by_vmap(sample, dims, context.device);
        for (std::size_t i = 0; i < actual.size(); ++i) {
          const std::string wrong = difference(fetch(actual[i]), fetch((*expected)[i]), nullptr,
                                               3 * slack_for(row, dtype));
          expect(wrong.empty(), "result, argument or gradient {} {}", i, wrong);
        }
      } catch (const std::exception& error) {
        if (is_due_refusal(*row.op, error.what())) continue;
        const auto batched = std::ranges::find(dims, -1);
        fail<Failure>("vmap over {} differs from a loop: {}{}",
                      batched == dims.end() ? std::string("all tensors")
                                            : fmt::format("tensor {}", batched - dims.begin()),
                      error.what(), to_string(sample));
      }
    }
  }
  require_some(checked, dtype);
}

}  // namespace keyrail::conform

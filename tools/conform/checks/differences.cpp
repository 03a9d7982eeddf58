// First and second derivatives, in both modes, against finite differences, in double precision.
#include <cmath>
#include <keyrail/func/flat.hpp>
#include <keyrail/ops/ops.hpp>

#include "checks/compare.hpp"
#include "samples/differentiation.hpp"

namespace keyrail::conform {
namespace {

constexpr Number kStep = 1e-6;

/// A point within kStep of a kink fails by chance, so a failure must repeat on fresh values.
constexpr int kAttempts = 3;

using Function = std::function<std::vector<Tensor>(const std::vector<Tensor>&)>;

struct Inner {
  Number value = 0;
  Number size = 0;  ///< of its terms
};

Inner inner(TensorList a, TensorList b) {
  Inner total;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const Array x = fetch(a[i]);
    const Array y = fetch(b[i]);
    for (std::size_t j = 0; j < x.values.size(); ++j) {
      total.value += x.values[j] * y.values[j];
      total.size += std::abs(x.values[j] * y.values[j]);
    }
  }
  return total;
}

std::vector<Tensor> leaves_at(const std::vector<Array>& point, Device device) {
  std::vector<Tensor> leaves;
  for (const Array& array : point) leaves.push_back(place(array, device).requires_grad_());
  return leaves;
}

/// Compares slopes along one random direction per input, which a wrong element all but surely
/// tilts.
std::string compare_slopes(const Function& function, const std::vector<Array>& point,
                           Context& context) {
  const std::vector<Tensor> leaves = leaves_at(point, context.device);
  const std::vector<Tensor> outputs = function(leaves);
  const std::vector<Tensor> cotangents = cotangents_for(outputs, context.random());
  const std::vector<Tensor> grads = pull_back(outputs, cotangents, leaves, false);
  for (std::size_t i = 0; i < point.size(); ++i) {
    const Array direction = Array::random(point[i].dtype, point[i].sizes, -1, 1, context.random);
    const auto height = [&](Number distance) {
      std::vector<Array> moved = point;
      for (std::size_t j = 0; j < direction.values.size(); ++j)
        moved[i].values[j] += distance * direction.values[j];
      return inner(function(leaves_at(moved, context.device)), cotangents);
    };
    const Inner above = height(kStep);
    if (!std::isfinite(above.value)) continue;  // the mean of nothing, say
    const Number numeric = (above.value - height(-kStep).value) / (2 * kStep);
    const auto along = [&](TensorList dual) -> Tensors {
      std::vector<Tensor> inputs = leaves;
      inputs[i] = dual[0];
      return TensorList(function(inputs));
    };
    const Tensor tangent = place(direction, context.device);
    const std::pair<std::string_view, Inner> slopes[] = {
        {"reverse", inner({grads[i]}, {tangent})},
        {"forward", inner(func::flat::jvp(along, {leaves[i]}, {tangent}).second, cotangents)}};
    for (const auto& [mode, slope] : slopes) {
      if (!(std::abs(numeric - slope.value) <= 1e-6 * slope.size + 1e-8 * (1 + above.size))) {
        return fmt::format("by input {} is {:.9g} in {} mode, but finite differences give {:.9g}",
                           i, slope.value, mode, numeric);
      }
    }
  }
  return {};
}

/// What is wrong, or "". Counts what it has checked.
std::string compare_derivatives(const Operator& op, Sample sample, Context& context, int& checked) {
  const std::vector<std::size_t> chosen = differentiable_tensors(sample);
  std::vector<Array> point;
  for (const std::size_t i : chosen) point.push_back(sample.tensors()[i]->array);
  const Function function = [&](const std::vector<Tensor>& leaves) {
    std::vector<Tensor> tensors = place(sample, context.device);
    for (std::size_t i = 0; i < chosen.size(); ++i) tensors[chosen[i]] = leaves[i];
    return call_differentiably(op, sample, tensors, context.device);
  };
  std::vector<Tensor> outputs;
  try {
    if (!chosen.empty()) outputs = function(leaves_at(point, context.device));
  } catch (const Error&) {  // the value cases judge refusals
  }
  if (outputs.empty()) return {};
  ++checked;
  const auto report = [&](std::string_view what, const std::string& wrong) {
    return wrong.empty() ? wrong
                         : fmt::format("{} of {} {}{}", what, op.name(), wrong, to_string(sample));
  };
  const std::string wrong = compare_slopes(function, point, context);
  if (!wrong.empty()) return report("the derivative", wrong);

  // The gradient as a function of the inputs and the cotangents.
  const Function gradient = [&](const std::vector<Tensor>& leaves) {
    const TensorList inputs = TensorList(leaves).first(chosen.size());
    return pull_back(function(leaves), TensorList(leaves).drop_first(chosen.size()), inputs, true);
  };
  const std::vector<Tensor> cotangents = cotangents_for(outputs, context.random());
  for (const Tensor& cotangent : cotangents) point.push_back(fetch(cotangent));
  const std::vector<Tensor> leaves = leaves_at(point, context.device);
  const std::vector<Tensor> recorded = gradient(leaves);
  const std::vector<Tensor> plain =
      pull_back(function(leaves), cotangents, TensorList(leaves).first(chosen.size()), false);
  for (std::size_t i = 0; i < plain.size(); ++i) {
    const std::string differs = difference(fetch(recorded[i]), fetch(plain[i]), nullptr, 100);
    if (!differs.empty()) return report("with create_graph, a gradient", differs);
  }
  return report("the second derivative", compare_slopes(gradient, point, context));
}

}  // namespace

void check_by_differences(Context& context, const Row& row, DType dtype) {
  require_dtype(context, float64);
  std::vector<const Operator*> ops = {row.op};
  for (const Operator* variant : row.variants) {
    if (variant->definition().form == Definition::Form::kInPlace) ops.push_back(variant);
  }
  std::string wrong;
  int checked = 0;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    wrong.clear();
    const Breadth breadth = row.is_elementwise ? Breadth::kLayouts : Breadth::kPlain;
    for (Sample& sample : samples_of(row, dtype, breadth, context.random)) {
      // Repeated values are ties, where there is no derivative.
      if (!sample.tensors().empty() && sample.tensors().back()->layout == Layout::kBroadcast)
        continue;
      for (const Operator* op : ops) {
        if (wrong.empty()) wrong = compare_derivatives(*op, sample, context, checked);
      }
    }
    if (wrong.empty()) break;
  }
  expect(wrong.empty(), "{}", wrong);
  check<NotApplicable>(checked > 0, "the operator has no derivative");
}

}  // namespace keyrail::conform

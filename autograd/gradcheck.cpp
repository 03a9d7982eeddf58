#include <algorithm>
#include <cmath>
#include <keyrail/autograd/autograd.hpp>
#include <keyrail/autograd/debugging.hpp>
#include <keyrail/autograd/forward.hpp>
#include <keyrail/core/check.hpp>
#include <keyrail/ops/ops.hpp>

namespace keyrail::autograd {
namespace {

using Function = std::function<Tensors(TensorList)>;

Tensor real_numbers(const Tensor& x) {
  return (x.is_complex() ? x.view_as_real() : x).reshape({-1});
}

int64_t count_real_numbers(const Tensor& x) { return x.numel() * (x.is_complex() ? 2 : 1); }

/// The floating and complex tensors as one float64 vector, with zeros for what `pick` leaves
/// undefined.
Tensor joined(TensorList tensors, auto pick) {
  std::vector<Tensor> parts;
  for (const Tensor& tensor : tensors) {
    if (!tensor.is_inexact()) continue;
    const Tensor& part = pick(tensor);
    parts.push_back(real_numbers(part.defined() ? part : zeros_like(tensor)).to("cpu", float64));
  }
  check(!parts.empty(), "the function has no floating result");
  return cat(parts);
}

Tensor joined(TensorList tensors) { return joined(tensors, std::identity()); }

Tensor unit(const Tensor& like, int64_t position) {
  Tensor vector = zeros({like.numel()}, like.dtype(), like.device());
  real_numbers(vector)[position] = 1;
  return vector.view(like.sizes());
}

/// Copies that the function may even write to.
Tensors fresh(TensorList inputs) {
  Tensors copies;
  for (const Tensor& input : inputs) copies.push_back(input.defined() ? input.clone() : input);
  return copies;
}

void expect_close(const Tensor& analytic, const Tensor& numeric, const GradcheckOptions& options,
                  std::string_view mode, std::size_t input, int64_t element) {
  const std::vector<double> ours = analytic.detach().to_vector<double>();
  const std::vector<double> theirs = numeric.detach().to_vector<double>();
  for (std::size_t i = 0; i < ours.size(); ++i) {
    check<Error>(std::abs(ours[i] - theirs[i]) <= options.atol + options.rtol * std::abs(theirs[i]),
                 "in {} mode the slope of element {} of the results by element {} of input {} is "
                 "{:.9g}, but differences give {:.9g}",
                 mode, i, element, input, ours[i], theirs[i]);
  }
}

/// A row per element of the results.
Tensor reverse_jacobian(const Function& function, TensorList inputs, const Tensor& input) {
  const Tensor results = joined(function(fresh(inputs)));
  Tensor jacobian = zeros({results.numel(), count_real_numbers(input)}, float64, "cpu");
  for (int64_t row = 0; row < results.numel() && results.requires_grad(); ++row) {
    const Tensor slopes = grad({results}, {input}, {{unit(results, row)}, true, false, true})[0];
    if (slopes.defined()) jacobian[row] = real_numbers(slopes);
  }
  return jacobian;
}

void check_input(const Function& function, Tensors inputs, std::size_t index,
                 const GradcheckOptions& options) {
  const Tensor point = inputs[index];
  check<TypeError>(real_dtype(point.dtype()) == float64,
                   "input {} is {}; differences need float64 or complex128", index, point.dtype());
  const Tensor jacobian = reverse_jacobian(function, inputs, point);
  const auto at = [&](const Tensor& moved) {
    inputs[index] = moved;
    return function(fresh(inputs));
  };
  for (int64_t element = 0; element < count_real_numbers(point); ++element) {
    const Tensor direction = unit(point, element);
    const Tensor step = direction * options.eps;
    const Tensor numeric =
        (joined(at(point + step)) - joined(at(point - step))) / (2 * options.eps);
    expect_close(jacobian.select(1, element), numeric, options, "reverse", index, element);
    if (!options.check_forward) continue;
    const DualLevel level;
    const Tensor tangents = joined(at(level.make_dual(point, direction)),
                                   [&](const Tensor& y) { return level.tangent(y); });
    expect_close(tangents, numeric, options, "forward", index, element);
  }
}

bool is_varied(const Tensor& input) { return input.defined() && input.requires_grad(); }

}  // namespace

void gradcheck(const Function& function, TensorList inputs, const GradcheckOptions& options) try {
  const GradModeGuard recorded(true);
  Tensors leaves = inputs;
  check(std::ranges::any_of(inputs, is_varied), "no input requires grad");
  for (Tensor& leaf : leaves) {
    if (is_varied(leaf)) leaf = leaf.detach().requires_grad_();
  }
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    if (is_varied(leaves[i])) check_input(function, leaves, i, options);
  }
} catch (Error& error) {
  error.blame("gradcheck");
  throw;
}

void gradgradcheck(const Function& function, TensorList inputs,
                   const GradcheckOptions& options) try {
  const GradModeGuard recorded(true);
  Generator generator(0);
  Tensors arguments = inputs;
  arguments.push_back(
      empty_like(joined(function(fresh(inputs)))).uniform_(-1, 1, &generator).requires_grad_());
  const auto gradient = [&](TensorList all) {
    Tensors varied;
    for (const Tensor& input : all.drop_last(1)) {
      if (is_varied(input)) varied.push_back(input);
    }
    const Tensor height = (joined(function(fresh(all.drop_last(1)))) * all.back()).sum();
    Tensors grads = grad({height}, varied, {.create_graph = true, .allow_unused = true});
    for (std::size_t i = 0; i < grads.size(); ++i) {
      if (!grads[i].defined()) grads[i] = zeros_like(varied[i]);
    }
    return grads;
  };
  gradcheck(gradient, arguments, options);
} catch (Error& error) {
  error.blame("gradgradcheck");
  throw;
}

}  // namespace keyrail::autograd

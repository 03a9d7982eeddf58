#pragma once

#include <functional>
#include <keyrail/ops/tensor.hpp>

namespace keyrail::autograd {

/// Calls `function`, but keeps only `inputs` of what its operators would save. A backward pass
/// calls it again, with the same random numbers. The function is kept until then, with all
/// that it refers to, and must do the same both times.
Tensors checkpoint(std::function<Tensors(TensorList)> function, TensorList inputs);

/// The same for a function from one tensor to another, such as `std::ref(layer)`.
Tensor checkpoint(std::function<Tensor(const Tensor&)> function, const Tensor& input);

}  // namespace keyrail::autograd

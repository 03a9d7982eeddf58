// The function transforms on plain lists of tensors. func.hpp and Python put trees around them.
#pragma once

#include <functional>
#include <keyrail/ops/tensor.hpp>
#include <map>
#include <string>
#include <vector>

namespace keyrail::func {

/// The dimension of a tensor that vmap goes along; none if all examples share the tensor.
using BatchDim = std::optional<int64_t>;

/// How often each operator has run under vmap example by example, for want of a rule.
std::map<std::string, int64_t> looped_counts();

namespace flat {

using Function = std::function<Tensors(TensorList)>;

/// The values, and the tangents or gradients. A missing derivative comes as zeros.
using Pair = std::pair<Tensors, Tensors>;

/// Any values after the first are auxiliary.
Pair value_and_grad(const Function& function, TensorList primals);

/// The values, and the function from their cotangents to those of the primals.
std::pair<Tensors, Function> vjp(const Function& function, TensorList primals);

Pair jvp(const Function& function, TensorList primals, TensorList tangents);

/// From a dimension per argument, or one for all, to one per tensor.
std::vector<BatchDim> spread_dims(Span<BatchDim> in_dims, Span<std::size_t> tensor_counts);

Tensors vmap(const Function& function, TensorList inputs, Span<BatchDim> in_dims, int64_t out_dim);

// For each value in turn, a block per primal, with the value's dimensions and then the primal's.
Tensors jacrev(const Function& function, TensorList primals);
Tensors jacfwd(const Function& function, TensorList primals);

}  // namespace flat
}  // namespace keyrail::func

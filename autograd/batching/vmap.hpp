#pragma once

#include <keyrail/func/flat.hpp>

namespace keyrail::autograd {

enum class Draws { kPerExample, kShared };

/// `func::flat::vmap`, with a choice of how random numbers are drawn inside.
Tensors map_examples(const func::flat::Function& function, TensorList inputs,
                     Span<func::BatchDim> in_dims, int64_t out_dim, Draws draws);

}  // namespace keyrail::autograd

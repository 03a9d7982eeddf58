#pragma once

#include "samples/sample.hpp"

namespace keyrail::conform {

/// Which of the sample's tensors its operator has gradients for.
std::vector<std::size_t> differentiable_tensors(Sample sample);

/// As `call`, but leaves `tensors` as they are, and returns only the results that have gradients.
std::vector<Tensor> call_differentiably(const Operator& op, const Sample& sample,
                                        std::vector<Tensor> tensors, Device device);

/// The gradients of `inputs`, with zeros for those that `outputs` do not depend on.
std::vector<Tensor> pull_back(TensorList outputs, TensorList cotangents, TensorList inputs,
                              bool create_graph);

/// One random tensor in the shape of each of `outputs`. They round alike in every floating dtype.
std::vector<Tensor> cotangents_for(TensorList outputs, std::uint64_t seed);

/// The gradients of a sample's differentiable tensors for random cotangents.
std::vector<Tensor> gradients_of(const Sample& sample, Device device, std::uint64_t seed);

}  // namespace keyrail::conform

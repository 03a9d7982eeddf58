#include "samples/differentiation.hpp"

#include <algorithm>
#include <keyrail/autograd/autograd.hpp>
#include <keyrail/autograd/derivative.hpp>

namespace keyrail::conform {

std::vector<std::size_t> differentiable_tensors(Sample sample) {
  const autograd::Derivative* derivative = autograd::derivative_for(*sample.op);
  std::vector<std::size_t> chosen;
  std::size_t index = 0;
  for (int position = 0; position < std::ssize(sample.inputs); ++position) {
    const auto* tensors = std::get_if<Sample::Tensors>(&sample.inputs[position]);
    if (tensors == nullptr) continue;
    const bool has_formula =
        derivative == nullptr ||
        std::ranges::contains(derivative->inputs, position, &autograd::Derivative::Input::position);
    for (const TensorInput& tensor : *tensors) {
      if (has_formula && is_inexact(tensor.array.dtype) && !tensor.is_constant)
        chosen.push_back(index);
      ++index;
    }
  }
  return chosen;
}

std::vector<Tensor> call_differentiably(const Operator& op, const Sample& sample,
                                        std::vector<Tensor> tensors, Device device) {
  if (op.definition().written != 0) tensors[0] = tensors[0].clone();
  std::vector<Tensor> outputs = call(op, sample, tensors, device);
  const autograd::Derivative* derivative = autograd::derivative_for(op);
  if (derivative != nullptr && !derivative->has_all_results) outputs.resize(1);
  std::erase_if(outputs, [](const Tensor& output) { return !output.is_inexact(); });
  return outputs;
}

std::vector<Tensor> pull_back(TensorList outputs, TensorList cotangents, TensorList inputs,
                              bool create_graph) {
  Tensors roots;
  Tensors seeds;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i].requires_grad()) continue;
    roots.push_back(outputs[i]);
    seeds.push_back(cotangents[i]);
  }
  const Tensors grads = autograd::grad(
      roots, inputs, {.grad_outputs = seeds, .create_graph = create_graph, .allow_unused = true});
  std::vector<Tensor> result;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    result.push_back(grads[i].defined() ? grads[i] : inputs[i].new_zeros(inputs[i].sizes()));
  }
  return result;
}

std::vector<Tensor> cotangents_for(TensorList outputs, std::uint64_t seed) {
  Random random(seed);
  std::vector<Tensor> cotangents;
  for (const Tensor& output : outputs) {
    Array array =
        Array::random(int8, join(output.sizes(), output.is_complex() ? 2 : 1), -63, 64, random);
    array.sizes = output.sizes();
    for (Number& value : array.values) value = (value - 0.5L) / 64;
    array.dtype = output.dtype();
    cotangents.push_back(
        place(array, output.device(), seed % 2 == 0 ? Layout::kContiguous : Layout::kTransposed));
  }
  return cotangents;
}

std::vector<Tensor> gradients_of(const Sample& sample, Device device, std::uint64_t seed) {
  const std::vector<Tensor> tensors = place(sample, device);
  Tensors inputs;
  for (const std::size_t i : differentiable_tensors(sample))
    inputs.push_back(tensors[i].requires_grad_());
  const std::vector<Tensor> outputs = call_differentiably(*sample.op, sample, tensors, device);
  return pull_back(outputs, cotangents_for(outputs, seed), inputs, false);
}

}  // namespace keyrail::conform

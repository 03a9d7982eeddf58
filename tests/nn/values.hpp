// Inputs that are easy to make again in PyTorch, where the tests' six-digit values come from.
#pragma once

#include <keyrail/keyrail.hpp>

#include "support/error_message.hpp"

namespace keyrail::test {

/// sin(0.7 * i + phase) for each element i.
inline Tensor wave(IntList sizes, double phase = 0) {
  return (arange(element_count(sizes), float64) * 0.7 + phase).sin().to(float32).view(sizes);
}

/// Sets parameter i to a wave of phase i + 1.
template <class Module>
Module with_waves(Module module) {
  for (int phase = 1; const Tensor& parameter : module.parameters()) {
    parameter.detach().copy_(wave(parameter.sizes(), phase++));
  }
  return module;
}

inline std::vector<double> values(const Tensor& tensor) {
  return tensor.detach().to(cpu_device()).to(float64).to_vector<double>();
}

inline auto near(const std::vector<double>& expected) {
  return testing::Pointwise(testing::DoubleNear(1e-5), expected);
}

inline std::string shape(const Tensor& tensor) { return to_string(tensor.sizes()); }

/// A copy of all values, to compare later.
inline std::map<std::string, std::vector<double>> snapshot(const StateDict& state) {
  std::map<std::string, std::vector<double>> copy;
  for (const auto& [name, tensor] : state) copy[name] = values(tensor);
  return copy;
}

}  // namespace keyrail::test

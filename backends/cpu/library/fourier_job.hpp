// One pass of a Fourier transform, as simd/fourier.cpp takes it.
#pragma once

#include <cstddef>
#include <vector>

namespace keyrail::cpu {

/// Transforms every line along one dimension. The output may be the input.
struct FourierJob {
  enum class Kind { kForward, kInverse, kFromReal, kToReal };

  Kind kind;
  bool is_double;
  std::size_t dim;
  double factor;
  std::vector<std::size_t> sizes;             ///< of the real side, if there is one
  std::vector<std::ptrdiff_t> input_strides;  ///< in bytes
  std::vector<std::ptrdiff_t> output_strides;
};

}  // namespace keyrail::cpu

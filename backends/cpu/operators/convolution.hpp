// The three passes of a convolution, and the methods that compute them.
#pragma once

#include <memory>

#include "operators/layouts.hpp"

namespace keyrail::cpu {

/// Which tensor is computed from the other two.
enum class Pass { kForward, kBackwardInput, kBackwardWeight };

struct Convolution {
  Pass pass;
  int64_t images;
  int64_t groups;
  int64_t input_channels;  // of all groups together, as are the next
  int64_t output_channels;
  int spatial_rank;
  Slides slides;
  bool has_bias;
  kr_dtype dtype = KR_FLOAT32;  ///< of its data, which only oneDNN takes in bfloat16
};

/// Input and output are dense with channels last. In a backward pass the output, and the tensor
/// that is computed, are gradients.
struct ConvolutionData {
  float* input;
  float* weight;
  const float* bias;
  float* output;
  std::byte* scratch;
};

class ConvolutionMethod : public sdk::Handle {
 public:
  /// The layout in which it wants the weight; empty for row-major.
  virtual Order weight_order() const { return {}; }
  virtual int64_t scratch_bytes() const = 0;
  virtual void run(const ConvolutionData& data) = 0;
};

using MethodPtr = std::unique_ptr<ConvolutionMethod>;

// Each returns null for a convolution that does not suit it.
MethodPtr winograd_method(const Convolution& convolution);
MethodPtr onednn_method(const Convolution& convolution);

}  // namespace keyrail::cpu

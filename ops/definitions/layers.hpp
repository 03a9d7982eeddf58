// What the formulas of the layer families call. It is a part of support.hpp. A `rank` counts
// spatial dimensions, unless a comment says otherwise.
#pragma once

#include "definitions/support.hpp"
#include "program/value.hpp"

namespace keyrail {

// matrix.cpp. Without a `rank`, leading dimensions broadcast.
void lower_product(Lowering& lowering, const Place& left, const Place& right,
                   std::optional<int64_t> rank);
void lower_added_product(Lowering& lowering, const Place& addend, const Place& left,
                         const Place& right, ScalarPlace beta, ScalarPlace alpha, int64_t rank);

// attention.cpp
void shape_of_attention(Lowering& lowering, const Place& query, const Place& key,
                        const Place& value, const Place& mask);
void shape_of_attention_backward(Lowering& lowering, const Place& grad_output, const Place& query,
                                 const Place& key, const Place& value, const Place& mask,
                                 const Place& output, const Place& logsumexp);
Triple attention_gradients(const Tensor& grad_output, const Tensor& query, const Tensor& key,
                           const Tensor& value, const Tensor& mask, bool is_causal, double scale);

// convolution.cpp and window.cpp
Tensor convolve(int64_t rank, const Tensor& input, const Tensor& weight, const Tensor& bias,
                IntList stride, IntList padding, IntList dilation, int64_t groups);
Tensor convolve_transposed(int64_t rank, const Tensor& input, const Tensor& weight,
                           const Tensor& bias, IntList stride, IntList padding,
                           IntList output_padding, int64_t groups, IntList dilation);
Tensor fold(const Tensor& values, const Tensor& positions, IntList sizes);

/// One number per spatial dimension, from a list that may give one for all.
Dims per_dimension(IntList values, int64_t rank, std::string_view name);

// box_pooling.cpp
Pair adaptive_max_pool(int64_t rank, const Tensor& self, IntList output_size);
Pair fractional_max_pool(int64_t rank, const Tensor& self, IntList kernel_size, IntList output_size,
                         const Tensor& random_samples);
Tensor max_unpool(int64_t rank, const Tensor& self, const Tensor& indices, IntList output_size);

// max_pooling.cpp
Pair max_pool(int64_t rank, const Tensor& self, IntList kernel_size, IntList stride,
              IntList padding, IntList dilation, bool ceil_mode);
Tensor max_pool_gradient(int64_t rank, const Tensor& grad_output, const Tensor& self,
                         IntList kernel_size, IntList stride, IntList padding, IntList dilation,
                         bool ceil_mode, const Tensor& indices);

// average_pooling.cpp
struct AveragePool {
  Tensor of(const Tensor& self) const;
  Tensor gradient(const Tensor& grad_output, const Tensor& self) const;

  int64_t rank;
  IntList kernel_size;
  IntList stride;
  IntList padding;
  bool ceil_mode;
  bool counts_padding;
  std::optional<int64_t> divisor;
};
Tensor adaptive_average_pool(int64_t rank, const Tensor& self, IntList output_size);
Tensor adaptive_average_pool_gradient(int64_t rank, const Tensor& grad_output, const Tensor& self);

// interpolation.cpp
/// The first three are their numbers of taps.
enum Interpolation : int64_t {
  kNearest = 1,
  kLinear = 2,
  kCubic = 4,
  kNearestExact,
  kAntialiasedLinear,
  kAntialiasedCubic,
};

enum Padding : int64_t { kZeros, kBorder, kReflection };

void check_images(const Tensor& input, int64_t rank);

/// How the coordinates along a dimension of `size` samples lead to taps.
struct Sampling {
  program::Value offset(const program::Value& coordinate, const program::Value& tap,
                        int64_t stride) const;

  /// The weight's derivative of that `order` by the coordinate.
  program::Value weight(const program::Value& coordinate, const program::Value& tap,
                        int64_t order) const;

  int64_t size;
  int64_t taps;
  int64_t padding_mode;
  bool align_corners;
  double origin;  ///< times `scale`, the distance from the first sample or its edge to coordinate 0
  double scale;
  int64_t dropped_bits = 0;  ///< of float32, after each step: this imitates 16-bit arithmetic
};
Tensor upsample(Interpolation interpolation, const Tensor& self, IntList output_size,
                bool align_corners, Span<std::optional<double>> scales);
Tensor upsample_by(int64_t rank, Interpolation interpolation, const Tensor& self,
                   IntList output_size, bool align_corners, Span<double> scale_factors);

// grid_sampling.cpp
Tensor sample_grid(int64_t rank, const Tensor& input, const Tensor& grid,
                   int64_t interpolation_mode, int64_t padding_mode, bool align_corners);

// padding.cpp
Tensor pad_spatially(int64_t rank, const Tensor& self, IntList pad, std::string_view mode);

// normalization.cpp
/// What tells batch, layer and group normalization apart. Its shapes broadcast to the input's.
struct Norm {
  static Norm batch(const TensorHandle& input);
  static Norm layer(const TensorHandle& input);
  static Norm group(const TensorHandle& input);  ///< of [batch, group, channel, ...]

  Dims statistics;
  Dims features;                  ///< of the weight and the bias, which are given as vectors
  Dims reported_sizes;            ///< of the statistics as results
  bool reports_variance = false;  ///< and not the reciprocal of the standard deviation
};
void shape_of_norm(Lowering& lowering, const Norm& norm, const Place& input, const Place& weight,
                   const Place& bias);
void shape_of_norm_backward(Lowering& lowering, const Norm& norm, const Place& grad_output,
                            const Place& input, const Place& weight, const Place& mean,
                            const Place& spread);
Triple normalize(const Norm& norm, const Tensor& input, const Tensor& weight, const Tensor& bias,
                 double eps);
Triple norm_gradients(const Norm& norm, const Tensor& grad_output, const Tensor& input,
                      const Tensor& weight, const Tensor& mean, const Tensor& spread, double eps);

/// Parameters and running statistics may stay float32 beside a 16-bit input.
void check_features(const Norm& norm, const TensorHandle& input, const TensorHandle& features,
                    std::string_view name);

// norm_layers.cpp
Tensor normalize_batch(const Tensor& input, const Tensor& weight, const Tensor& bias,
                       const Tensor& running_mean, const Tensor& running_var, bool training,
                       double momentum, double eps);
Triple normalize_layer(const Tensor& input, IntList normalized_shape, const Tensor& weight,
                       const Tensor& bias, double eps);
Triple normalize_groups(const Tensor& input, int64_t groups, const Tensor& weight,
                        const Tensor& bias, double eps);

Tensor normalize_instances(const Tensor& input, const Tensor& weight, const Tensor& bias,
                           const Tensor& running_mean, const Tensor& running_var,
                           bool use_input_stats, double momentum, double eps);

// recurrent_steps.cpp and recurrent.cpp
enum RecurrentCell : int64_t { kLstm, kGru };

/// One step. `gates` are the four sums that go into the activations, and `carried` is what a step
/// passes on beside its output. Returns both anew.
program::Values advance_cell(int64_t cell, Span<program::Value> gates,
                             const program::Value& carried);

/// The gradients of a step's four gates, and of what was carried into it.
program::Values cell_gradients(int64_t cell, Span<program::Value> gates,
                               const program::Value& carried, const program::Value& of_output,
                               const program::Value& of_carried);

/// The layers and directions of an LSTM or a GRU. `states` are [layers * directions, batch, width].
struct Recurrence {
  /// Both give the output, and then the last `states`.
  Tensors padded(const Tensor& input, bool batch_first) const;
  Tensors packed(const Tensor& data, IntList batch_sizes) const;

  RecurrentCell cell;
  TensorList states;
  TensorList params;
  bool has_biases;
  int64_t layers;
  double dropout;
  bool train;
  bool bidirectional;
};

// packed_sequences.cpp
/// On the CPU.
Tensor as_vector(IntList values);

/// Reads and checks how many sequences are still running at each step of the packed `data`.
Dims read_batch_sizes(const Tensor& batch_sizes, const Tensor& data);

// embedding.cpp
Tensor look_up(const Tensor& weight, const Tensor& indices);

// loss.cpp
Tensor reduce_loss(const Tensor& losses, int64_t reduction);

/// For operators that compute only the gradients that an `output_mask` asks for.
inline void check_output_mask(IntList mask) {
  check(mask.size() == 3, "'output_mask' must have 3 entries, not {}", mask.size());
}

}  // namespace keyrail

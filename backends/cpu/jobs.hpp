// What the native operators hand to their loops in simd/. Each job is one thread's share.
#pragma once

#include <array>

#include "matrix.hpp"

namespace keyrail::cpu {

/// Dense rows of floats.
struct Rows {
  int64_t count;
  int64_t length;
};

struct SoftmaxJob {
  Rows rows;
  bool logarithmic;
  const float* input;   // backward: the gradient
  const float* result;  // backward only: what forward gave
  float* output;
};

struct LayerNormJob {
  Rows rows;
  const float* input;
  const float* weight;  // may be null, as may bias
  const float* bias;
  float epsilon;
  float* output;
  float* mean;
  float* rstd;
};

struct LayerNormGradientJob {
  Rows rows;
  const float* gradient;
  const float* input;
  const float* weight;  // may be null
  const float* mean;
  const float* rstd;
  float* input_gradient;
  float* weight_gradient;  // the sum over these rows only, as is the next
  float* bias_gradient;
};

/// Per column, adds up a and a * (x - center). Without `gradient`, a is x - center too.
struct MomentsJob {
  Rows rows;
  const float* x;
  const float* center;
  const float* gradient;
  double* first;
  double* second;
};

/// output = (x - center) * scale + shift [+ gradient * gradient_scale], with factors per column.
struct RescaleJob {
  Rows rows;
  const float* x;
  const float* center;
  const float* scale;
  const float* shift;
  const float* gradient;
  const float* gradient_scale;
  float* output;
};

/// How a window slides along one spatial dimension.
struct Slide {
  int64_t input = 1;
  int64_t output = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t padding = 0;
  int64_t dilation = 1;

  /// The input position under the window's first tap; it may lie in the padding.
  int64_t start(int64_t position) const { return position * stride - padding; }
};

/// Depth, height and width. Those that a tensor lacks come first and have size 1.
using Slides = std::array<Slide, 3>;

/// Lines [begin, end) of the output, counting through images, depth and height. Channels are last.
struct MaxPoolJob {
  Slides slides;
  int64_t channels;
  int64_t begin;
  int64_t end;
  const float* input;
  float* output;
  int64_t* indices;
  /// If given, these say where windows begin and end: [image, dimension, output, 2].
  const int64_t* boxes = nullptr;
  int64_t boxes_per_image = 0;           // 0 if all images share them
  std::array<int64_t, 3> box_offsets{};  // -1 for a dimension that the images lack
};

struct GridAxis {
  int64_t size;
  std::int32_t stride;
};

/// The points [begin, end) of one image. Given room for a gradient, it finds that instead.
struct GridJob {
  enum Padding { kZeros, kBorder, kReflection };

  int rank;
  int taps;  // along each dimension: 1, 2, or in two dimensions 4
  Padding padding;
  bool align_corners;
  int64_t channels, channel_stride;
  std::array<GridAxis, 3> axes{};  // in the order of a point's coordinates
  int64_t begin = 0;
  int64_t end = 0;
  const float* image = nullptr;
  const float* grid = nullptr;
  Matrix<float> samples = {};  // [channels, points]; backward: their gradient
  float* image_gradient = nullptr;
  float* grid_gradient = nullptr;
};

/// One batch element of CTC.
struct CtcJob {
  int64_t states() const { return 2 * labels + 1; }

  /// The floats that `room` must hold.
  static int64_t room_for(int64_t steps, int64_t labels) { return (steps + 5) * (2 * labels + 5); }

  int64_t steps, labels;
  const int64_t* classes;  // one per state
  Matrix<const float> log_probs;
  Matrix<float> gradient;  // may have no data; else each class's share is added, times `scale`
  float scale;
  float* room;
};

/// One row of scores, in which those of the labels are -inf.
struct HingesJob {
  int64_t classes;
  const float* scores;
  float bar;
  float* slopes;  // gains 1 where a score is above the bar
};

struct Hinges {
  float total;
  float count;
};

inline constexpr int64_t kMostLanes = 16;

/// One sample's tables of `_blend`, for some slices of `self` and of `other`. A slice has a row of
/// `width` elements for each source or target. Only the targets [begin, end) are worked on.
struct BlendJob {
  int64_t taps, places;
  int64_t slices, source_size, target_size, width;
  int64_t begin = 0;
  int64_t end = 0;
  Matrix<const int64_t> sources = {};  // [taps, places]; each table may have no data
  Matrix<const int64_t> targets = {};
  Matrix<float> weights = {};
  const float* self = nullptr;
  float* other = nullptr;
  float* room = nullptr;  // if not null, for kMostLanes slices of both, whose width is 1
};

/// Points whose coordinates lie column by column, and their distances in a norm of that `power`.
struct PairsJob {
  /// Where a point's pairs with the later ones begin in the list of all pairs.
  int64_t first_pair_of(int64_t row) const { return (2 * points.count - 1 - row) * row / 2; }

  Rows points;
  float power;
  const float* columns;
  float* distances;  // backward: from one point to each
};

/// A run of 2 x 2 tiles of a convolution's output, counted through images, rows and columns, and
/// their 16 matrices in Winograd's domain: a row per tile, a column per channel.
struct TilesJob {
  Slide down, across;
  int64_t channels;
  int64_t first;
  int64_t count;
  float* images;         // channels last
  Matrix<float> planes;  // a row per matrix
  const float* bias = nullptr;
};

/// The 9 taps of `count` filters and their 16 transformed ones, a row for each.
struct FiltersJob {
  int64_t count;
  Matrix<float> taps;
  Matrix<float> planes;
};

/// Into Winograd's domain and back. The last two are the transposes of the two before them.
/// Those that collect return whether all that they found is finite.
struct WinogradTransforms {
  void (*spread_inputs)(const TilesJob& job);
  void (*spread_filters)(const FiltersJob& job);
  bool (*collect_outputs)(const TilesJob& job);
  bool (*collect_filters)(const FiltersJob& job);
  void (*spread_outputs)(const TilesJob& job);
};

/// Queries are taken this many at a time.
inline constexpr int64_t kQueryBlock = 32;

/// One head of attention. Rows of `query` and of what is written are contiguous.
struct AttentionJob {
  int64_t queries, keys, width, value_width;
  bool causal;
  float scale;
  Matrix<const float> query, key, value;
  Matrix<const float> mask;  // may have no data
  Matrix<float> output;      // backward only reads these two
  float* logsumexp;
  Matrix<const float> gradient;
  Matrix<float> query_gradient, key_gradient, value_gradient;
};

/// Fourier transforms of some lines. The output may be the input.
struct FourierJob {
  enum class Kind { kForward, kInverse, kFromReal, kToReal };

  /// Strides count real numbers.
  struct Lines {
    void* data;
    int64_t point_stride;
    int64_t line_stride;
  };

  Kind kind;
  bool is_double;
  double factor;
  int64_t points;  ///< on the real side, if there is one
  int64_t lines;
  Lines input;
  Lines output;
};

}  // namespace keyrail::cpu

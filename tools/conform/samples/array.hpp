// Values on the host, and their way to and from a device. Only uploads and downloads are used, so
// no kernel takes part in judging kernels.
#pragma once

#include <keyrail/ops/tensor.hpp>
#include <random>
#include <string>

namespace keyrail::conform {

using Random = std::mt19937_64;

/// Holds every int64 and every double exactly.
using Number = long double;

struct Array {
  /// Rounds each value to `dtype`.
  Array(DType dtype, IntList sizes, std::vector<Number> values);

  static Array random(DType dtype, IntList sizes, double low, double high, Random& random);

  DType dtype;
  Dims sizes;
  std::vector<Number> values;  ///< in row-major order, and of a complex element both parts
};

enum class Layout { kContiguous, kTransposed, kChannelsLast, kSliced, kOffset, kBroadcast };
inline constexpr Layout kAllLayouts[] = {Layout::kContiguous,   Layout::kTransposed,
                                         Layout::kChannelsLast, Layout::kSliced,
                                         Layout::kOffset,       Layout::kBroadcast};

/// Repeats the first slice along dimension 0, as kBroadcast needs.
void make_broadcastable(Array& array);

/// The bytes of the storage that belong to no element get a known pattern.
Tensor place(const Array& array, Device device, Layout layout = Layout::kContiguous);
Array fetch(const Tensor& tensor);

/// Whether the pattern that `place` left between the elements is still there.
bool gaps_are_intact(const Tensor& placed);

std::string_view to_string(Layout layout);

/// "float32[2] {1, 2}", cut short if it is long.
std::string to_string(const Array& array);

}  // namespace keyrail::conform

// What the table's entries for Fourier transforms call. support.hpp includes this.
#pragma once

namespace keyrail {

enum class Transform : std::uint8_t { kForward, kInverse, kFromReal, kToReal };

/// Cuts or pads `dims` to `lengths`, and transforms along them. No `dims` means the last ones.
Tensor fourier_transform(Transform transform, const Tensor& input, IntList lengths, IntList dims,
                         std::optional<std::string_view> norm);

void shape_of_complex_transform(Lowering& lowering, const Place& self, IntList dim,
                                int64_t normalization);

Tensor shift_spectrum(const Tensor& spectrum, IntList dims, bool is_inverse);

/// Those from `first` up to `end` of a transform of `points` samples that are `spacing` apart.
Tensor frequencies(int64_t first, int64_t end, int64_t points, double spacing,
                   std::optional<DType> dtype, std::optional<Device> device);

}  // namespace keyrail

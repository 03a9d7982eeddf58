#include <numeric>

#include "generated/definitions.hpp"

namespace keyrail {
namespace {

void check_transform(const Place& self, IntList dims, int64_t normalization, bool takes_complex) {
  check<TypeError>(self.dtype() >= float32 && self.is_complex() == takes_complex,
                   "takes {}, not {}", takes_complex ? "complex dtypes" : "float32 and float64",
                   self.dtype());
  check(normalization >= 0 && normalization <= 2, "the normalization must be 0, 1 or 2, not {}",
        normalization);
  check(!dims.empty(), "needs a dimension to transform");
  dim_mask(dims, self.dim());
  for (const int64_t dim : dims) check(self.size(dim) > 0, "cannot transform 0 points");
}

void add_spectrum(Lowering& lowering, const Place& self, int64_t dim, int64_t size, DType dtype) {
  Dims sizes = self.sizes();
  sizes[self.existing_dim(dim)] = size;
  lowering.add_output(sizes, strides_like(self.impl(), sizes), dtype);
}

int64_t normalization_for(std::string_view norm, bool is_forward) {
  check(norm == "backward" || norm == "forward" || norm == "ortho",
        "'norm' must be 'backward', 'forward' or 'ortho', not '{}'", norm);
  if (norm == "ortho") return 1;
  return (norm == "forward") == is_forward ? 2 : 0;
}

Dims last_dims(int64_t count, int64_t rank) {
  check(count <= rank, "there are {} lengths, but only {} dimensions", count, rank);
  Dims dims(count);
  std::ranges::iota(dims, rank - count);
  return dims;
}

Tensor with_length(const Tensor& x, int64_t dim, int64_t length) {
  if (length <= x.size(dim)) return length == x.size(dim) ? x : x.narrow(dim, 0, length);
  Dims padding(2 * (x.dim() - x.existing_dim(dim)), 0);
  padding.back() = length - x.size(dim);
  return constant_pad_nd(x, padding);
}

}  // namespace

void shape_of_complex_transform(Lowering& lowering, const Place& self, IntList dim,
                                int64_t normalization) {
  check_transform(self, dim, normalization, true);
  lowering.add_output(self.sizes(), strides_like(self), self.dtype());
}

void shape_of_real_transform(Lowering& lowering, const Place& self, IntList dim,
                             int64_t normalization) {
  check_transform(self, dim, normalization, false);
  add_spectrum(lowering, self, dim.back(), self.size(dim.back()) / 2 + 1,
               complex_dtype(self.dtype()));
}

void shape_of_inverse_real_transform(Lowering& lowering, const Place& self, IntList dim,
                                     int64_t normalization, int64_t last_dim_size) {
  check_transform(self, dim, normalization, true);
  check(last_dim_size > 0 && self.size(dim.back()) == last_dim_size / 2 + 1,
        "{} frequencies do not make {} points", self.size(dim.back()), last_dim_size);
  add_spectrum(lowering, self, dim.back(), last_dim_size, real_dtype(self.dtype()));
}

Tensor fourier_transform(Transform transform, const Tensor& input, IntList lengths, IntList dims,
                         std::optional<std::string_view> norm) {
  const int64_t normalization =
      normalization_for(norm.value_or("backward"),
                        transform == Transform::kForward || transform == Transform::kFromReal);
  const Dims along =
      dims.empty() ? last_dims(lengths.empty() ? input.dim() : std::ssize(lengths), input.dim())
                   : Dims(dims);
  check(lengths.empty() || lengths.size() == along.size(), "there are {} lengths for {} dimensions",
        lengths.size(), along.size());
  dim_mask(along, input.dim());
  Tensor x = input.is_inexact() ? input : input.to(default_dtype());
  check<TypeError>(x.dtype() >= float32, "does not take {}", x.dtype());
  int64_t points = 0;
  for (std::size_t i = 0; i < along.size(); ++i) {
    const bool is_halved = transform == Transform::kToReal && i + 1 == along.size();
    points = is_halved ? 2 * (x.size(along[i]) - 1) : x.size(along[i]);
    if (!lengths.empty() && lengths[i] != -1) points = lengths[i];
    check(points > 0, "cannot transform {} points", points);
    x = with_length(x, along[i], is_halved ? points / 2 + 1 : points);
  }
  if (transform == Transform::kFromReal) return _fft_real(x, along, normalization);
  x = x.to(complex_dtype(x.dtype()));
  if (transform == Transform::kToReal) return _fft_c2r(x, along, normalization, points);
  return along.empty() ? x.clone()
                       : _fft_c2c(x, along, normalization, transform == Transform::kForward);
}

Tensor shift_spectrum(const Tensor& spectrum, IntList dims, bool is_inverse) {
  const Dims along = dims.empty() ? last_dims(spectrum.dim(), spectrum.dim()) : Dims(dims);
  Dims shifts;
  for (const int64_t dim : along) shifts.push_back(spectrum.size(dim) / (is_inverse ? -2 : 2));
  return along.empty() ? spectrum.clone() : spectrum.roll(shifts, along);
}

Tensor frequencies(int64_t first, int64_t end, int64_t points, double spacing,
                   std::optional<DType> dtype, std::optional<Device> device) {
  check(points >= 0, "cannot transform {} points", points);
  const Tensor cycles = arange(first, end, 1, dtype.value_or(default_dtype()), device);
  check_floating(cycles);
  return cycles / (static_cast<double>(points) * spacing);
}

}  // namespace keyrail

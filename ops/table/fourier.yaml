# `normalization` divides by nothing (0), by the root of the number of points (1), or by that (2).
- op: _fft_c2c(Tensor self, int[] dim, int normalization, bool forward) -> Tensor
  library: shape_of_complex_transform(lowering, self, dim, normalization)
  terms: [self]
  derivative:
    self: _fft_c2c(grad, dim, normalization, !forward)
  samples:
    - {self: {shape: [3, 10], dtype: complex}, dim: [1], normalization: 0, forward: true}
    - {self: {shape: [4, 2, 7], dtype: complex}, dim: [2, 0], normalization: 1, forward: false}

- op: _fft_real(Tensor self, int[] dim, int normalization) -> Tensor
  library: shape_of_real_transform
  terms: [self]
  derivative:
    self: |
      const int64_t points = self.sizes()[wrap_dim(dim.back(), grad.dim())];
      return _fft_c2r(_scale_mirrored(grad, dim.back(), points, 0.5), dim, normalization, points);

- op: _fft_r2c(Tensor self, int[] dim, int normalization, bool onesided) -> Tensor
  composite: |
    if (onesided) return _fft_real(self, dim, normalization);
    check_floating(self);
    return _fft_c2c(self.to(complex_dtype(self.dtype())), dim, normalization, true);
  samples:
    - {self: [3, 10], dim: [1], normalization: 2, onesided: true}
    - {self: [5, 2, 3], dim: [2, 0], normalization: 0, onesided: true}
    - {self: [6], dim: [0], normalization: 1, onesided: false}

- op: _fft_c2r(Tensor self, int[] dim, int normalization, int last_dim_size) -> Tensor
  library: shape_of_inverse_real_transform
  terms: [self]
  derivative:
    self: _scale_mirrored(_fft_real(grad, dim, normalization), dim.back(), last_dim_size, 2)
  samples:
    - {self: {shape: [3, 6], dtype: complex}, dim: [1], normalization: 2, last_dim_size: 10}
    - {self: {shape: [3, 2, 3], dtype: complex}, dim: [2, 0], normalization: 0, last_dim_size: 5}

# Scales those frequencies of half a spectrum that also stand for their mirror images.
- op: _scale_mirrored(Tensor self, int dim, int points, float factor) -> Tensor
  map: self * where((loop.index(dim) == 0) | (2 * loop.index(dim) == points), 1, factor)
  accepts: inexact
  fuse_derivative: false
  derivative:
    self: _scale_mirrored(grad, dim, points, factor)
  samples: [{self: [2, 3], dim: 1, points: 4, factor: 0.5}]

- op: fft_fft(Tensor self, int? n=None, int dim=-1, str? norm=None) -> Tensor
  composite: fourier_transform(Transform::kForward, self, as_list(n), dim, norm)
  autocast: wide
  variants: [out]
  samples: &lines [{self: [3, 6]}, {self: [5, 2], n: 7, dim: 0, norm: ortho}, {self: [6], n: 3, norm: forward}]

- op: fft_fft2(Tensor self, int[1]? s=None, int[1] dim=[-2, -1], str? norm=None) -> Tensor
  composite: fourier_transform(Transform::kForward, self, s, dim, norm)
  autocast: wide
  variants: [out]
  samples: &planes [{self: [2, 3, 4]}, {self: [3, 2, 4], s: [3, 4], dim: [2, 0]}]

- op: fft_fftn(Tensor self, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  composite: fourier_transform(Transform::kForward, self, s, dim, norm)
  autocast: wide
  variants: [out]
  samples: *planes

- op: fft_ifft(Tensor self, int? n=None, int dim=-1, str? norm=None) -> Tensor
  composite: fourier_transform(Transform::kInverse, self, as_list(n), dim, norm)
  autocast: wide
  variants: [out]
  samples: *lines

- op: fft_ifft2(Tensor self, int[1]? s=None, int[1] dim=[-2, -1], str? norm=None) -> Tensor
  composite: fourier_transform(Transform::kInverse, self, s, dim, norm)
  autocast: wide
  variants: [out]
  samples: *planes

- op: fft_ifftn(Tensor self, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  composite: fourier_transform(Transform::kInverse, self, s, dim, norm)
  autocast: wide
  variants: [out]
  samples: *planes

- op: fft_rfft(Tensor self, int? n=None, int dim=-1, str? norm=None) -> Tensor
  composite: fourier_transform(Transform::kFromReal, self, as_list(n), dim, norm)
  autocast: wide
  variants: [out]
  samples: *lines

- op: fft_rfft2(Tensor self, int[1]? s=None, int[1] dim=[-2, -1], str? norm=None) -> Tensor
  composite: fourier_transform(Transform::kFromReal, self, s, dim, norm)
  autocast: wide
  variants: [out]
  samples: *planes

- op: fft_rfftn(Tensor self, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  composite: fourier_transform(Transform::kFromReal, self, s, dim, norm)
  autocast: wide
  variants: [out]
  samples: *planes

- op: fft_irfft(Tensor self, int? n=None, int dim=-1, str? norm=None) -> Tensor
  composite: fourier_transform(Transform::kToReal, self, as_list(n), dim, norm)
  autocast: wide
  variants: [out]
  samples: *lines

- op: fft_irfft2(Tensor self, int[1]? s=None, int[1] dim=[-2, -1], str? norm=None) -> Tensor
  composite: fourier_transform(Transform::kToReal, self, s, dim, norm)
  autocast: wide
  variants: [out]
  samples: *planes

- op: fft_irfftn(Tensor self, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  composite: fourier_transform(Transform::kToReal, self, s, dim, norm)
  autocast: wide
  variants: [out]
  samples: *planes

- op: fft_fftshift(Tensor self, int[1]? dim=None) -> Tensor
  composite: shift_spectrum(self, dim, false)
  samples: &shifts [{self: [3, 4]}, {self: [2, 5], dim: [1]}]

- op: fft_ifftshift(Tensor self, int[1]? dim=None) -> Tensor
  composite: shift_spectrum(self, dim, true)
  samples: *shifts

- op: fft_fftfreq(int n, float d=1.0, *, ScalarType? dtype=None, Device? device=None) -> Tensor
  composite: fft_ifftshift(frequencies(-(n / 2), n - n / 2, n, d, dtype, device))
  samples: &counts [{n: 5}, {n: 4, d: 0.5}]

- op: fft_rfftfreq(int n, float d=1.0, *, ScalarType? dtype=None, Device? device=None) -> Tensor
  composite: frequencies(0, n / 2 + 1, n, d, dtype, device)
  samples: *counts

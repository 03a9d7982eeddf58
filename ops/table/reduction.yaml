- op: sum.dim_IntList(Tensor self, int[]? dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  reduce: loop.sum(self)
  promote: accumulate
  out_overload: IntList_out
  autocast: wide
  terms: [self]
  derivative:
    self: spread(grad, self.sizes(), dim, keepdim)
  samples: &over_dims
    - {self: [2, 3, 4], dim: [0, -1]}
    - {self: [3, 1, 4], dim: [1], keepdim: true}
    - {self: [5, 35], dim: [0]}
    - {self: [3, 67], dim: [1]}
    - {self: [0, 3], dim: [1]}
    - {self: [], dim: [0]}
  bench: {self: [1024, 1024], dim: [0]}

- op: sum(Tensor self, *, ScalarType? dtype=None) -> Tensor
  reduce: loop.sum(self)
  promote: accumulate
  autocast: wide
  terms: [self]
  derivative:
    self: grad.expand(self.sizes())
  samples: &over_all [{self: [2, 3]}, {self: [131]}, {self: []}, {self: [2, 0]}]
  bench: {self: [1024, 1024]}

- op: sum_to_size(Tensor self, int[] size) -> Tensor
  composite: compose_sum_to_size
  samples: [{self: [2, 3, 4], size: [3, 1]}]

- op: mean.dim(Tensor self, int[]? dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  reduce: loop.sum(self) / loop.count()
  accepts: inexact
  out_overload: out
  terms: [self]
  derivative:
    self: spread_evenly(grad, self.sizes(), dim, keepdim)
  samples: *over_dims

- op: mean(Tensor self, *, ScalarType? dtype=None) -> Tensor
  reduce: loop.sum(self) / loop.count()
  accepts: inexact
  out_overload: dtype_out
  terms: [self]
  derivative:
    self: spread_evenly(grad, self.sizes(), {}, true)
  samples: *over_all

- op: prod.dim_int(Tensor self, int dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  reduce: loop.product(self)
  promote: accumulate
  out_overload: int_out
  autocast: wide
  derivative:
    self: product_gradient(grad, self, dim, keepdim, backward.is_recorded())
  samples: &over_one_dim
    - {self: [3, 4, 2], dim: 1}
    - {self: [2, 5], dim: -1, keepdim: true}
    - {self: [], dim: 0}

- op: prod(Tensor self, *, ScalarType? dtype=None) -> Tensor
  reduce: loop.product(self)
  promote: accumulate
  autocast: wide
  derivative:
    self: product_gradient(grad, self, {}, false, backward.is_recorded())
  samples: [{self: [2, 3]}, {self: [0]}]

- op: _product_without_zeros(Tensor self, int[] dim, bool keepdim) -> (Tensor product, Tensor zeros)
  reduce: Values({loop.product(where(self == 0, 1, self)), loop.sum(where(self == 0, 1, 0))})
  derivative: none

- op: _product_of_others(Tensor self, Tensor product, Tensor zeros) -> Tensor
  map: where(self == 0, where(zeros == 1, product, 0), where(zeros == 0, product / self, 0))
  accepts: inexact
  derivative: none

- op: amax(Tensor self, int[] dim=[], bool keepdim=False) -> Tensor
  reduce: loop.max(self)
  derivative:
    self: share_among(grad, self == spread(result, self.sizes(), dim, keepdim), dim, keepdim)
  samples: *over_dims

- op: amin(Tensor self, int[] dim=[], bool keepdim=False) -> Tensor
  reduce: loop.min(self)
  derivative:
    self: share_among(grad, self == spread(result, self.sizes(), dim, keepdim), dim, keepdim)
  samples: *over_dims

- op: max(Tensor self) -> Tensor
  reduce: loop.max(self)
  out_overload: unary_out
  derivative:
    self: share_among(grad, (self == result) | self.isnan(), {}, true)
  samples: [{self: [2, 3]}]

- op: min(Tensor self) -> Tensor
  reduce: loop.min(self)
  out_overload: unary_out
  derivative:
    self: share_among(grad, (self == result) | self.isnan(), {}, true)
  samples: [{self: [2, 3]}]

- op: _first_position(Tensor self, Tensor best, int[] dim, bool keepdim) -> Tensor
  reduce: |
    const Value position = cast(loop.index(), loop.count() <= INT32_MAX ? int32 : int64);
    return loop.min(where(self == best, position, where(isnan(self), position, loop.count())));
  result: int64
  derivative: none

- op: argmax(Tensor self, int? dim=None, bool keepdim=False) -> Tensor
  composite: _first_position(self, self.detach().amax(as_list(dim), true), as_list(dim), keepdim)
  variants: [out]
  samples: &over_optional_dim [{self: [3, 40], dim: 1}, {self: [3, 4], dim: 0, keepdim: true}, {self: [2, 3]}]

- op: argmin(Tensor self, int? dim=None, bool keepdim=False) -> Tensor
  composite: _first_position(self, self.detach().amin(as_list(dim), true), as_list(dim), keepdim)
  variants: [out]
  samples: *over_optional_dim

- op: max.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  composite: pick(self, dim, self.argmax(dim, true), keepdim)
  variants: [out]
  out_overload: dim_max
  samples: *over_one_dim

- op: min.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  composite: pick(self, dim, self.argmin(dim, true), keepdim)
  variants: [out]
  out_overload: dim_min
  samples: *over_one_dim

- op: any.dim(Tensor self, int dim, bool keepdim=False) -> Tensor
  reduce: loop.any(self)
  out_overload: out
  derivative: none
  samples: *over_one_dim

- op: any(Tensor self) -> Tensor
  reduce: loop.any(self)
  out_overload: all_out
  derivative: none
  samples: *over_all

- op: any.dims(Tensor self, int[]? dim=None, bool keepdim=False) -> Tensor
  reduce: loop.any(self)
  empty_dim_reduces: false
  derivative: none
  samples: &over_listed_dims [{self: [2, 3, 2], dim: [0, -1]}, {self: [2, 3], dim: []}, {self: [2, 3], keepdim: true}]

- op: all.dim(Tensor self, int dim, bool keepdim=False) -> Tensor
  reduce: loop.all(self)
  out_overload: out
  derivative: none
  samples: *over_one_dim

- op: all(Tensor self) -> Tensor
  reduce: loop.all(self)
  out_overload: all_out
  derivative: none
  samples: *over_all

- op: all.dims(Tensor self, int[]? dim=None, bool keepdim=False) -> Tensor
  reduce: loop.all(self)
  empty_dim_reduces: false
  derivative: none
  samples: *over_listed_dims

# Deviations from a mean found beforehand: a mean of squares would cancel.
- op: _mean_square_deviation(Tensor self, Tensor center, int[] dim, bool keepdim, float correction) -> Tensor
  reduce: loop.sum(squared_modulus(self - center)) / std::max(0.0, loop.count() - correction)
  accepts: inexact
  holomorphic: false
  derivative:
    self, center: deviation_gradients(grad, self, center, dim, keepdim, correction)
  samples: [{self: [3, 4], center: [3, 1], dim: [1], keepdim: false, correction: 1}]

- op: _moments(Tensor self, int[] dim, bool keepdim, float correction) -> (Tensor variance, Tensor mean)
  composite: |
    const Tensor mean = self.mean(dim, true);
    const Tensor variance = _mean_square_deviation(self, mean, dim, keepdim, correction);
    return Pair(variance, mean.view(variance.sizes()));
  holomorphic: false
  derivative:
    self: moments_gradient(grads, self, mean, dim, keepdim, correction)

- op: _scaled_deviation(Tensor self, Tensor center, Tensor scale) -> Tensor
  map: (self - center) * scale
  accepts: inexact
  derivative:
    self: grad * scale
    center: -grad * scale
    scale: grad * (self - center)

- op: var.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> Tensor
  composite: std::get<0>(wide_moments(self, dim, correction, keepdim)).to(real_dtype(self.dtype()))
  variants: [out]
  samples: &spread_samples
    - {self: [3, 4]}
    - {self: [3, 4, 2], dim: [0, 2], correction: 0, keepdim: true}

# In C++ `unbiased` would take the number that was meant as a correction.
- op: var.dim(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False) -> Tensor
  composite: "self.var(dim, unbiased ? 1 : 0, keepdim)"
  by_name_only: true
  variants: [out]
  out_overload: out
  samples: [{self: [3, 4], dim: [1], unbiased: false}]

- op: var_mean.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> (Tensor, Tensor)
  composite: |
    const auto [variance, mean] = wide_moments(self, dim, correction, keepdim);
    return Pair(variance.to(real_dtype(self.dtype())), mean.to(self.dtype()));
  samples: *spread_samples

# Constant input has a standard deviation whose gradient is 0, not 0 / 0.
- op: _root_of_variance(Tensor self) -> Tensor
  map: sqrt(self)
  accepts: floating
  derivative:
    self: grad * _reciprocal_or_zero(2 * result)
  domain: {self: [0.2, 9]}

- op: std.correction(Tensor self, int[]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> Tensor
  composite: _root_of_variance(std::get<0>(wide_moments(self, dim, correction, keepdim))).to(real_dtype(self.dtype()))
  variants: [out]
  samples: *spread_samples

- op: logsumexp(Tensor self, int[] dim, bool keepdim=False) -> Tensor
  composite: compose_logsumexp
  autocast: wide
  variants: [out]
  samples: *over_dims

- op: _log_of_sum(Tensor self, int[] dim, bool keepdim) -> Tensor
  composite: compose_log_of_sum
  derivative:
    self: spread(grad, self.sizes(), dim, keepdim) * (self - spread(result, self.sizes(), dim, keepdim)).exp()

- op: linalg_vector_norm(Tensor self, Scalar ord=2, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  composite: |
    check_inexact(self);
    const DType wanted = dtype.value_or(self.dtype());
    check<TypeError>(promote_types(self.dtype(), wanted) == wanted, "{} cannot hold {}", wanted, self.dtype());
    check<TypeError>(is_complex(wanted) == self.is_complex(), "{} is real, but {} is not", self.dtype(), wanted);
    return _vector_norm(self.to(wanted), ord.to<double>(), dim, keepdim);
  autocast: wide
  variants: [out]
  samples:
    - {self: [3, 37], dim: [1]}
    - {self: [2, 3, 2], ord: 1, dim: [0, 2], keepdim: true}
    - {self: [5], ord: 0}
    - {self: [2, 4], ord: 3.5}
    - {self: [2, 4], ord: -1, dim: [0]}
    - {self: [2, 0], dim: [1]}
  bench: {self: [1024, 1024], dim: [1]}

- op: _vector_norm(Tensor self, float ord, int[] dim, bool keepdim) -> Tensor
  reduce: |
    check(ord >= 0 || loop.count() > 0, "nothing has no norm of the order {}", ord);
    if (ord == kInfinity || ord == -kInfinity) return ord > 0 ? loop.max(modulus(self)) : loop.min(modulus(self));
    if (ord == 0) return loop.sum(where(self == 0, 0, 1));
    return pow(loop.sum(ord == 2 ? squared_modulus(self) : pow(modulus(self), ord)), 1 / ord);
  accepts: inexact
  holomorphic: false
  derivative:
    self: norm_gradient(grad, self, result, ord, dim, keepdim)
  samples: [{self: [3, 4], ord: .inf, dim: [1], keepdim: false}, {self: [3, 4], ord: -.inf, dim: [], keepdim: true}]

- op: _cumsum(Tensor self, int dim) -> Tensor
  lower: lower_scan(lowering, self, dim, KR_COMBINE_SUM)
  terms: [self]
  derivative:
    self: grad.flip(dim).cumsum(dim).flip(dim)

- op: cumsum(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor
  composite: _cumsum(self.to(accumulation_dtype(self, dtype)), dim)
  autocast: wide
  variants: [in_place, out]
  samples: [{self: [3, 4, 2], dim: 1}, {self: [2, 70], dim: -1}, {self: [], dim: 0}, {self: [0, 2], dim: 0}]
  bench: {self: [1024, 1024], dim: 1}

- op: _cumprod(Tensor self, int dim) -> Tensor
  lower: lower_scan(lowering, self, dim, KR_COMBINE_PRODUCT)
  composite: polar(self.abs().cumprod(dim), self.angle().cumsum(dim))
  derivative:
    self: cumprod_gradient(grad, self, result, dim)

- op: cumprod(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor
  composite: _cumprod(self.to(accumulation_dtype(self, dtype)), dim)
  autocast: wide
  variants: [in_place, out]
  samples: [{self: [2, 5, 2], dim: 1}, {self: [], dim: 0}, {self: [0], dim: 0}]

- op: sort(Tensor self, int dim=-1, bool descending=False) -> (Tensor values, Tensor indices)
  lower: lower_sort
  out_overload: values
  derivative:
    self: zeros_like(grad).scatter_(dim, indices, grad)
  samples: [{self: [2, 37]}, {self: [4, 3], dim: 0, descending: true}, {self: []}]
  bench: {self: [256, 1024]}

- op: argsort(Tensor self, int dim=-1, bool descending=False) -> Tensor
  composite: std::get<1>(self.sort(dim, descending))
  samples: [{self: [2, 5]}]

- op: _top_positions(Tensor self, int k, int dim, bool largest) -> Tensor
  shape: shape_of_top_positions
  composite: compose_top_positions
  derivative: none
  samples: [{self: [3, 70], k: 3, dim: -1, largest: true}, {self: [40, 2], k: 2, dim: 0, largest: false}]

- op: topk(Tensor self, int k, int dim=-1, bool largest=True, bool sorted=True) -> (Tensor values, Tensor indices)
  composite: pick(self, dim, _top_positions(self, k, dim, largest), true)
  variants: [out]
  out_overload: values
  samples: [{self: [2, 5], k: 2}, {self: [4, 2], k: 3, dim: 0, largest: false}]

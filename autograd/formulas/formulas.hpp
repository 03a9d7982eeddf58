// Derivative formulas that are too long for the table. They are written in operators, so they run
// on every backend and differentiate again.
#pragma once

#include <cmath>
#include <keyrail/autograd/derivative.hpp>
#include <keyrail/core/check.hpp>
#include <keyrail/ops/formula_terms.hpp>
#include <keyrail/ops/ops.hpp>
#include <keyrail/ops/world.hpp>

namespace keyrail::autograd {

/// Tells the generator that a formula reads only the metadata of its argument.
template <class T>
const T& shape_of(const T& tensors) {
  return tensors;
}

// So that a formula also holds where `with_scalar` has made one of its tensors a number.
inline Scalar log(Scalar x) {
  if (!x.is_complex()) return std::log(x.real());
  return Scalar::complex(std::log(std::hypot(x.real(), x.imag())), std::atan2(x.imag(), x.real()));
}
inline Tensor where(bool condition, Scalar yes, const Tensor& no) {
  return condition ? full_like(no, yes) : no;
}

inline Tensor scaled(const Tensor& grad, Scalar factor) {
  return factor == 1 ? grad : grad * factor;
}

/// For an input without a formula, whose gradient would otherwise pass for 0.
inline Tensor refuse_derivative(const Tensor& /*grad*/, std::string_view input) {
  fail("has no derivative by '{}'", input);
}

// distance.cpp
std::tuple<Tensor, Tensor, Tensor, Tensor> distance_pull_gradients(const Tensor& grad,
                                                                   const Tensor& gap,
                                                                   const Tensor& distance,
                                                                   const Tensor& weight, double p);

// layout.cpp

/// Zeros of shape `sizes`, but for `grad` in the part that `view` shows.
Tensor embed(const Tensor& grad, IntList sizes, auto view) {
  Tensor whole = grad.new_zeros(sizes);
  view(whole).copy_(grad);
  return whole;
}

/// For any two geometries on one storage, even overlapping ones.
Tensor strided_gradient(const Tensor& grad, const Geometry& input, const Geometry& output);
Tensor as_strided_gradient(const Tensor& grad, const Tensor& self, IntList size, IntList stride,
                           std::optional<int64_t> storage_offset);
Tensor split_gradient(TensorList grads, IntList sizes, IntList split_sizes, int64_t dim);
Tensor unbind_gradient(TensorList grads, int64_t dim);
Tensors cat_gradient(const Tensor& grad, TensorList tensors, int64_t dim);
Tensors block_diag_gradient(const Tensor& grad, TensorList tensors);
Tensor unfold_gradient(const Tensor& grad, IntList sizes, int64_t dim, int64_t step);
Tensor glu_gradient(const Tensor& grad, const Tensor& self, int64_t dim, bool is_recorded);
Dims inverse_permutation(IntList dims);
Dims negated(IntList values);

/// As a matrix whose rows lie along the last dimension.
Tensor as_rows(const Tensor& x);

/// In the layout of the factor, which is often a parameter's transpose.
Tensor right_factor_gradient(const Tensor& grad, const Tensor& left, IntList right_strides);

// scattering.cpp

Tensor scatter_source_gradient(const Tensor& grad, int64_t dim, const Tensor& index, IntList sizes);
std::tuple<Tensor, Tensor> scatter_combine_gradients(const Tensor& grad, const Tensor& self,
                                                     int64_t dim, const Tensor& index,
                                                     const Tensor& src, std::string_view reduce,
                                                     const Tensor& result);

// segments.cpp

/// For any `reduce` but "sum". That of "prod" has one further derivative at zeros.
Tensor segment_gradient(const Tensor& grad, const Tensor& data, const Tensor& bounds,
                        std::string_view reduce, const Tensor& result, bool is_recorded);

// normalization.cpp
std::tuple<Tensor, Tensor, Tensor> layer_norm_second_gradients(
    TensorList grads, const Tensor& grad_output, const Tensor& input, const Tensor& weight,
    const Tensor& mean, const Tensor& rstd);

// reduction.cpp

/// Shows a reduction's result at every element that went into it.
Tensor spread(const Tensor& reduced, IntList sizes, IntList dims, bool keepdim);
Tensor spread_evenly(const Tensor& grad, IntList sizes, IntList dims, bool keepdim);
Tensor share_among(const Tensor& grad, const Tensor& ties, IntList dims, bool keepdim);
Tensor moments_gradient(TensorList grads, const Tensor& self, const Tensor& mean, IntList dims,
                        bool keepdim, double correction);
std::tuple<Tensor, Tensor> deviation_gradients(const Tensor& grad, const Tensor& self,
                                               const Tensor& center, IntList dims, bool keepdim,
                                               double correction);
Tensor norm_gradient(const Tensor& grad, const Tensor& self, const Tensor& norm, double order,
                     IntList dims, bool keepdim);

// Both hold at zeros. `dim` is one dimension, or none for all.
Tensor product_gradient(const Tensor& grad, const Tensor& self, IntList dim, bool keepdim,
                        bool is_recorded);
Tensor cumprod_gradient(const Tensor& grad, const Tensor& self, const Tensor& result, int64_t dim);

Tensor logcumsumexp_gradient(const Tensor& grad, const Tensor& self, const Tensor& result,
                             int64_t dim, bool is_recorded);

}  // namespace keyrail::autograd

#include "formulas/linear_algebra.hpp"

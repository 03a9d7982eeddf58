// What the table's formulas and the files beside this one have in common. A function that the table
// gives by name alone is declared for it in generated/definitions.hpp.
#pragma once

#include <keyrail/core/check.hpp>
#include <keyrail/dispatcher/lowering.hpp>
#include <keyrail/ops/boxing.hpp>
#include <keyrail/ops/ops.hpp>

namespace keyrail {

using Pair = std::tuple<Tensor, Tensor>;
using Triple = std::tuple<Tensor, Tensor, Tensor>;

/// A Scalar argument as a shape rule sees it: without its value.
struct ScalarPlace {
  int position;
};

/// In the type that its arithmetic runs in, so that a decomposition rounds only once.
inline Tensor widen(const Tensor& x) {
  return x.is_floating_point() ? x.to(widened(x.dtype())) : x;
}

/// A dense layout in the order of `model`'s strides.
inline Dims strides_like(const TensorHandle& model) {
  return strides_like(model.impl(), model.sizes());
}

inline bool may_be_differentiated(const Tensor& x) {
  return x.is_inexact() &&
         (keys_of(x.impl()).has(Key::kAutograd) || thread_keys.included.has(Key::kTransform));
}

inline void check_floating(const TensorHandle& tensor) {
  check<TypeError>(tensor.is_floating_point(), "takes floating dtypes, not {}", tensor.dtype());
}

inline void check_inexact(const TensorHandle& tensor) {
  check<TypeError>(tensor.is_inexact(), "takes floating and complex dtypes, not {}",
                   tensor.dtype());
}

inline void check_real(const TensorHandle& tensor) {
  check<TypeError>(!tensor.is_complex(), "does not take complex numbers");
}

inline void check_same_dtype(const TensorHandle& a, const TensorHandle& b) {
  check<TypeError>(a.dtype() == b.dtype(), "the dtypes {} and {} differ", a.dtype(), b.dtype());
}

/// An undefined tensor passes.
inline void check_shape(const TensorHandle& tensor, std::string_view name, IntList sizes) {
  if (!tensor.defined()) return;
  check(tensor.sizes() == sizes, "'{}' has the shape {}, not {}", name, tensor.sizes(), sizes);
}

/// An undefined tensor passes.
inline void check_tensor(const TensorHandle& tensor, std::string_view name, IntList sizes,
                         DType dtype) {
  check_shape(tensor, name, sizes);
  if (!tensor.defined()) return;
  check<TypeError>(tensor.dtype() == dtype, "'{}' is {}, not {}", name, tensor.dtype(), dtype);
}

/// A vector, seen so that it broadcasts along `dim` of a tensor with `rank` dimensions.
inline Tensor lying_along(const Tensor& vector, int64_t dim, int64_t rank) {
  return vector.view(join(vector.numel(), Dims(rank - dim - 1, 1)));
}

/// Each part of a tensor costs memory, even if it is empty.
inline void check_part_count(int64_t count) {
  check(count <= 1 << 24, "{} parts are more than 2^24", count);
}

inline Generator::State next_state(Generator* generator) {
  return (generator != nullptr ? *generator : default_generator()).next();
}

/// Among indices, bytes count as flags and not as positions.
inline bool is_mask(const TensorHandle& index) { return index.dtype() <= uint8; }

// foreach.cpp
void run_foreach(const Call& call, const Operator& op);

// view.cpp
using Geometries = SmallVector<Geometry, 4>;
void add_view(const Call& call, const Geometry& geometry);
/// A geometry in elements of another dtype.
using Reinterpreted = std::pair<Geometry, DType>;
void add_view(const Call& call, const Reinterpreted& view);
void add_view(const Call& call, const Geometries& geometries);
Geometry view_expanded(const Tensor& self, IntList size);
Geometry view_without_units(const Tensor& self, std::uint64_t dims);

// collective.cpp
/// The whole sum, or this rank's share of its first dimension.
Tensor sum_over_ranks(const Tensor& self, bool scatters);

// complex.cpp
/// Throws unless the first two arguments could be the parts of complex numbers.
void check_parts(const Lowering& lowering);
Reinterpreted view_of_parts(const Tensor& self);
Reinterpreted view_of_pairs(const Tensor& self);
/// `matmul` of complex matrices, or batches of them.
Tensor complex_product(const Tensor& left, const Tensor& right);

// matrix.cpp
/// Throws unless both are vectors.
Tensor as_column(const Tensor& vector, const Tensor& row);
/// beta * addend + alpha * term. With beta 0 the addend's NaNs do not spread.
Tensor weighted_sum(const Tensor& addend, Scalar beta, const Tensor& term, Scalar alpha);

// creation.cpp
Tensor allocate(IntList sizes, IntList strides, std::optional<DType> dtype,
                std::optional<Device> device);
/// `empty` without a dispatch, for the tables that a decomposition fills at once.
inline Tensor new_table(IntList sizes, DType dtype, const Tensor& model) {
  element_count(sizes);
  return allocate(sizes, contiguous_strides(sizes), dtype, model.device());
}
DType dtype_for(Span<Scalar> numbers);
/// A number of the kind of `dtype`: as an integer it loses its fraction.
Scalar as_element(Scalar number, DType dtype);

inline Scalar hard_limit(const Tensor& self, Scalar limit) {
  check<TypeError>(self.dtype() != bool_, "does not take bool");
  return as_element(limit, self.dtype());
}

// reduction.cpp
inline IntList as_list(const std::optional<int64_t>& dim) {
  return dim ? IntList(*dim) : IntList();
}
DType accumulation_dtype(const Tensor& self, std::optional<DType> dtype);
Pair pick(const Tensor& self, int64_t dim, const Tensor& indices, bool keepdim);
Pair wide_moments(const Tensor& self, IntList dim, std::optional<Scalar> correction, bool keepdim);
void lower_scan(Lowering& lowering, const Place& self, int64_t dim, kr_combiner combiner);

// elementwise.cpp
/// A number as a 0-dim tensor, of the dtype that a floating operator gives for `partner`.
Tensor floating_operand(Scalar number, const Tensor& partner);

// order_statistics.cpp
Pair median_along(const Tensor& self, int64_t dim, bool keepdim, bool skips_nan);
Tensor median_of_all(const Tensor& self, bool skips_nan);

// scans.cpp
Tensor complex_logcumsumexp(const Tensor& self, int64_t dim);
Pair running_extreme(const Tensor& self, int64_t dim, bool largest);

// scattering.cpp
kr_combiner combiner_named(std::string_view reduce);
/// The element that `combiner` passes over.
Scalar identity_of(kr_combiner combiner, DType dtype);

// unique.cpp
Triple unique_elements(const Tensor& self, bool sorts, bool with_inverse, bool with_counts);
Triple unique_slices(const Tensor& self, int64_t dim, bool sorts);

// indexing.cpp
void lower_gather(Lowering& lowering, const Place& self, int64_t dim, const Place& index);
void lower_scatter(Lowering& lowering, const Place& self, int64_t dim, const Place& index,
                   const Place& src, kr_combiner combiner);
Tensor index_along(const Tensor& self, int64_t dim, const Tensor& index);

// positions.cpp
/// True at the slices along `dim` that `index` names. It broadcasts to `self`.
Tensor mask_of_slices(const Tensor& self, int64_t dim, const Tensor& index);

}  // namespace keyrail

#include "definitions/fourier.hpp"
#include "definitions/layers.hpp"
#include "definitions/linear_algebra.hpp"

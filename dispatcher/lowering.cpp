#include <cmath>
#include <keyrail/core/check.hpp>
#include <keyrail/dispatcher/lowering.hpp>
#include <limits>

namespace keyrail {
namespace {

template <class T>
kr_scalar convert_to(const Scalar& scalar, bool must_fit) {
  const auto real = scalar.to<double>();
  bool fits = true;
  kr_scalar result{};
  if constexpr (std::is_same_v<T, bool>) {
    result.integer = real != 0;
  } else if constexpr (std::is_integral_v<T>) {
    using Limits = std::numeric_limits<T>;
    if (is_inexact(scalar.dtype())) {
      fits = scalar.fits<T>();
    } else if (must_fit) {  // a negative number wraps into an unsigned type, as in C
      const int64_t lowest = Limits::is_signed ? Limits::min() : -int64_t{Limits::max()};
      fits = scalar.to<int64_t>() >= lowest && scalar.to<int64_t>() <= Limits::max();
    }
    if (fits) result.integer = scalar.to<T>();
  } else {
    result.real = static_cast<T>(real);
    fits = !must_fit || std::isfinite(result.real) || !std::isfinite(real);
  }
  check(fits, "{} does not fit in {}", scalar, dtype_of<T>());
  return result;
}

}  // namespace

kr_scalar convert_scalar(const Scalar& scalar, DType dtype, bool must_fit) {
  if (is_complex(dtype)) return convert_scalar(scalar.real(), real_dtype(dtype), must_fit);
  return visit_dtype(dtype, [&]<class T>(T) { return convert_to<T>(scalar, must_fit); });
}

Lowering::Lowering(const Operator& op, Span<Arg> args, Device device)
    : op_(op), args_(args), device_(device), unfilled_(op.definition().written) {}

std::optional<Scalar> Lowering::fixed_scalar(int position) const {
  const Scalar scalar = args_[position].scalar();
  if ((op_.definition().selects_code >> position & 1) != 0 && is_simple(scalar)) return scalar;
  return std::nullopt;
}

Place Lowering::add_output(IntList sizes, IntList strides, DType dtype, Casting casting) {
  const int64_t numel = element_count(sizes);
  if (unfilled_ != 0) {
    Place target = input(std::countr_zero(unfilled_));
    unfilled_ &= unfilled_ - 1;
    if (target.sizes() == sizes &&
        (casting == kAnyDType ? can_cast(dtype, target.dtype()) : dtype == target.dtype())) {
      return target;
    }
    check(op_.definition().functional != nullptr, "cannot write {}{} to a tensor of {}{}", dtype,
          sizes, target.dtype(), target.sizes());
  }
  new_outputs_.push_back(
      TensorHandle(make_ref<TensorImpl>(Geometry{sizes, strides}, numel, dtype, device_)));
  return {new_outputs_.back(), static_cast<int>(args_.size() + new_outputs_.size() - 1)};
}

}  // namespace keyrail

// Subscripts: what Python writes as `x[0, 1:3, None, ..., mask]`.
#pragma once

#include <keyrail/ops/tensor.hpp>
#include <variant>

namespace keyrail {

/// Every `step`-th position from `start` up to `stop`. A negative bound counts from the end.
struct Slice {
  std::optional<int64_t> start = {};
  std::optional<int64_t> stop = {};
  int64_t step = 1;
};

/// Adds a dimension of size 1.
inline constexpr struct NewAxis {
} kNewAxis;

/// Stands for all the dimensions that the other subscripts leave over.
inline constexpr struct Ellipsis {
} kEllipsis;

/// One subscript. A tensor holds positions, or is a mask if it is bool. A bool adds a dimension of
/// size 1 if true and 0 if false.
class Index {
 public:
  template <std::integral T>
  Index(T number) : value_(std::conditional_t<std::same_as<T, bool>, bool, int64_t>(number)) {}
  Index(Slice slice) : value_(slice) {}
  Index(NewAxis tag) : value_(tag) {}
  Index(Ellipsis tag) : value_(tag) {}
  Index(Tensor tensor) : value_(std::move(tensor)) {}

  /// Null unless the subscript is a `T`.
  template <class T>
  const T* as() const {
    return std::get_if<T>(&value_);
  }

 private:
  std::variant<int64_t, bool, Slice, NewAxis, Ellipsis, Tensor> value_;
};

/// A view of `self`, or a copy if a subscript is a bool, a mask or a tensor with dimensions.
Tensor get_items(const Tensor& self, Span<Index> subscripts);

/// Writes `value`, broadcast and converted, to the elements that `get_items` would read.
void set_items(const Tensor& self, Span<Index> subscripts, const Tensor& value);
void set_items(const Tensor& self, Span<Index> subscripts, Scalar value);

}  // namespace keyrail

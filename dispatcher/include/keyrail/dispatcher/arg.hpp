#pragma once

#include <keyrail/core/generator.hpp>
#include <keyrail/core/scalar.hpp>
#include <keyrail/core/tensor_impl.hpp>
#include <optional>
#include <string_view>

namespace keyrail {

/// One argument of a call, in two words. It borrows tensors, lists, strings and complex numbers
/// from the caller.
class Arg {
 public:
  enum class Kind : std::uint8_t {
    kNone,
    kTensor,
    kTensors,
    kBool,
    kInt,
    kFloat,
    kComplex,
    kInts,
    kString,
    kDType,
    kDevice,
    kGenerator,
    kFloats,
  };

  Arg() = default;
  Arg(std::nullopt_t /*none*/) {}
  Arg(const TensorHandle& tensor) : Arg(tensor.defined() ? Kind::kTensor : Kind::kNone, &tensor) {}
  template <std::derived_from<TensorHandle> T>
  Arg(Span<T> tensors)
      : Arg(Kind::kTensors, static_cast<const TensorHandle*>(tensors.data()), tensors.size()) {
    static_assert(sizeof(T) == sizeof(TensorHandle));
  }
  Arg(const Scalar& number) : payload_{.number = number.raw()} {
    kind_ = number.dtype() == float64 ? Kind::kFloat : Kind::kInt;
    if (number.dtype() == bool_) kind_ = Kind::kBool;
    if (number.is_complex()) *this = Arg(Kind::kComplex, number.parts(), 2);
  }
  template <class T>
    requires std::is_arithmetic_v<T>
  Arg(T number) : Arg(Scalar(number)) {}
  Arg(IntList list) : Arg(Kind::kInts, list.data(), list.size()) {}
  template <std::same_as<double> T>
  Arg(Span<T> list) : Arg(Kind::kFloats, list.data(), list.size()) {}
  Arg(std::string_view text) : Arg(Kind::kString, text.data(), text.size()) {}
  Arg(const char* text) : Arg(std::string_view(text)) {}
  Arg(DType dtype) : payload_{.number{static_cast<int64_t>(dtype)}}, kind_(Kind::kDType) {}
  Arg(Device device) : Arg(Kind::kDevice, &device.impl()) {}
  Arg(Generator* generator) : Arg(generator ? Kind::kGenerator : Kind::kNone, generator) {}
  template <class T>
  Arg(const std::optional<T>& value) : Arg(value ? Arg(*value) : Arg()) {}

  Kind kind() const { return kind_; }
  bool is_none() const { return kind_ == Kind::kNone; }
  bool is_tensor() const { return kind_ == Kind::kTensor; }
  bool is_number() const { return kind_ >= Kind::kBool && kind_ <= Kind::kComplex; }

  bool is_sequence() const {
    return kind_ == Kind::kInts || kind_ == Kind::kString || kind_ == Kind::kFloats;
  }

  bool has_bytes() const { return is_sequence() || kind_ == Kind::kComplex; }

  // These trust the caller to know the kind. None reads as an undefined tensor or an empty list.
  const TensorHandle& tensor() const { return is_none() ? kUndefined : *as<TensorHandle>(); }
  int64_t integer() const { return payload_.number.integer; }
  Scalar scalar() const {
    if (kind_ == Kind::kFloat) return {payload_.number, float64};
    if (kind_ == Kind::kComplex) [[unlikely]]
      return complex_number();
    return {payload_.number, kind_ == Kind::kInt ? int64 : bool_};
  }
  IntList ints() const { return IntList(as<int64_t>(), size_); }
  Span<double> floats() const { return {as<double>(), size_}; }
  std::string_view string() const { return {as<char>(), size_}; }
  DType dtype() const { return static_cast<DType>(integer()); }
  Device device() const { return Device(*as<DeviceImpl>()); }
  Generator* generator() const { return as<Generator>(); }

  /// What a list of numbers, a string or a complex number borrows, or nothing for any other kind.
  Span<char> bytes() const {
    const bool has_words = kind_ != Kind::kString && has_bytes();
    return {as<char>(), has_words ? size_ * sizeof(int64_t) : kind_ == Kind::kString ? size_ : 0};
  }

  /// The same argument, borrowing from a copy of its `bytes()`.
  Arg borrowing(const void* copy) const { return {kind_, copy, size_}; }

  /// The tensor, the tensors of a list, or none for any other kind.
  Span<TensorHandle> tensors() const {
    return {as<TensorHandle>(), is_tensor() ? 1 : kind_ == Kind::kTensors ? size_ : 0};
  }

 private:
  Arg(Kind kind, const void* pointer, std::size_t size = 0)
      : payload_{pointer}, size_(size), kind_(kind) {}

  template <class T>
  T* as() const {
    return static_cast<T*>(const_cast<void*>(payload_.pointer));
  }

  Scalar complex_number() const;

  static const TensorHandle kUndefined;

  union {
    const void* pointer;
    kr_scalar number;
  } payload_{};
  std::uint32_t size_ = 0;
  Kind kind_ = Kind::kNone;
};

using Args = SmallVector<Arg, 4>;

/// The tensors that a call makes. What it writes in place is not among them.
using Results = SmallVector<TensorHandle, 3>;

}  // namespace keyrail

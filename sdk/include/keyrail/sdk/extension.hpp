// Adding an operator or a derivative in C++. See extension.h for the rules.
#pragma once

#include <keyrail/sdk/plugin.h>

#include <algorithm>
#include <concepts>
#include <initializer_list>
#include <keyrail/sdk/error.hpp>
#include <keyrail/sdk/kernel.hpp>
#include <utility>
#include <vector>

namespace keyrail::sdk {

/// Set before the backend is constructed. Hidden, so that each plugin has its own.
[[gnu::visibility("hidden")]] inline const kr_host* host_table = nullptr;

/// Owns a reference to one of the host's tensors, or to none.
class TensorRef {
 public:
  TensorRef() = default;
  TensorRef(const TensorRef& other) : TensorRef(share(other.tensor_)) {}
  TensorRef(TensorRef&& other) noexcept : tensor_(other.leak()) {}
  TensorRef& operator=(TensorRef other) noexcept {
    std::swap(tensor_, other.tensor_);
    return *this;
  }
  ~TensorRef() {
    if (tensor_ != nullptr) host_table->release_tensor(tensor_);
  }

  static TensorRef adopt(kr_tensor* tensor) { return TensorRef(tensor); }
  static TensorRef share(kr_tensor* tensor) {
    if (tensor != nullptr) host_table->retain_tensor(tensor);
    return TensorRef(tensor);
  }

  explicit operator bool() const { return tensor_ != nullptr; }
  kr_tensor* get() const { return tensor_; }
  kr_tensor* leak() { return std::exchange(tensor_, nullptr); }

  Integers sizes() const { return {layout().sizes, static_cast<std::size_t>(layout().rank)}; }
  kr_dtype dtype() const { return layout().dtype; }

 private:
  explicit TensorRef(kr_tensor* tensor) : tensor_(tensor) {}

  kr_layout layout() const {
    if (tensor_ == nullptr) throw Error(KR_ERROR, "a tensor is absent, or was not saved");
    return host_table->layout_of(tensor_);
  }

  kr_tensor* tensor_ = nullptr;
};

/// An argument for `call`. It borrows tensors, lists and strings.
struct Value : kr_value {
  Value() : kr_value{} {}
  Value(const kr_value& value) : kr_value(value) {}
  Value(const TensorRef& tensor)
      : kr_value{tensor ? KR_VALUE_TENSOR : KR_VALUE_NONE, 0, {}, tensor.get()} {}
  Value(double real) : kr_value{KR_VALUE_REAL, 0, {.real = real}, nullptr} {}
  template <std::integral T>
  Value(T integer)
      : kr_value{std::same_as<T, bool> ? KR_VALUE_BOOL : KR_VALUE_INTEGER,
                 0,
                 {static_cast<std::int64_t>(integer)},
                 nullptr} {}
  Value(Integers list)
      : kr_value{KR_VALUE_INTEGERS, static_cast<std::int32_t>(list.size()), {}, list.data()} {}
  Value(std::string_view text)
      : kr_value{KR_VALUE_STRING, static_cast<std::int32_t>(text.size()), {}, text.data()} {}
  Value(const char* text) : Value(std::string_view(text)) {}

  TensorRef tensor() const {
    return TensorRef::share(
        kind == KR_VALUE_TENSOR ? static_cast<kr_tensor*>(const_cast<void*>(data)) : nullptr);
  }
  std::int64_t integer() const { return number.integer; }
  double real() const {
    return kind == KR_VALUE_REAL ? number.real : static_cast<double>(number.integer);
  }
  Integers integers() const {
    return {static_cast<const std::int64_t*>(data), static_cast<std::size_t>(count)};
  }
  std::string_view string() const {
    return {static_cast<const char*>(data), static_cast<std::size_t>(count)};
  }
};

/// Calls an operator that has up to `most` results. Arguments that have defaults may be left off.
inline std::vector<TensorRef> call_for_all(const char* name, std::initializer_list<Value> arguments,
                                           std::int32_t most = 8) {
  const std::vector<kr_value> values(arguments.begin(), arguments.end());
  std::vector<kr_tensor*> handles(most);
  const kr_status status = host_table->call(
      name, values.data(), static_cast<std::int32_t>(values.size()), handles.data(), &most);
  if (status.code != KR_OK) throw Error(status.code, status.message);
  std::vector<TensorRef> results(most);
  std::transform(handles.begin(), handles.begin() + most, results.begin(), TensorRef::adopt);
  return results;
}

/// `call("mul.Tensor", {a, b})`
inline TensorRef call(const char* name, std::initializer_list<Value> arguments) {
  return call_for_all(name, arguments, 1).at(0);
}

/// What a new operator's shape rule reads and writes.
class Shapes {
 public:
  Shapes(const kr_value* arguments, kr_shape* results) : arguments_(arguments), results_(results) {}

  Value argument(int position) const { return arguments_[position]; }

  void set_result(int index, Integers sizes, kr_dtype dtype) const {
    if (sizes.size() > KR_MAX_RANK) throw Error(KR_VALUE_ERROR, "a result has too many dimensions");
    results_[index].dtype = dtype;
    results_[index].rank = static_cast<std::int32_t>(sizes.size());
    std::copy(sizes.begin(), sizes.end(), results_[index].sizes);
  }

 private:
  const kr_value* arguments_;
  kr_shape* results_;
};

/// What a derivative reads and writes. Arguments go by their position in the schema.
class Backward {
 public:
  explicit Backward(const kr_backward& backward) : backward_(&backward) {}

  Value argument(int position) const { return backward_->arguments[position]; }
  TensorRef result(int index = 0) const { return TensorRef::share(backward_->results[index]); }
  TensorRef grad(int result = 0) const { return TensorRef::share(backward_->grads[result]); }
  bool needs(int position) const { return backward_->needed[position] != 0; }

  void give(int position, TensorRef grad) const {
    TensorRef::adopt(std::exchange(backward_->input_grads[position], grad.leak()));
  }

 private:
  const kr_backward* backward_;
};

/// A new operator, a derivative, or both.
struct Extension {
  const char* op;  ///< a schema, or the name of an existing operator
  void (*shape)(Shapes shapes) = nullptr;
  std::vector<const char*> saved = {};
  void (*backward)(Backward backward) = nullptr;
};

/// An Extension in the form that the host reads.
class ExportedExtension : public Handle {
 public:
  explicit ExportedExtension(Extension extension) : source_(std::move(extension)) {
    source_.saved.push_back(nullptr);
    raw_ = {sizeof raw_,
            source_.op,
            &source_,
            source_.shape != nullptr ? shape : nullptr,
            source_.saved.data(),
            source_.backward != nullptr ? backward : nullptr};
  }

  const kr_extension* raw() const { return &raw_; }

 private:
  static kr_status shape(const void* context, const kr_value* arguments, kr_shape* results) {
    return guarded([&] { static_cast<const Extension*>(context)->shape({arguments, results}); });
  }
  static kr_status backward(const void* context, const kr_backward* backward) {
    return guarded([&] { static_cast<const Extension*>(context)->backward(Backward(*backward)); });
  }

  Extension source_;
  kr_extension raw_;
};

}  // namespace keyrail::sdk

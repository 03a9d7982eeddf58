// Python functions on lists of tensors, and scopes that Python opens and closes.
#pragma once

#include <nanobind/stl/function.h>

#include <keyrail/core/check.hpp>
#include <memory>

#include "values.hpp"

namespace keyrail::python {

using ListFunction = std::function<Tensors(TensorList)>;

/// Keeps a guard object until `close_scope`. Scopes are per thread, and end in reverse order.
void open_scope(std::shared_ptr<const void> guard);
void close_scope();

/// Keeps Python's scopes nested within C++'s, even if a generator leaves one open.
class [[nodiscard]] ScopeFloor {
 public:
  ScopeFloor();
  ScopeFloor(const ScopeFloor&) = delete;
  ScopeFloor& operator=(const ScopeFloor&) = delete;
  ~ScopeFloor();

 private:
  std::size_t outer_;
};

/// For a Python function that C++ calls within a scope of its own.
template <class Result, class... Args>
std::function<Result(Args...)> nested(std::function<Result(Args...)> function) {
  return [function = std::move(function)](Args... args) {
    const ScopeFloor floor;
    try {
      return function(std::forward<Args>(args)...);
    } catch (const nb::cast_error&) {
      fail<TypeError>("a hook or a derivative has returned something other than tensors or None");
    }
  };
}

}  // namespace keyrail::python

namespace nanobind::detail {

/// None stands for an undefined tensor.
template <>
struct type_caster<keyrail::Tensors> {
  NB_TYPE_CASTER(keyrail::Tensors, const_name("list[typing.Any]"))

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const auto items = keyrail::python::as_sequence(source);
    for (const handle item : items.value_or(keyrail::Span<PyObject*>())) {
      const keyrail::Tensor* tensor = keyrail::python::as_tensor(item);
      if (tensor == nullptr && !item.is_none()) return false;
      value.push_back(tensor != nullptr ? *tensor : keyrail::Tensor());
    }
    return items.has_value();
  }

  static handle from_cpp(keyrail::TensorList tensors, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    list items;
    for (const keyrail::Tensor& tensor : tensors) items.append(keyrail::python::to_python(tensor));
    return items.release();
  }
};

template <>
struct type_caster<keyrail::TensorList> : type_caster<keyrail::Tensors> {
  template <class T>
  using Cast = keyrail::Tensors&;
};

}  // namespace nanobind::detail

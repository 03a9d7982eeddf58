#include "extensions/abi_values.hpp"

#include <keyrail/core/check.hpp>
#include <keyrail/dispatcher/registry.hpp>
#include <keyrail/dispatcher/schema.hpp>

namespace keyrail::autograd {
namespace {

TensorImpl* impl_of(const void* tensor) {
  return static_cast<TensorImpl*>(const_cast<void*>(tensor));
}

/// `held` keeps the tensors that the result borrows.
Arg from_abi(const kr_value& value, Tensors& held) {
  const auto hold = [&](const void* tensor) {
    held.push_back(Tensor(Ref<TensorImpl>::share(impl_of(tensor))));
  };
  check(value.count >= 0, "an argument has a count of {}", value.count);
  switch (value.kind) {
    case KR_VALUE_NONE: return {};
    case KR_VALUE_TENSOR: hold(value.data); return held[0];
    case KR_VALUE_TENSORS:
      for (int i = 0; i < value.count; ++i) hold(static_cast<kr_tensor* const*>(value.data)[i]);
      return TensorList(held);
    case KR_VALUE_BOOL: return value.number.integer != 0;
    case KR_VALUE_INTEGER: return value.number.integer;
    case KR_VALUE_REAL: return value.number.real;
    case KR_VALUE_INTEGERS: return IntList(static_cast<const int64_t*>(value.data), value.count);
    case KR_VALUE_STRING:
      return std::string_view(static_cast<const char*>(value.data), value.count);
    case KR_VALUE_DTYPE:
      check(value.number.integer >= 0 && value.number.integer < KR_DTYPE_COUNT, "{} is no dtype",
            value.number.integer);
      return static_cast<DType>(value.number.integer);
  }
  fail("an argument has the unknown kind {}", value.kind);
}

kr_code code_of(const std::exception& error) {
  if (dynamic_cast<const IndexError*>(&error) != nullptr) return KR_INDEX_ERROR;
  if (dynamic_cast<const OutOfMemoryError*>(&error) != nullptr) return KR_OUT_OF_MEMORY;
  return dynamic_cast<const ValueError*>(&error) != nullptr ? KR_VALUE_ERROR : KR_ERROR;
}

kr_status call_by_name(const char* name, const kr_value* arguments, int32_t argument_count,
                       kr_tensor** results, int32_t* result_count) noexcept try {
  const Operator& op = find_operator(name);
  const std::vector<Parameter>& parameters = op.schema().parameters;
  check(argument_count >= 0 && argument_count <= std::ssize(parameters),
        "{}: takes {} arguments, but got {}", name, parameters.size(), argument_count);
  std::vector<Tensors> held(argument_count);
  std::vector<Keyword> keywords;
  for (int i = 0; i < argument_count; ++i)
    keywords.push_back({parameters[i].name, from_abi(arguments[i], held[i])});
  const Results made = call(op, {}, keywords);
  check(std::ssize(made) <= *result_count, "{}: has {} results, but there is room for {}", name,
        made.size(), *result_count);
  *result_count = static_cast<int32_t>(made.size());
  for (const TensorHandle& tensor : made) {
    if (tensor.defined()) tensor.impl().retain();
    *results++ = to_abi(tensor);
  }
  return {KR_OK, nullptr};
} catch (const std::exception& error) {
  thread_local std::string message;
  message = error.what();
  return {code_of(error), message.c_str()};
}

}  // namespace

kr_value to_abi(const Arg& arg) {
  using Kind = Arg::Kind;
  switch (arg.kind()) {
    case Kind::kTensor: return {KR_VALUE_TENSOR, 0, {}, to_abi(arg.tensor())};
    case Kind::kBool: return {KR_VALUE_BOOL, 0, arg.scalar().raw(), nullptr};
    case Kind::kInt: return {KR_VALUE_INTEGER, 0, arg.scalar().raw(), nullptr};
    case Kind::kFloat: return {KR_VALUE_REAL, 0, arg.scalar().raw(), nullptr};
    case Kind::kDType: return {KR_VALUE_DTYPE, 0, {arg.integer()}, nullptr};
    case Kind::kInts:
      return {KR_VALUE_INTEGERS, static_cast<int32_t>(arg.ints().size()), {}, arg.ints().data()};
    case Kind::kString:
      return {KR_VALUE_STRING, static_cast<int32_t>(arg.string().size()), {}, arg.string().data()};
    default: return {};
  }
}

void add_tensor_functions(kr_host& table) {
  table.call = call_by_name;
  table.retain_tensor = [](kr_tensor* tensor) { impl_of(tensor)->retain(); };
  table.release_tensor = [](kr_tensor* tensor) { adopt(tensor); };
  table.layout_of = [](kr_tensor* tensor) {
    TensorImpl& impl = *impl_of(tensor);
    return kr_layout{impl.sizes.data(), impl.strides.data(),
                     static_cast<int32_t>(impl.sizes.size()), static_cast<kr_dtype>(impl.dtype)};
  };
}

}  // namespace keyrail::autograd

#include <algorithm>
#include <keyrail/core/check.hpp>
#include <keyrail/core/device_impl.hpp>
#include <keyrail/core/pending_work.hpp>
#include <keyrail/dispatcher/lowering.hpp>
#include <keyrail/ops/functions.hpp>
#include <keyrail/ops/host_data.hpp>
#include <keyrail/plugins/settings.hpp>
#include <memory>

#include "definitions/support.hpp"

namespace keyrail {
namespace {

void flatten(const Literal& literal, IntList sizes, std::vector<Scalar>& numbers) {
  check(sizes.empty() ? literal.number.has_value()
                      : !literal.number && std::ssize(literal.items) == sizes[0],
        "tensor: the rows differ in length or depth");
  if (literal.number) numbers.push_back(*literal.number);
  for (const Literal& item : literal.items) flatten(item, sizes.drop_first(1), numbers);
}

}  // namespace

void fail_index_out_of_range(int64_t index, int64_t size) {
  fail<IndexError>("index {} is out of range for size {}", index, size);
}

Tensor from_blob(void* data, IntList sizes, DType dtype) {
  return from_blob(data, sizes, contiguous_strides(sizes), dtype);
}

Tensor from_blob(void* data, IntList sizes, IntList strides, DType dtype, Loan* loan) {
  std::unique_ptr<Loan> owner(loan);
  try {
    const int64_t numel = element_count(sizes);
    check_strides(sizes, strides);
    check(data != nullptr || numel == 0, "the pointer is null");
    check(reinterpret_cast<std::uintptr_t>(data) % size_of(real_dtype(dtype)) == 0,
          "the pointer is not aligned for {}", dtype);
    const int64_t bytes = byte_count(extent_of(sizes, strides), dtype);
    auto impl = make_ref<TensorImpl>(Geometry{sizes, strides}, numel, dtype, cpu_device());
    impl->storage = Storage::borrow(impl->device, {data, 0}, bytes, owner.release());
    return Tensor(std::move(impl));
  } catch (Error& error) {
    error.blame("from_blob");
    throw;
  }
}

Tensor tensor(const Literal& values, std::optional<DType> dtype, std::optional<Device> device) {
  Dims sizes;
  for (const Literal* level = &values; level != nullptr && !level->number;) {
    sizes.push_back(std::ssize(level->items));
    level = level->items.empty() ? nullptr : level->items.data();
  }
  std::vector<Scalar> numbers;
  flatten(values, sizes, numbers);
  const Tensor result = empty(
      sizes, dtype.value_or(numbers.empty() ? default_dtype() : dtype_for(numbers)), cpu_device());
  if (result.is_complex()) {
    std::vector<Scalar> parts;
    for (const Scalar& number : numbers) parts.insert(parts.end(), {number.real(), number.imag()});
    numbers = std::move(parts);
  }
  visit_dtype(result.dtype(), [&]<class T>(T) {
    auto* elements = reinterpret_cast<T*>(host_address(result.impl().buffer()));
    std::ranges::transform(numbers, elements, [](Scalar number) {
      const kr_scalar value = convert_scalar(number, dtype_of<T>(), std::is_integral_v<T>);
      return Scalar(value, std::is_integral_v<T> ? int64 : float64).to<T>();
    });
  });
  return result.to(device ? *device : default_device());
}

Tensor tensor(const void* data, int64_t count, DType source, DType dtype,
              std::optional<Device> device) {
  return empty(count, dtype, device).copy_(from_blob(const_cast<void*>(data), count, source));
}

Scalar Tensor::item() const {
  check(numel() == 1, "item: the shape {} has {} elements, not one", sizes(), numel());
  if (PendingWork::current != nullptr) ++PendingWork::current->interruptions;
  return visit_dtype(dtype(), [&]<class T>(T) {
    std::conditional_t<std::is_same_v<T, bool>, unsigned char, T> parts[2]{};
    device().impl().download(parts, impl().buffer(), element_size());
    const Scalar first = static_cast<T>(parts[0]);
    return is_complex() ? Scalar::complex(first.real(), static_cast<double>(parts[1])) : first;
  });
}

void Tensor::fail_item_does_not_fit(Scalar value) {
  fail("item: {} does not fit in the type asked for", value);
}

void* Tensor::host_pointer(DType dtype, int64_t rank) const {
  check<TypeError>(dtype == this->dtype(), "cannot access a tensor of {} as {}", this->dtype(),
                   dtype);
  check(rank == dim(), "cannot access the shape {} with {} indices", sizes(), rank);
  check(device().has_host_memory(), "cannot access memory on {}; move the tensor with to(\"cpu\")",
        device());
  impl().storage->expose();
  return host_address(impl().buffer());
}

void Tensor::copy_to_host(void* target, DType dtype) const {
  from_blob(target, sizes(), dtype).copy_(detach());
}

}  // namespace keyrail

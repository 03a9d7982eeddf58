#include "memory.hpp"

#include <keyrail/sdk/plugin.h>

#include <keyrail/sdk/dtype.hpp>
#include <new>

namespace reference {
namespace {

namespace sdk = keyrail::sdk;

constexpr std::align_val_t kAlignment{KR_ALIGNMENT};

void* flip(void* address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the point is that it is no usable pointer
  return reinterpret_cast<void*>(~reinterpret_cast<std::uintptr_t>(address));
}

}  // namespace

void* allocate(std::int64_t bytes) {
  void* memory =
      ::operator new(bytes, kAlignment, std::nothrow);  // a sanitizer's other form aborts
  if (memory == nullptr) throw std::bad_alloc();
  return flip(memory);
}

void deallocate(void* handle) { ::operator delete(flip(handle), kAlignment); }

std::byte* locate(kr_buffer buffer) {
  return static_cast<std::byte*>(flip(buffer.handle)) + buffer.offset;
}

kr_scalar load(const std::byte* elements, kr_dtype dtype, std::int64_t index) {
  return sdk::visit_dtype(dtype, [&]<class T>() -> kr_scalar {
    const sdk::Widened<T> value = reinterpret_cast<const T*>(elements)[index];
    if constexpr (std::is_floating_point_v<sdk::Widened<T>>) {
      return {.real = value};
    } else {
      return {.integer = value};
    }
  });
}

void store(std::byte* elements, kr_dtype dtype, std::int64_t index, kr_scalar value) {
  sdk::visit_dtype(dtype, [&]<class T>() {
    reinterpret_cast<T*>(elements)[index] = static_cast<T>(sdk::scalar_as<sdk::Widened<T>>(value));
  });
}

}  // namespace reference

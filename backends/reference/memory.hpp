// Device memory that the host cannot touch, and its elements.
#pragma once

#include <keyrail/sdk/kernel.h>

#include <cstddef>
#include <cstdint>

namespace reference {

/// The handle is the address with every bit flipped, which lies outside the process. A host that
/// took it for a pointer would crash at once.
void* allocate(std::int64_t bytes);
void deallocate(void* handle);

/// Where a buffer's bytes really are.
std::byte* locate(kr_buffer buffer);

/// Every value is held as a kr_scalar: `real` if it is floating, otherwise `integer`.
kr_scalar load(const std::byte* elements, kr_dtype dtype, std::int64_t index);
void store(std::byte* elements, kr_dtype dtype, std::int64_t index, kr_scalar value);

}  // namespace reference

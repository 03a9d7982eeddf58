// Memory straight from the operating system. The host caches it and cuts it into tensors.
#pragma once

#include <cstdint>

namespace keyrail::cpu {

/// Throws KR_OUT_OF_MEMORY if there is none.
void* map_pages(std::int64_t bytes);
void unmap_pages(void* start, std::int64_t bytes) noexcept;

}  // namespace keyrail::cpu
